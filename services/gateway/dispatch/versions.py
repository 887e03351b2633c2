"""Which version of the bundle is served.

A new version takes over only once the stages have loaded it and answered a query. A removal waits
for neither: from the moment that it is seen, retrieval must answer under it or fail.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import Field

from wordsight.bundle import Bundle, Version
from wordsight.bundle.contents import READ_BY
from wordsight.bundle.manifest import Pointer
from wordsight.errors import BadBundle, InvalidInput, NotFound, Unavailable, WordsightError
from wordsight.pipeline import Pipeline
from wordsight.requests import Search, WordQuery
from wordsight.results import Info, optional
from wordsight.settings import ServerSettings
from wordsight.stages.protocols import Stages

from ... import logs
from ...replica import Placement, stamp_for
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

    pipeline: Pipeline
    info: ServerInfo

    @property
    def stamp(self) -> str:
        return self.pipeline.version.stamp


class Versions:
    def __init__(self, hops: dict[str, Hop], settings: ServerSettings) -> None:
        self._hops = hops
        self._settings = settings
        self._bundle = Bundle(str(settings.bundle), settings)
        self._pointer: Pointer | None = None  # as it was last read
        self._served: Served | None = None
        self._placements: dict[str, Placement] = {}
        self._refusal: WordsightError | None = None
        self._switching: tuple[str, asyncio.Task[None]] | None = None
        self._retry_at = 0.0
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
        while True:
            await self._look()
            if self._switching:
                await self._switching[1]
            if not isinstance(self._refusal, NotFound):
                break
            await asyncio.sleep(self._settings.reload_interval)
        if self._served is None and self._refusal:
            # A gateway that restarts beside a damaged version finds the old one still loaded.
            if not (loaded := await self._hops["retrieval"].ask("stamps")):
                raise self._refusal
            await self._switch(Pointer.from_stamp(max(loaded)))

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
            self._pointer = pointer = await asyncio.to_thread(self._bundle.pointer)
        except (WordsightError, OSError) as error:
            self._refuse(error)
            return
        if self._served:
            self._serve(self._served.pipeline.version, self._served.info)
        if self._served and self._served.pipeline.version.pointer.version == pointer.version:
            self._stop_switching()
            if self._served.info.version == self._served.stamp:
                self._refuse(None)
        elif (
            not self._switching
            or self._switching[0] != pointer.version
            or (self._switching[1].done() and time.monotonic() > self._retry_at)
        ):
            self._stop_switching()
            self._switching = pointer.version, asyncio.create_task(self._try_switch(pointer))
        if self._served and self._served.info.version != self._served.stamp:
            await self._recount(self._served)

    def _stop_switching(self) -> None:
        if self._switching:
            self._switching[1].cancel()
            self._switching = None

    async def _try_switch(self, pointer: Pointer) -> None:
        try:
            await self._switch(pointer)
            self._refuse(None)
        except (WordsightError, OSError) as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._refuse(error)

    async def _switch(self, pointer: Pointer) -> None:
        version = await asyncio.to_thread(self._verified, pointer.stamp)
        old = self._served.pipeline.version if self._served else None
        changed = [s for s in READ_BY if not old or old.stage_key(s) != version.stage_key(s)]
        # No call can name a replica, but several at once spread over them.
        calls = [self._hops[s] for s in changed for _ in range(2 * self._hops[s].replicas - 1)]
        replies = await asyncio.gather(
            *(hop.ask("load", stamp_for(hop.stage, pointer)) for hop in calls)
        )
        self._placements |= {hop.stage: reply for hop, reply in zip(calls, replies, strict=True)}
        await _probe(self._pipeline(version))
        self._serve(version, await asyncio.to_thread(self._describe, version))

    def _serve(self, version: Version, info: ServerInfo) -> None:
        """Answer from this version, under the newest removals that have been seen."""
        version = version.with_removals_of(self._pointer or version.pointer)
        if not self._served or self._served.stamp != version.stamp:
            self._served = Served(self._pipeline(version), info)
            metrics.version.clear()
            metrics.version.labels(version.stamp).set(1)
            logs.event("info", "Serving a version", version=version.stamp)

    async def _recount(self, served: Served) -> None:
        """Bring `info` up to date with a removal that is already in force."""
        try:
            info = await asyncio.to_thread(self._describe, served.pipeline.version)
        except (WordsightError, OSError) as error:
            self._refuse(error)
            return
        if self._served is served:
            self._served = replace(served, info=info)

    def _refuse(self, error: Exception | None) -> None:
        if error and str(error) != str(self._refusal):
            logs.event("error", "A version was refused", reason=str(error))
        known = error is None or isinstance(error, WordsightError)
        self._refusal = error if known else BadBundle(str(error))  # type: ignore[assignment]
        metrics.refused.set(error is not None)

    def _pipeline(self, version: Version) -> Pipeline:
        stages = {s: RemoteStage(h, stamp_for(s, version.pointer)) for s, h in self._hops.items()}
        return Pipeline(version, Stages(**stages), self._settings)

    def _describe(self, version: Version) -> ServerInfo:
        placements = self._placements.items()
        return ServerInfo(
            **dict(version.info({stage: each.device for stage, each in placements})),
            transports={stage: each.transport for stage, each in placements},
            limits={name: getattr(self._settings, name) for name in LIMITS},
        )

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
