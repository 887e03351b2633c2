"""The text embedding stage."""

from collections.abc import Sequence

from wordsight.bundle import Version
from wordsight.errors import Outcome
from wordsight.settings import Settings
from wordsight.stages.protocols import TextStage
from wordsight.text.encoders import TextEncoders
from wordsight.vectors.arrays import Array


class TextEmbedder(TextStage):
    def __init__(self, version: Version, settings: Settings) -> None:
        self._encoders = TextEncoders.open(version, settings)

    def embed(self, texts: Sequence[str]) -> list[Outcome[Array]]:
        vectors = self._encoders.language(texts)
        return [
            vector if vector.any() else self._encoders.unknown(text)
            for text, vector in zip(texts, vectors, strict=True)
        ]
