"""From a label layer's outputs to ranked labels, and from a meaning to ranked words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordsight.arrays import Array, unit
from wordsight.devices import Device


class Labels:
    """The distinct labels of a label layer. Units that share a label sum their probabilities."""

    def __init__(self, unit_labels: Sequence[str]) -> None:
        codes: dict[str, int] = {}
        self._codes = np.array([codes.setdefault(label, len(codes)) for label in unit_labels])
        self.names = list(codes)

    def probabilities(self, logits: Array) -> Array:
        """Softmax, summed by label: (n, n_units) → (n, n_labels)."""
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        summed = np.array([np.bincount(self._codes, row) for row in odds], dtype=np.float32)
        return summed / summed.sum(axis=1, keepdims=True)


class Words:
    """Words with unit vectors, of which only the `shown` rows are ever named."""

    def __init__(
        self, words: Sequence[str], vectors: Array, shown: NDArray[np.intp], device: Device
    ) -> None:
        self.names = [words[row] for row in shown.tolist()]
        self._vectors = device.put(vectors)
        self._shown = shown
        self._device = device

    def cosines(self, meanings: Array) -> Array:
        """(n, d_text) → (n, n_shown)."""
        cosines = self._device.get(self._device.put(unit(meanings)) @ self._vectors.T)
        return cosines[:, self._shown]


def highest(scores: Array, k: int) -> NDArray[np.intp]:
    """The places of the k highest scores, highest first."""
    top = np.argpartition(-scores, k)[:k] if k < len(scores) else np.arange(len(scores))
    return top[np.lexsort((top, -scores[top]))]


def ranked(field: str, names: Sequence[str], scores: Array, k: int) -> list[dict[str, Any]]:
    return [
        {field: names[place], "score": round(float(scores[place]), 6)}
        for place in highest(scores, k).tolist()
    ]
