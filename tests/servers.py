"""The servers that tests share, and a check on what a request costs one of them."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.servers import RedisServer, running_server
from tests.needs import program


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each module in one process, and all that use a shared server in the same one.

    In a single process those run last, as an idle server slows the other tests.
    """
    late = {item.path for item in items if {"server", "guarded_server"} & set(item.fixturenames)}
    items.sort(key=lambda item: item.path in late)
    for item in items:
        item.add_marker(pytest.mark.xdist_group("servers" if item.path in late else item.path.stem))


@contextmanager
def cheaply(server, megabytes, deployment="gateway", cpu_seconds=3):
    """Caps the peak memory that the block adds to a replica, and its processor time."""
    [replica] = server.replicas(deployment)

    def peak():
        status = Path(f"/proc/{replica.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    Path(f"/proc/{replica.pid}/clear_refs").write_text("5")  # forget the earlier peak
    memory, seconds = peak(), sum(replica.cpu_times()[:2])
    yield
    assert peak() - memory < megabytes * 2**20
    assert sum(replica.cpu_times()[:2]) - seconds < cpu_seconds


@pytest.fixture(scope="session")
def redis_server():
    program("redis-server")
    with RedisServer() as redis:
        yield redis


@pytest.fixture(scope="session")
def server(bundle, request):
    """One server of `bundle` for every test that only asks: no key, and Redis if it is there.

    Pages at https://app.example may call it.
    """
    has_redis = shutil.which("redis-server")
    redis = ["--redis", request.getfixturevalue("redis_server").url] if has_redis else []
    options = [*redis, "--example", "banana"]
    with running_server(bundle, *options, cors_origins="https://app.example") as running:
        yield running
