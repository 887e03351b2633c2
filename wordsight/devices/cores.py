"""Splitting a batch across cores, with one thread for each slice.

NumPy, FAISS and ONNX Runtime each have a thread pool that busy-waits between calls. If the stages
used those pools, they would take CPU time from one another.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

from wordsight.devices.threads import Threads

_SMALLEST_SLICE = 8

_lock = threading.Lock()
_users = 0
_limiter: Any = None


class Cores:
    """Create this after the stage has imported its libraries: it limits only loaded ones."""

    def __init__(self, count: int) -> None:
        libraries = ThreadpoolController()
        self._count = count
        self._blas = libraries.select(threading_layer="pthreads")
        # OpenMP's limit is per thread, so setting it in the pool does not affect the caller.
        openmp = libraries.select(user_api="openmp")
        self._pool = Threads(count, "stage", lambda: openmp.limit(limits=1))

    def map(self, work: Callable[[Sequence[Any]], list[Any]], items: Sequence[Any]) -> list[Any]:
        count = max(1, min(self._count, len(items) // _SMALLEST_SLICE))
        outcomes: list[Any] = [None] * len(items)
        with self._one_blas_thread():
            slices = self._pool.map(work, [items[first::count] for first in range(count)])
            for first, done in enumerate(slices):
                outcomes[first::count] = done
        return outcomes

    @contextmanager
    def _one_blas_thread(self) -> Iterator[None]:
        """BLAS's thread limit is per process, so the last caller to finish restores it."""
        global _users, _limiter
        with _lock:
            _limiter = _limiter if _users else self._blas.limit(limits=1)
            _users += 1
        try:
            yield
        finally:
            with _lock:
                _users -= 1
                if not _users:
                    _limiter.restore_original_limits()
