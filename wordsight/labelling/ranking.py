"""From a label layer's outputs to probabilities, and from scores to a ranked list."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wordsight.vectors.arrays import Array
from wordsight.vectors.ranking import highest


class Labels:
    """The distinct labels of a label layer. Units that share a label sum their probabilities."""

    def __init__(self, unit_labels: Sequence[str]) -> None:
        codes: dict[str, int] = {}
        self.codes = np.array([codes.setdefault(label, len(codes)) for label in unit_labels])
        self.names = list(codes)

    def probabilities(self, logits: Array) -> Array:
        """Softmax, summed by label: (n, n_units) → (n, n_labels)."""
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        summed = np.array([np.bincount(self.codes, row) for row in odds], dtype=np.float32)
        return summed / summed.sum(axis=1, keepdims=True)


def ranked(
    field: str,
    names: Sequence[str],
    scores: Array,
    k: int,
    offered: Callable[[str], bool] = lambda name: True,
) -> list[dict[str, Any]]:
    """The k best of the names that may be offered, each with its score."""
    return [
        {field: names[place], "score": round(float(scores[place]), 6)}
        for place in highest(scores, k, lambda place: offered(names[place]))
    ]
