"""The client in its four forms, behind one blocking face."""

import asyncio
import inspect
from contextlib import contextmanager

from wordsight_client import AsyncClient, Client

FORMS = ["rest", "grpc", "async rest", "async grpc"]


class Awaited:
    """An async client whose calls are run to their end, so that one test serves every form."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        method = getattr(self._client, name)
        assert inspect.iscoroutinefunction(method)
        return lambda *arguments, **options: self._runner.run(method(*arguments, **options))


@contextmanager
def connected(form, server, tls=False, **options):
    """`server` has a `port` and a `grpc_port`."""
    scheme, port = ("grpc", server.grpc_port) if "grpc" in form else ("http", server.port)
    url = f"{scheme}{'s' * tls}://127.0.0.1:{port}"
    with asyncio.Runner() as runner:
        is_async = "async" in form
        client = (
            Awaited(AsyncClient(url, **options), runner) if is_async else Client(url, **options)
        )
        try:
            yield client
        finally:
            client.close()
