"""gRPC's standard services: health and reflection.

Reading a message buffers all of it, so neither service reads one from a caller with no key.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from wordsight.errors import Unauthenticated

from ..dispatch.dispatcher import Dispatcher
from .services import SERVICES, Context

NAMES = [service.full_name for service in SERVICES]


def add_standard_services(server: grpc.aio.Server, dispatcher: Dispatcher) -> None:
    checks = Health(dispatcher)
    forms = (
        health_pb2.HealthCheckRequest.FromString,
        health_pb2.HealthCheckResponse.SerializeToString,
    )
    handlers = {
        "Check": grpc.stream_unary_rpc_method_handler(checks.check, *forms),
        "Watch": grpc.stream_stream_rpc_method_handler(checks.watch, *forms),
    }
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(health.SERVICE_NAME, handlers)]
    )
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(Reflection(dispatcher), server)


class Health:
    """SERVING means what /readyz does, and is the same for every service."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def check(self, _: Any, context: Context) -> Any:
        await self._check_name(context)
        return await self._status()

    async def watch(self, _: Any, context: Context) -> AsyncIterator[Any]:
        await self._check_name(context)
        last, draining = None, False
        while not draining:
            draining = self._dispatcher.versions.draining
            if (response := await self._status()) != last:
                yield response
            last = response
            await asyncio.sleep(0 if draining else 1)

    async def _check_name(self, context: Context) -> None:
        with suppress(Unauthenticated):
            self._dispatcher.access.check_metadata(dict(context.invocation_metadata() or ()))
            if getattr(await context.read(), "service", "") not in ("", *NAMES):
                await context.abort(grpc.StatusCode.NOT_FOUND, "There is no such service.")

    async def _status(self) -> Any:
        ready = await self._dispatcher.versions.ready()
        return health_pb2.HealthCheckResponse(status="SERVING" if ready else "NOT_SERVING")


class Reflection(reflection.aio.ReflectionServicer):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__([*NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME])
        self._access = dispatcher.access

    async def ServerReflectionInfo(self, requests: Any, context: Context) -> AsyncIterator[Any]:
        try:
            self._access.check_metadata(dict(context.invocation_metadata() or ()))
        except Unauthenticated as error:
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, str(error))
        async for response in super().ServerReflectionInfo(requests, context):
            yield response
