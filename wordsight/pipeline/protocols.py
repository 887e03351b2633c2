"""The five stages. Each method takes a batch and returns a result or an error for each item.

Items are plain tuples, dicts and arrays, which cross between processes cheaply. The pipeline has
already checked them, and never sends an empty batch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from wordsight.errors import Outcome
from wordsight.requests import Search
from wordsight.vectors.arrays import Array

# The fields of the result model that a method names, as a plain dict.
Fields = dict[str, Any]


class TextStage(Protocol):
    async def embed(self, texts: Sequence[str]) -> list[Outcome[Array]]:
        """Each encoder's raw vector, concatenated; zeros where one does not know the text."""


class VisionStage(Protocol):
    async def encode(self, pictures: Sequence[bytes]) -> list[Outcome[Array]]:
        """Raw features."""


class MappingStage(Protocol):
    async def map(
        self, words: Sequence[tuple[str | None, Array, bool]]
    ) -> list[Outcome[tuple[Array, bool, Fields | None]]]:
        """(text, language vector, explain) → (unit visual vector, seen, `Explanation`).

        The text, None for a sum of terms, only decides `seen` and keeps a word from being its own
        neighbour. It never changes the vector.
        """


class RetrievalStage(Protocol):
    async def search(
        self, probes: Sequence[tuple[Array, bool, Search]]
    ) -> list[Outcome[list[Fields]]]:
        """(vector, whether it is predicted or raw features, options) → `Match`es, best first."""

    async def fit(self, pairs: Sequence[tuple[Array, Array]]) -> list[Outcome[float]]:
        """(predicted vector, raw features) → the score that the picture would get as a match."""

    async def features(self, ids: Sequence[str]) -> list[Outcome[Array]]:
        """The stored raw features of gallery pictures."""

    async def thumbnails(self, ids: Sequence[str]) -> list[Outcome[bytes]]:
        """The stored JPEG thumbnails of gallery pictures."""


class LabellingStage(Protocol):
    async def label(self, pictures: Sequence[tuple[Array, int, bool]]) -> list[Outcome[Fields]]:
        """(raw features, k, add the semantic vector) → `Labelling`, less its path."""


class Stages(NamedTuple):
    text: TextStage
    vision: VisionStage
    mapping: MappingStage
    retrieval: RetrievalStage
    labelling: LabellingStage
