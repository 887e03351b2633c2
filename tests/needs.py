"""What some tests need beyond the Python packages."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def program(name):
    """A system program's path. Without it the test skips, or under CI fails."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not installed; .ci/run should install it.")
    pytest.skip(f"{name} is not installed.")


def shared(name):
    """A file of the research data, which is not part of the project."""
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/data/{name} is absent.")
    return SHARED / name
