"""A limit on the memory that a process's threads may use for decoding at one time."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """Grants bytes in order of arrival. A request larger than the whole budget runs alone."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._reset()
        # A forked child has none of the threads that hold a share or a lock.
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._free = self.size
        self._first_in_line = threading.Lock()
        self._freed = threading.Condition()

    @contextmanager
    def reserve(self, size: int) -> Iterator[None]:
        size = min(size, self.size)
        with self._first_in_line, self._freed:
            self._freed.wait_for(lambda: self._free >= size)
            self._free -= size
        try:
            yield
        finally:
            with self._freed:
                self._free += size
                self._freed.notify()


DECODING = Budget(2**30)
