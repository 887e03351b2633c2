"""Binding and reserving ports, and checking the TLS certificate."""

import errno
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wordsight.errors import InvalidInput, Unavailable
from wordsight.settings import ServerSettings


def bind(host: str, port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=_family(host), backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Unavailable(f"Port {port} is taken. Choose another with {option}.") from None
        raise Unavailable(f"{host}:{port} cannot be listened on: {error.strerror}.") from None


@contextmanager
def reserved(host: str, port: int) -> Iterator[None]:
    """Keep a port for a gateway that is yet to start, or to start again.

    Ray takes dozens of ephemeral ports, and 50051 is in that range. Linux never hands out a bound
    port, but lets the gateway listen on it as long as this socket does not listen.
    """
    with socket.socket(_family(host)) as holder:
        if sys.platform == "linux":
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind((host, port))
        yield


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def check_certificate(settings: ServerSettings) -> None:
    try:
        if settings.tls_cert:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise InvalidInput(
            f"{settings.tls_cert} and {settings.tls_key} must be a PEM certificate and its "
            f"unencrypted key: {error.strerror}."
        ) from None


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
