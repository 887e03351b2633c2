"""A pool of threads that still works in a forked process, such as a preloading web server's."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


class Threads:
    def __init__(self, count: int, name: str, prepare: Callable[[], object]) -> None:
        """Each thread calls `prepare` first."""
        self._new_pool = partial(ThreadPoolExecutor, count, name, prepare)
        self._pool, self._process = self._new_pool(), os.getpid()

    def map(self, work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
        # A forked child inherits the pool but not its threads, so using that pool would hang.
        if self._process != os.getpid():
            self._pool, self._process = self._new_pool(), os.getpid()
        return self._pool.map(work, items)
