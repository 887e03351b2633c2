"""Parsing a file in a process of its own, for libraries that abort or hang on a hostile one."""

import subprocess
import sys

# `ulimit` leaves a limit that is already lower as it is.
_LIMITS = 'ulimit -c 0; ulimit -v "$1"; ulimit -t "$2"; shift 2; exec "$@"'


def run_confined(
    arguments: list[str], data: bytes, *, max_bytes: int, cpu_seconds: int
) -> subprocess.CompletedProcess[bytes]:
    """Run Python with `data` as its standard input."""
    limits = [str(max_bytes // 1024), str(cpu_seconds)]
    command = ["/bin/sh", "-c", _LIMITS, "sh", *limits, sys.executable, "-P", *arguments]
    return subprocess.run(command, input=data, capture_output=True, check=False)


def hit_a_limit(done: subprocess.CompletedProcess[bytes]) -> bool:
    return done.returncode < 0 or b"MemoryError" in done.stderr
