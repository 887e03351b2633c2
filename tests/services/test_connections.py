import socket
import threading
import time
from contextlib import suppress
from functools import partial

import pytest
import uvicorn
from starlette.responses import PlainTextResponse
from wordsight_services.gateway.ports import bind, reserved
from wordsight_services.gateway.rest.connections import MAX_PIPELINED, Connection

from harness.servers import free_ports, wait_for

GET = b"GET / HTTP/1.1\r\nHost: localhost\r\n"


async def count_bytes(scope, receive, send):
    size, more = 0, True
    while more:
        message = await receive()
        size, more = size + len(message.get("body", b"")), message.get("more_body")
    await PlainTextResponse(f"{size} bytes")(scope, receive, send)


@pytest.fixture(scope="module")
def port():
    listener = bind("127.0.0.1", 0, "--port")
    options = {"lifespan": "off", "log_config": None, "timeout_keep_alive": 0.5}
    server = uvicorn.Server(
        uvicorn.Config(count_bytes, http=partial(Connection, patience=1), **options)
    )
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    wait_for(lambda: server.started)
    yield listener.getsockname()[1]
    server.should_exit = True
    thread.join()


@pytest.fixture
def client(port):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        yield connection


@pytest.mark.parametrize(
    "start", [GET, b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"]
)
def test_an_endless_header_or_trailer_is_cut_off(client, start):
    client.sendall(start + b"X-Endless: ")
    with pytest.raises(ConnectionError):
        client.sendall(b"a" * 2**26)


@pytest.mark.parametrize("sent", [[], [GET], [GET + b"\r\n", GET]])
def test_a_request_that_never_comes_loses_its_connection(client, sent):
    for piece in sent:
        client.sendall(piece)
        if piece.endswith(b"\r\n\r\n"):
            assert b"200 OK" in client.recv(4096)
    with suppress(ConnectionError):
        assert b"HTTP" not in client.makefile("rb").read()


def test_a_large_body_may_take_longer_than_its_headers(client):
    client.sendall(b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 4000000\r\n\r\n")
    for _ in range(2):
        time.sleep(0.35)
        client.sendall(bytes(2_000_000))
    assert client.makefile("rb").read().endswith(b"4000000 bytes")


def test_pipelined_requests_are_answered_up_to_a_limit(client):
    last = GET + b"Connection: close\r\n\r\n"
    with socket.create_connection(client.getpeername(), timeout=60) as modest:
        modest.sendall((GET + b"\r\n") * (MAX_PIPELINED - 1) + last)
        assert modest.makefile("rb").read().count(b"200 OK") == MAX_PIPELINED
    client.sendall((GET + b"\r\n") * MAX_PIPELINED + last)
    assert client.makefile("rb").read().startswith(b"HTTP/1.1 400")


def test_a_reserved_port_is_the_gateways_alone():
    [port] = free_ports(1)
    with reserved("127.0.0.1", port), socket.socket() as stranger:
        with pytest.raises(OSError, match="in use"):
            stranger.bind(("127.0.0.1", port))
        bind("127.0.0.1", port, "--port").close()
