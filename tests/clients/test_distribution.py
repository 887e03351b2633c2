"""`wordsight-client` stands alone, and beside the server's package."""

import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "clients" / "python"
HEAVY = {"asyncio", "grpc", "google.protobuf", "numpy", "PIL", "pydantic", "wordsight"}


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_it_installs_alone_in_an_empty_venv(tmp_path, server):
    ignored = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    source = shutil.copytree(SOURCE, tmp_path / "source", ignore=ignored)
    output(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    output(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", source)
    script = f"""
from importlib.metadata import distributions
from importlib.resources import files
from wordsight_client import Client, Unavailable

assert files("wordsight_client.stubs").joinpath("types_pb2.py").is_file()
assert files("wordsight_client").joinpath("py.typed").is_file()
assert len(Client("{server.url}").predict("dog").results[0].matches) == 5
try:
    Client("grpc://{server.grpc_address}")
except Unavailable as error:
    assert "wordsight-client[grpc]" in str(error)
    print(*(each.name for each in distributions()))
"""
    installed = output(python, "-I", "-c", script)
    assert "wordsight-client" in installed and len(installed) <= 10


def test_the_rest_path_imports_nothing_heavy(server):
    script = f"""
import sys, httpx
httpx.Client()
before = set(sys.modules)
from wordsight_client import Client
Client("{server.url}").predict("dog")
print(*set(sys.modules) - before)
"""
    imported = output(sys.executable, "-c", script)
    assert "wordsight_client.rest" in imported and not HEAVY & set(imported)


def test_its_stubs_share_a_process_with_the_servers(server):
    script = f"""
from wordsight_services.stubs import wordsight_pb2
from wordsight_client import Client
print(Client("grpc://{server.grpc_address}").info().pictures)
"""
    assert output(sys.executable, "-c", script) == ["24"]
