"""The TypeScript client, installed and compiled in a copy of its folder."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.needs import program

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "clients" / "typescript"


def npm(folder, *arguments, **variables):
    quiet = {f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")}
    done = subprocess.run(
        [program("npm"), *arguments],
        cwd=folder,
        env=os.environ | quiet | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def typescript(tmp_path_factory):
    root = tmp_path_factory.mktemp("typescript")
    ignored = shutil.ignore_patterns("node_modules", "dist")
    folder = shutil.copytree(SOURCE, root / SOURCE.relative_to(ROOT), ignore=ignored)
    (root / "docs").mkdir()
    shutil.copy(ROOT / "docs" / "openapi.json", root / "docs")
    npm(folder, "install", "--prefer-offline")
    return folder
