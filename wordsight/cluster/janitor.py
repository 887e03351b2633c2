"""Temporary folders and child processes that are removed even if their owner is killed.

A small process, the janitor, waits for the owner to end. It then runs this file as a script.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_MARK = "STARTED_FOR_WORDSIGHT_FOLDER"
# `read` returns when the owner writes a line or dies. Signals meant for the owner are ignored.
_WAIT_THEN_RUN = 'trap "" INT TERM HUP; read -r _; exec "$@"'


@contextmanager
def owned_folder() -> Iterator[Path]:
    """A temporary folder. When it is removed, all processes that carry its `mark` are killed."""
    # Not TMPDIR: Ray's sockets lie in this folder, and their paths are limited to 103 bytes.
    folder = tempfile.mkdtemp(prefix="wordsight-", dir="/tmp")
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", _WAIT_THEN_RUN, "janitor", sys.executable, "-P", __file__, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield Path(folder)
    finally:
        janitor.communicate(b"\n")


def mark(folder: Path) -> dict[str, str]:
    """Environment variables that tie a process, and all of its descendants, to an owned folder."""
    # Without SPT_NOENV, a Ray worker that sets its title overwrites its visible environment.
    return {_MARK: str(folder), "SPT_NOENV": "1"}


def marked_processes(folder: Path) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_MARK) == str(folder) and process.pid != os.getpid():
                found.append(process)
    return found


def is_running(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_marked(folder: Path) -> None:
    """Repeats until none is left, since one may start another just before it is killed."""
    while processes := marked_processes(folder):
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


if __name__ == "__main__":
    kill_marked(Path(sys.argv[1]))
    shutil.rmtree(sys.argv[1], ignore_errors=True)
