"""The README, the package and the Makefile allow the same Pythons."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[2]


def test_the_readme_the_package_and_the_makefile_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = list(SpecifierSet(project["requires-python"]).filter(f"3.{n}" for n in range(30)))
    sentence = re.search(r"with Python (.*) on Linux", (ROOT / "README.md").read_text())[1]
    assert re.findall(r"3\.\d+", sentence) == allowed
    assert re.search(r"PYTHONS := (.*)", (ROOT / "Makefile").read_text())[1].split() == allowed


def test_make_refuses_another_python_before_it_installs_anything(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    command = ["make", ".venv/bin/python", f"PYTHON={sys.executable}", "VENV=.venv", "PYTHONS=3.2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "needs one of Python 3.2" in done.stderr
    assert not (tmp_path / ".venv").exists()
