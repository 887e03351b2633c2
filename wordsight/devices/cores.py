"""Sharing a batch among cores: a slice for each, computed on one thread.

NumPy, FAISS and ONNX Runtime each keep threads that spin between calls. Left to use them, the
stages would take the cores from one another.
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
    """Make one after the stage has loaded its libraries."""

    def __init__(self, count: int) -> None:
        libraries = ThreadpoolController()
        self._count = count
        self._blas = libraries.select(threading_layer="pthreads")
        # OpenMP's limit belongs to a thread, so the caller's own stays as it is.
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
        """NumPy's limit belongs to the process, so the last caller to leave restores it."""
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
