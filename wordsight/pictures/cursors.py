"""Files that stay open between reads.

A compressed tar or a Parquet row group can only be read forwards. If each chunk of a job opened
it anew, the job would take quadratic time, so a process keeps its last few positions.
"""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

_KEPT = 8


class Cursor(Protocol):
    def tell(self) -> int: ...

    def close(self) -> None: ...


C = TypeVar("C", bound=Cursor)

_idle: list[tuple[Hashable, Any]] = []
_lock = threading.Lock()
# A forked child would share each file's offset with its parent.
os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def cursor_before(key: Hashable, position: float, start: Callable[[], C]) -> Iterator[C]:
    """Lend the idle cursor that is nearest before `position`, or else a new one."""
    with _lock:
        behind = [each for each in _idle if each[0] == key and each[1].tell() <= position]
        nearest = max(behind, key=lambda each: each[1].tell(), default=None)
        if nearest:
            _idle.remove(nearest)
    cursor = nearest[1] if nearest else start()
    try:
        yield cursor
    except BaseException:
        cursor.close()
        raise
    with _lock:
        _idle.append((key, cursor))
        if len(_idle) > _KEPT:
            _idle.pop(0)[1].close()
