"""The text embedding stage."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from wordsight.bundle import Version
from wordsight.errors import Outcome
from wordsight.settings import Settings
from wordsight.stages.protocols import TextStage
from wordsight.text.encoders import TextEncoders
from wordsight.vectors.arrays import Array

RECENT_TEXTS = 16_384  # about 80 MB


class TextEmbedder(TextStage):
    def __init__(self, version: Version, settings: Settings) -> None:
        self._encoders = TextEncoders.open(version, settings)
        # A joint model's vector is most of a query's cost, and outlives any change to the gallery.
        self._recent: LRUCache[str, Array] = LRUCache(RECENT_TEXTS if version.joint else 0)
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> list[Outcome[Array]]:
        with self._lock:
            found = {text: self._recent[text] for text in texts if text in self._recent}
        if missing := [text for text in dict.fromkeys(texts) if text not in found]:
            new = dict(zip(missing, map(np.copy, self._encoders.language(missing)), strict=True))
            found |= new
            if self._recent.maxsize:
                with self._lock:
                    self._recent.update(new)
        return [found[t] if found[t].any() else self._encoders.unknown(t) for t in texts]
