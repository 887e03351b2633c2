"""Drops gRPC clients that stop reading.

gRPC's asyncio server cannot cancel a call, and `abort` waits behind the unread message, which
stays in memory. Only the end of the TCP connection frees it.
"""

import asyncio
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import grpc
import psutil
from cachetools.func import ttl_cache

from wordsight.settings import ServerSettings

from ... import logs

# gRPC shows no progress within a message, so a large one gets the timeout for each such part.
BYTES_PER_TIMEOUT = 2**22


def drop_unless_read(
    context: grpc.aio.ServicerContext, size: int, settings: ServerSettings
) -> asyncio.TimerHandle:
    """Start the time allowed for sending `size` bytes. Cancel the result once they are sent."""
    seconds = settings.request_timeout * max(1, size / BYTES_PER_TIMEOUT)
    return asyncio.get_running_loop().call_later(seconds, _drop, context, settings.grpc_port)


def _drop(context: grpc.aio.ServicerContext, port: int) -> None:
    # A peer is "ipv4:127.0.0.1:4000" or "ipv6:%5B::1%5D:4000".
    host, _, peer_port = unquote(context.peer()).partition(":")[2].rpartition(":")
    if not (found := _connections(port).pop((host.strip("[]"), int(peer_port)), None)):
        return
    with suppress(OSError), socket.fromfd(found.fd, found.family, found.type) as connection:
        if connection.getpeername()[:2] == found.raddr:  # the descriptor may have been reused
            connection.shutdown(socket.SHUT_RDWR)
            logs.event("warning", "A client stopped reading and was dropped", protocol="grpc")


@ttl_cache(ttl=0.5)
def _connections(port: int) -> dict[tuple[str, int], Any]:
    """This process's connections on a port, by peer. Cached, as many may be dropped together."""
    return {
        (each.raddr.ip.removeprefix("::ffff:"), each.raddr.port): each
        for each in psutil.Process().net_connections("tcp")
        if each.raddr and each.laddr.port == port
    }
