"""The version that a long-lived process answers from."""

from contextlib import suppress

from wordsight.bundle import Bundle
from wordsight.bundle.manifest import Pointer
from wordsight.errors import WordsightError
from wordsight.model.local_stages import local_pipeline
from wordsight.pipeline import Pipeline
from wordsight.settings import Settings


class Loaded:
    """It stays with one version until that is pruned, but keeps up with removals."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._bundle = bundle
        self._pipeline = local_pipeline(bundle.open(), settings)

    def pipeline(self) -> Pipeline:
        # A bundle that cannot be read just now leaves the loaded version answering. One at a URL
        # is never pruned, and asking it would add a request to every query.
        if not self._bundle.location.is_url:
            with suppress(WordsightError, OSError):
                self._follow(self._pipeline, self._bundle.pointer())
        return self._pipeline

    def _follow(self, old: Pipeline, current: Pointer) -> None:
        wanted = Pointer(version=old.version.manifest.version, removals=current.removals)
        if old.version.is_pruned():
            self._pipeline = local_pipeline(self._bundle.open(current.stamp), old.settings)
        elif wanted.stamp != old.version.stamp:
            new = local_pipeline(self._bundle.open(wanted.stamp), old.settings)
            new.stages = old.stages._replace(retrieval=new.stages.retrieval)
            self._pipeline = new
