"""The gateway as a Serve deployment: its start, its watch on the stages, and its drain."""

import asyncio
import gc
from contextlib import suppress
from typing import Any

from ray import serve
from starlette.responses import PlainTextResponse

from wordsight.requests import PredictRequest

from .. import logs
from ..replica import start_replica
from . import metrics
from .dispatch.dispatcher import Dispatcher
from .dispatch.hops import Hop
from .dispatch.operations import PREDICT
from .listeners import Listeners


class Gateway:
    async def __init__(self, given: dict[str, Any], stages: dict[str, Any]) -> None:  # type: ignore[misc]
        """Serve awaits this, so a replica counts as running only once it has answered a query."""
        self._settings = start_replica(given)
        patience = self._settings.hop_timeout
        self._hops = {stage: Hop(stage, handle, patience) for stage, handle in stages.items()}
        self._dispatcher = dispatcher = Dispatcher(self._hops, self._settings)
        self._versions = dispatcher.versions
        self._listeners = Listeners(dispatcher)
        await self._listeners.start()
        await self._versions.start()
        await self._count_replicas()
        self._tasks = [asyncio.create_task(job) for job in (self._versions.follow(), self._watch())]
        # Requests make many short-lived objects, and each collection would walk all of Ray's.
        gc.freeze()
        gc.set_threshold(20_000)

    async def __call__(self, request: Any) -> PlainTextResponse:
        """Serve's proxy checks no key, so it leads to no query."""
        return PlainTextResponse("Wordsight listens on its own ports.", 404)

    async def predict(self, words: list[str]) -> list[bytes]:
        """For the launcher's examples, which then need no key or certificate."""
        return (await self._dispatcher.ask(PREDICT, PredictRequest.of(texts=words, k=3))).items

    async def drain(self) -> None:
        if not self._versions.draining:
            self._versions.draining = True
            logs.event("info", "Draining")
            await asyncio.sleep(self._settings.drain_delay)
            await self._listeners.drain()
            await asyncio.sleep(0.2)  # for the last log lines

    async def __del__(self) -> None:
        await self.drain()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(2)
            await self._count_replicas()

    async def _count_replicas(self) -> None:
        # Without the cluster's head there is no count, and the last one stands.
        with suppress(Exception):
            status = await asyncio.to_thread(serve.status)
            deployments = status.applications[serve.get_replica_context().app_name].deployments
            for hop in self._hops.values():
                running = deployments[hop.deployment].replica_states.get("RUNNING", 0)
                metrics.replicas.labels(hop.stage).set(running)
                hop.replicas = max(1, running)
