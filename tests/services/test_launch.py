"""`wordsight serve` says what is wrong in one line, before it starts anything."""

import logging
import socket
import sys
from pathlib import Path

import pytest
import redis
from wordsight_services.redis_server import private_redis

from harness.servers import free_ports, wait_for
from tests.needs import program
from wordsight.cli import main
from wordsight.settings import Deployment, ServerSettings


@pytest.fixture
def refusal(monkeypatch, capsys):
    """Runs `wordsight serve` in this process, and gives the one line with which it fails."""

    def run(bundle, *options):
        port, grpc_port = free_ports(2)
        command = ["wordsight", "serve", "--bundle", bundle, "--port", port]
        monkeypatch.setattr(
            sys, "argv", [*map(str, [*command, "--grpc-port", grpc_port, *options])]
        )
        monkeypatch.setattr(logging.getLogger("wordsight"), "handlers", [])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr().err
        assert stopped.value.code != 0 and printed.count("\n") == 1, printed
        return printed

    return run


@pytest.mark.parametrize("option", ["--port", "--grpc-port"])
def test_a_taken_port_is_named(refusal, bundle, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is taken. Choose another with {option}" in refusal(
            bundle, option, port
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "--no-auth"),
        (["--redis", "localhost"], "redis://"),
        (["--redis", "redis://127.0.0.1?colour=red"], "redis://"),
        (["--tls-cert", "absent.pem", "--tls-key", "absent.key"], "absent.pem"),
        (["--deployment", "mapping=2"], "mapping.replicas=2"),
        (["--deployment", "maping.replicas=2"], "text_embedding"),
    ],
)
def test_a_bad_option_names_the_way_out(refusal, tmp_path, options, message):
    assert message in refusal(tmp_path, *options)


def test_a_missing_or_newer_bundle_is_named(refusal, tmp_path, own_bundle):
    assert "There is no bundle" in refusal(tmp_path / "absent")
    [manifest] = (own_bundle / "versions").glob("*.json")
    manifest.write_text('{"format": 99}')
    assert f"{manifest.stem} of {own_bundle} is in format 99" in refusal(own_bundle)


def test_its_own_redis_needs_a_password_and_stops_with_it():
    program("redis-server")

    def answers(url):
        try:
            return redis.Redis.from_url(url).ping()
        except redis.ConnectionError:
            return False

    with private_redis() as url:
        wait_for(lambda: answers(url))
        assert not answers("redis://" + url.partition("@")[2])
    assert not answers(url)


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    names = [name.upper() for name in ServerSettings.model_fields] + list(Deployment.model_fields)
    assert [name for name in names if f"`{name}`" not in page] == []
