"""Which version of the bundle is served. A new one takes over only after a query has passed."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from pydantic import Field

from wordsight.bundle import Bundle, Version
from wordsight.bundle.manifest import Pointer
from wordsight.errors import BadBundle, InvalidInput, NotFound, Unavailable, WordsightError
from wordsight.pipeline import Pipeline, Stages
from wordsight.requests import Search, WordQuery
from wordsight.results import Info, optional
from wordsight.settings import ServerSettings

from ... import logs
from .. import metrics
from .hops import Hop, RemoteStage

# A refused version is tried again, as its files may have been restored.
RETRY_SECONDS = 30
PROBE_SECONDS = 3
PROBE_LIFETIME = 0.5


class ServerInfo(Info):
    transports: dict[str, str] = Field(description="How each stage is called.")
    limits: dict[str, int] = Field(description="What one request may hold.")
    refused: str | None = optional("Why the bundle's newest version is not the one being served.")


@dataclass(frozen=True, eq=False)
class Served:
    """A request holds on to one of these, so that its answer never mixes versions."""

    stamp: str
    pipeline: Pipeline
    info: ServerInfo


class Versions:
    def __init__(self, hops: dict[str, Hop], settings: ServerSettings) -> None:
        self._hops = hops
        self._settings = settings
        self._bundle = Bundle(str(settings.bundle), settings)
        self._served: Served | None = None
        self._refusal: WordsightError | None = None
        self._tried = ("", 0.0)
        self._probe: asyncio.Task[bool] | None = None
        self._probed_at = 0.0
        self.draining = False

    @property
    def served(self) -> Served:
        if self._served is None:
            raise Unavailable("The server is still starting. Try again in a moment.")
        return self._served

    def info(self) -> ServerInfo:
        return self.served.info.model_copy(update={"refused": self._refusal and str(self._refusal)})

    async def start(self) -> None:
        """Wait for a bundle to exist, as on a cluster before its first build, and serve it."""
        await self._look()
        while isinstance(self._refusal, NotFound):
            await asyncio.sleep(self._settings.reload_interval)
            await self._look()
        if self._served is None and self._refusal:
            # A gateway that restarts beside a damaged version finds the old one still loaded.
            loaded = [set(await hop.ask("stamps")) for hop in self._hops.values()]
            if not (everywhere := set.intersection(*loaded)):
                raise self._refusal
            await self._switch(max(everywhere))
            self._tried = ("", 0.0)
            await self._look()  # for the current removals

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(self._settings.reload_interval)
            try:
                await self._look()
            except Exception as error:
                logs.fault("The bundle could not be followed", error)

    async def ready(self) -> bool:
        """Whether a real query, past every cache, is answered. Callers share one."""
        if self._served is None or self.draining:
            return False
        if self._probe is None or (
            self._probe.done() and time.monotonic() > self._probed_at + PROBE_LIFETIME
        ):
            self._probe = asyncio.create_task(self._answers(self._served.pipeline))
        return await asyncio.shield(self._probe)

    async def _answers(self, pipeline: Pipeline) -> bool:
        passed = False
        with suppress(TimeoutError, WordsightError):
            await asyncio.wait_for(_probe(pipeline), PROBE_SECONDS)
            passed = True
        self._probed_at = time.monotonic()
        metrics.ready.set(passed)
        return passed

    async def _look(self) -> None:
        try:
            pointer = await asyncio.to_thread(self._bundle.pointer)
            if not self._served or pointer.stamp != self._served.stamp:
                if self._tried[0] == pointer.stamp and time.monotonic() < self._tried[1]:
                    return
                await self._adopt(pointer)
            self._refusal, self._tried = None, ("", 0.0)
        except (WordsightError, OSError) as error:
            if str(error) != str(self._refusal):
                logs.event("error", "A version was refused", reason=str(error))
            self._refusal = error if isinstance(error, WordsightError) else BadBundle(str(error))
        metrics.refused.set(self._refusal is not None)

    async def _adopt(self, pointer: Pointer) -> None:
        try:
            await self._switch(pointer.stamp)
        except WordsightError:
            self._tried = (pointer.stamp, time.monotonic() + RETRY_SECONDS)
            if self._served:  # a picture that is removed meanwhile must still disappear
                kept = Pointer.from_stamp(self._served.stamp)
                if kept.removals != pointer.removals:
                    await self._switch(kept.model_copy(update={"removals": pointer.removals}).stamp)
            raise

    async def _switch(self, stamp: str) -> None:
        version = await asyncio.to_thread(self._verified, stamp)
        # No call can name a replica, but several at once spread over them.
        calls = [hop for hop in self._hops.values() for _ in range(2 * hop.replicas - 1)]
        replies = await asyncio.gather(*(hop.ask("load", stamp) for hop in calls))
        loaded = {hop.stage: reply for hop, reply in zip(calls, replies, strict=True)}
        stages = {name: cast(Any, RemoteStage(hop, stamp)) for name, hop in self._hops.items()}
        pipeline = Pipeline(version, Stages(**stages), self._settings)
        await _probe(pipeline)

        devices = {stage: reply.device for stage, reply in loaded.items()}
        info = ServerInfo(
            **dict(await asyncio.to_thread(version.info, devices)),
            transports={stage: reply.transport for stage, reply in loaded.items()},
            limits={name: getattr(self._settings, name) for name in LIMITS},
        )
        self._served = Served(stamp, pipeline, info)
        metrics.version.clear()
        metrics.version.labels(stamp).set(1)
        logs.event("info", "Serving a version", version=stamp)

    def _verified(self, stamp: str) -> Version:
        version = self._bundle.open(stamp)
        version.verify()
        return version


LIMITS = (
    "max_text_length",
    "max_items",
    "max_k",
    "max_matches",
    "max_picture_bytes",
    "max_picture_pixels",
    "max_request_bytes",
)


async def _probe(pipeline: Pipeline) -> None:
    [outcome] = await pipeline.predict_fields([WordQuery("picture", Search(k=1))])
    # Static vectors of another language may not know the word.
    if isinstance(outcome, WordsightError) and not isinstance(outcome, InvalidInput):
        raise BadBundle(f"{pipeline.version.title} fails a query: {outcome}")
