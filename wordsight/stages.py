"""The five stages as objects in this process, each loaded when it is first used."""

import importlib
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar, cast

from wordsight.bundle import Version
from wordsight.pipeline import Pipeline, Stages
from wordsight.settings import Settings

T = TypeVar("T")

# Named and not imported, so that a query about words never pays for importing torch.
STAGE_CLASSES = {
    "text": "TextEmbedder",
    "vision": "ImageEncoder",
    "mapping": "Mapper",
    "retrieval": "Retriever",
    "labelling": "Labeller",
}


def load_stage(name: str, version: Version, settings: Settings) -> Any:
    """A stage: it has its protocol's methods, as plain blocking functions."""
    module = importlib.import_module(f"wordsight.{name}.stage")
    return getattr(module, STAGE_CLASSES[name])(version, settings)


class LocalStage:
    """Gives a stage the awaitable form that the pipeline expects. It never suspends."""

    def __init__(self, name: str, version: Version, settings: Settings) -> None:
        self._load = lambda: load_stage(name, version, settings)
        self._stage: Any = None
        self._lock = threading.Lock()

    def __getattr__(self, method: str) -> Callable[[Sequence[Any]], Awaitable[list[Any]]]:
        async def call(items: Sequence[Any]) -> list[Any]:
            with self._lock:
                if self._stage is None:
                    self._stage = self._load()
            return getattr(self._stage, method)(items)

        return call


def local_pipeline(version: Version, settings: Settings) -> Pipeline:
    stages = {name: cast(Any, LocalStage(name, version, settings)) for name in STAGE_CLASSES}
    return Pipeline(version, Stages(**stages), settings)


def run(query: Coroutine[Any, Any, T]) -> T:
    """Finish a local pipeline's coroutine. No event loop is needed, so it works inside one."""
    try:
        query.send(None)
    except StopIteration as finished:
        return cast(T, finished.value)
    raise RuntimeError("A local stage suspended.")
