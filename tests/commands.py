"""Running the CLI: in a new process as its users do, or in this one, which is quicker."""

import subprocess
import sys

from typer.testing import CliRunner

from wordsight.cli import app

WORDSIGHT = [sys.executable, "-m", "wordsight"]


def wordsight(*arguments, code=0, **options):
    done = subprocess.run(
        [*WORDSIGHT, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def printed_by(*arguments):
    """The standard output of a command that succeeds. It runs in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
