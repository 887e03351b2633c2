"""Running the CLI as its users do."""

import subprocess
import sys

WORDSIGHT = [sys.executable, "-m", "wordsight"]


def wordsight(*arguments, code=0, **options):
    done = subprocess.run(
        [*WORDSIGHT, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done
