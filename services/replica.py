"""What the five stage deployments share: versions loaded on demand, and a thread to compute on."""

import asyncio
import gc
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

import ray
from cachetools import LRUCache
from threadpoolctl import threadpool_limits

from wordsight.bundle import Bundle, Version
from wordsight.devices import choose_device
from wordsight.errors import (
    BadBundle,
    InvalidInput,
    NotFound,
    Outcome,
    Unavailable,
    WordsightError,
)
from wordsight.model.local_stages import load_stage
from wordsight.settings import DeploymentName, ServerSettings, Settings, read_server_settings

from . import logs

# Serve reads these when it is imported, so they must be in a replica's runtime environment.
SERVE_ENVIRONMENT = {
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(2**31 - 1),
}


class Loaded(NamedTuple):
    device: str
    transport: str


def start_replica(given: dict[str, Any]) -> ServerSettings:
    """The given settings over this node's own environment, which is where secrets can stay."""
    if missing := [name for name in SERVE_ENVIRONMENT if name not in os.environ]:
        raise Unavailable(
            f"This replica was started without {', '.join(missing)}. In a Serve config, size "
            "deployments under args.deployments: ray_actor_options replaces their environment."
        )
    settings = read_server_settings(**given)
    logs.start(settings)
    return settings


class StageService:
    """One stage as a deployment. Errors are returned, as Ray would log a raised one in full."""

    name: ClassVar[DeploymentName]
    stage: ClassVar[str]
    # With no CPUs reserved, the replicas share a machine, and each takes this much of its cores.
    share_of_cores: ClassVar[float] = 0.25
    niceness: ClassVar[int] = 0

    def __init__(self, given: dict[str, Any]) -> None:
        settings = start_replica(given)
        own = settings.model_dump(include=set(Settings.model_fields))
        self._settings = Settings(**own | self._hardware(settings))
        self._device = choose_device(self._settings)
        os.environ["OMP_NUM_THREADS"] = str(self._device.threads)
        threadpool_limits(self._device.threads)
        self._bundle = Bundle(str(settings.bundle), settings)
        self._stages: LRUCache[str, Any] = LRUCache(maxsize=2)
        # One thread computes, as a GPU index needs. Another loads, so that answers go on.
        self._computer = ThreadPoolExecutor(1, initializer=os.nice, initargs=(self.niceness,))
        self._loader = ThreadPoolExecutor(1)
        self._loading: dict[str, asyncio.Future[Any]] = {}
        # The gateway may be serving an earlier version than a damaged current one.
        with suppress(BadBundle, NotFound):
            stamp = self._bundle.pointer().stamp
            self._stages[stamp] = self._load(stamp)
        gc.freeze()

    def rehearse(self, stage: Any, version: Version) -> Sequence[Outcome[Any]]:
        """Put one item through a new stage, to warm it and to show that it works."""
        raise NotImplementedError

    async def call(self, stamp: str, method: str, items: Sequence[Any]) -> Outcome[list[Any]]:
        stage = await self._stage(stamp)
        if isinstance(stage, WordsightError):
            return stage
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._computer, self._compute, stage, method, items)

    async def load(self, stamp: str) -> Outcome[Loaded]:
        # Ray's own transport runs each call as an actor task, and gRPC does not.
        as_task = "handle_request" in (ray.get_runtime_context().get_task_name() or "")
        stage = await self._stage(stamp)
        if isinstance(stage, WordsightError):
            return stage
        return Loaded(self._device.name, "actor" if as_task else "grpc")

    async def stamps(self) -> list[str]:
        return list(self._stages)

    async def _stage(self, stamp: str) -> Outcome[Any]:
        if stamp in self._stages:
            return self._stages[stamp]
        if stamp not in self._loading:
            loop = asyncio.get_running_loop()
            self._loading[stamp] = loop.run_in_executor(self._loader, self._load, stamp)
            self._loading[stamp].add_done_callback(lambda _: self._loading.pop(stamp))
        try:
            stage = self._stages[stamp] = await asyncio.shield(self._loading[stamp])
        except WordsightError as error:
            return error
        return stage

    def _load(self, stamp: str) -> Any:
        version = self._bundle.open(stamp)
        try:
            stage = load_stage(self.stage, version, self._settings)
            [outcome] = self.rehearse(stage, version)
        except WordsightError:
            raise
        except Exception as error:
            logs.fault("A version failed to load", error, service=self.name, version=stamp)
            raise BadBundle(f"{version.title} does not load in {self.name}: {error}") from None
        if isinstance(outcome, WordsightError) and not isinstance(outcome, InvalidInput):
            raise outcome
        return stage

    def _compute(self, stage: Any, method: str, items: Sequence[Any]) -> list[Outcome[Any]]:
        try:
            return getattr(stage, method)(items)
        except Exception as error:
            if len(items) > 1:  # the batch holds other people's requests
                return [self._compute(stage, method, [item])[0] for item in items]
            if isinstance(error, WordsightError):
                return [error]
            logs.fault("An item failed", error, service=self.name)
            return [WordsightError(f"The {self.name} service failed on this item.")]

    def _hardware(self, settings: ServerSettings) -> dict[str, Any]:
        """Use what Ray reserved for this replica: a GPU that it was not given is another's."""
        context = ray.get_runtime_context()
        reserved = context.get_assigned_resources()
        [node] = (each for each in ray.nodes() if each["NodeID"] == context.get_node_id())
        threads = (
            settings.deployment(self.name).threads
            or settings.threads
            or int(reserved.get("CPU") or node["Resources"].get("CPU", 1) * self.share_of_cores)
        )
        given = "cuda" if reserved.get("GPU") else "cpu"
        device = given if settings.device == "auto" else settings.device
        return {"threads": max(1, threads), "device": device}
