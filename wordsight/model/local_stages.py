"""The five stages as objects in this process, each loaded when it is first used."""

import importlib
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar, cast

from wordsight.bundle import Version
from wordsight.devices import choose_device
from wordsight.devices.cores import Cores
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
        self._arguments = name, version, settings
        self._loaded: tuple[Any, Cores | None] | None = None
        self._lock = threading.Lock()

    def __getattr__(self, method: str) -> Callable[[Sequence[Any]], Awaitable[list[Any]]]:
        async def call(items: Sequence[Any]) -> list[Any]:
            with self._lock:
                stage, cores = self._loaded = self._loaded or _load_local(*self._arguments)
            work = getattr(stage, method)
            return cores.map(work, items) if cores else work(items)

        return call


def _load_local(name: str, version: Version, settings: Settings) -> tuple[Any, Cores | None]:
    device = choose_device(settings)
    # The image encoder shares its own batches among the cores.
    if device.is_cuda or name == "vision":
        return load_stage(name, version, settings), None
    stage = load_stage(name, version, settings.model_copy(update={"threads": 1}))
    return stage, Cores(device.threads)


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
