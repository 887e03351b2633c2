"""From a label layer's outputs to probabilities, and from scores to a ranked list."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordsight.vectors.arrays import Array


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


def highest(scores: Array, k: int) -> NDArray[np.intp]:
    """The indices of the k highest scores, highest first."""
    top = np.argpartition(-scores, k)[:k] if k < len(scores) else np.arange(len(scores))
    return top[np.lexsort((top, -scores[top]))]


def ranked(field: str, names: Sequence[str], scores: Array, k: int) -> list[dict[str, Any]]:
    return [
        {field: names[place], "score": round(float(scores[place]), 6)}
        for place in highest(scores, k).tolist()
    ]
