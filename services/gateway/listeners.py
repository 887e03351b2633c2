"""The gateway's own two ports. Serve's proxy would cap it at a few hundred requests a second."""

import asyncio
import errno
import socket
import ssl

import grpc
import uvicorn

from wordsight.errors import InvalidInput, Unavailable
from wordsight.settings import ServerSettings

from .answers import Answers
from .rest import application
from .rpc import add_services


def bind(host: str, port: int, option: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Unavailable(f"Port {port} is taken. Choose another with {option}.") from None
        raise Unavailable(f"{host}:{port} cannot be listened on: {error.strerror}.") from None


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


class Listeners:
    def __init__(self, answers: Answers) -> None:
        self._settings = settings = answers.settings
        check_certificate(settings)
        self._socket = bind(settings.host, settings.port, "--port")
        self._http = uvicorn.Server(
            uvicorn.Config(
                application(answers),
                lifespan="off",
                ws="none",
                interface="asgi3",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                # Longer than load balancers keep an idle connection, so that they close it first.
                timeout_keep_alive=75,
                timeout_graceful_shutdown=int(settings.request_timeout) + 1,
                ssl_certfile=settings.tls_cert,
                ssl_keyfile=settings.tls_key,
            )
        )
        self._grpc = grpc.aio.server(
            options=[
                ("grpc.so_reuseport", 0),  # or a second server would share the port in silence
                # A little over the limit gets Wordsight's own message, and far over gets gRPC's.
                (
                    "grpc.max_receive_message_length",
                    min(2**31 - 1, settings.max_request_bytes * 9 // 8),
                ),
            ]
        )
        add_services(self._grpc, answers)
        bind(settings.host, settings.grpc_port, "--grpc-port").close()
        address = authority(self._socket.getsockname()[0], settings.grpc_port)
        if settings.tls_cert and settings.tls_key:
            pair = (settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())
            self._grpc.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            self._grpc.add_insecure_port(address)

    async def start(self) -> None:
        await self._grpc.start()
        self._serving = asyncio.create_task(self._http.serve([self._socket]))

    async def drain(self) -> None:
        """Take no more requests, and finish those that have begun."""
        self._http.should_exit = True
        await asyncio.gather(self._grpc.stop(self._settings.request_timeout), self._serving)
