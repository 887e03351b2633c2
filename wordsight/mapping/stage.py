"""The mapping stage: language vectors in, predicted visual vectors out."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from wordsight.bundle import Version
from wordsight.devices import Device, choose_device
from wordsight.display.choices import Recipe
from wordsight.errors import InvalidInput, Outcome
from wordsight.mapping.blend import Blend
from wordsight.mapping.grounding import Grounding
from wordsight.mapping.paper import LinearMap
from wordsight.settings import Settings
from wordsight.vectors.arrays import Array
from wordsight.vectors.words import word_hashes

WEIGHTS = "mapping/weights/"


def make_map(
    recipe: Recipe,
    arrays: Mapping[str, Array],
    language: Array,
    widths: Sequence[int],
    device: Device,
) -> Callable[[Array], Array]:
    """A recipe's function from raw language vectors to unit visual vectors."""
    if recipe == "blend":
        return Blend(arrays, language, widths, device)
    return LinearMap(arrays, device)


class Mapper:
    def __init__(self, version: Version, settings: Settings) -> None:
        self._version = version
        self.device = choose_device(settings)
        arrays = {
            name.removeprefix(WEIGHTS): version.array(name) for name in version.names(WEIGHTS)
        }
        widths = [encoder.width for encoder in version.manifest.text]
        language = version.array("experience/language")
        self._map = make_map(version.manifest.recipe, arrays, language, widths, self.device)
        self._hashes = version.array("mapping/hashes")

    def map(
        self, words: Sequence[tuple[str | None, Array, bool]]
    ) -> list[Outcome[tuple[Array, bool, dict[str, Any] | None]]]:
        texts = [text for text, _, _ in words]
        language = np.array([vector for _, vector, _ in words], dtype=np.float32)
        predicted = self._map(language)
        rows = self._own_rows(texts)
        explanations = {}
        if asked := [index for index, (_, _, explain) in enumerate(words) if explain]:
            fields = self._grounding.explain(
                [texts[index] for index in asked], language[asked], [rows[index] for index in asked]
            )
            explanations = dict(zip(asked, fields, strict=True))
        return [
            (vector, row is not None, explanations.get(index))
            if vector.any()
            else InvalidInput("Nothing in this bundle's experience bears on that. Try other words.")
            for index, (vector, row) in enumerate(zip(predicted, rows, strict=True))
        ]

    def _own_rows(self, texts: Sequence[str | None]) -> list[int | None]:
        """Each text's row among the experience's words, which are stored in order of hash."""
        hashes = word_hashes(text or "" for text in texts)
        rows = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        found = self._hashes[rows] == hashes
        return [row if hit else None for row, hit in zip(rows.tolist(), found, strict=True)]

    @cached_property
    def _grounding(self) -> Grounding:
        return Grounding(self._version)
