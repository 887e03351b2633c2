"""JSON logs, one object a line. They never hold a user's text, picture or key."""

import logging
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import orjson

from wordsight.settings import ServerSettings

# A thread writes these out, so a stalled reader loses lines but never blocks a request.
# With logging's QueueHandler and QueueListener, a gateway answered 30% fewer cached requests.
_lines: deque[bytes] = deque(maxlen=10_000)


def event(level: str, message: str, **fields: Any) -> None:
    line = {"time": round(time.time(), 3), "level": level, "message": message, **fields}
    _lines.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def fault(message: str, error: BaseException, **fields: Any) -> None:
    """Log an exception's type and traceback, but not its message, which may quote a request."""
    frames = traceback.extract_tb(error.__traceback__)
    where = [f"{frame.filename}:{frame.lineno}" for frame in frames[-8:]]
    event("error", message, exception=type(error).__name__, where=where, **fields)


def start(settings: ServerSettings) -> None:
    for name in ("wordsight", "uvicorn.error"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_Handler(logging.WARNING)], False
    threading.Thread(target=_write, args=(settings.log_file,), name="logs", daemon=True).start()


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            fault(record.getMessage().strip(), record.exc_info[1], logger=record.name)
        else:
            event(record.levelname.lower(), record.getMessage(), logger=record.name)


def _write(file: Path | None) -> None:
    while True:
        time.sleep(0.1)
        if not _lines:
            continue
        # Opened each time, so that the file can be rotated.
        with suppress(OSError), file.open("ab") if file else nullcontext(sys.stderr.buffer) as out:
            while _lines:
                # Several processes share the file, and only pipe writes up to 4 KiB are atomic.
                block = _lines.popleft()
                while _lines and len(block) + len(_lines[0]) <= 4096:
                    block += _lines.popleft()
                out.write(block)
                out.flush()
