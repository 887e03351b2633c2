"""The prototype recipe's search: the nearest prototypes, each shown by its most typical picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wordsight.retrieval.index import Mask, Rows
from wordsight.vectors.arrays import Array
from wordsight.vectors.space import Space

_BLOCK = 32_768


class Prototypes:
    def __init__(self, prototypes: Array, typical: Rows) -> None:
        """`typical` is what `by_typicality` returns."""
        self._prototypes = prototypes
        self._prototype_of, self._pictures = typical
        self._unfiltered = self._most_typical(np.ones(len(self._pictures), dtype=bool))

    def search(self, queries: Array, k: int, allowed: Mask | None) -> tuple[Array, Rows]:
        """As `Index.search`, but with fewer than k columns where there are fewer prototypes."""
        prototypes, pictures = (
            self._unfiltered if allowed is None else self._most_typical(allowed[self._pictures])
        )
        cosines = queries[:, : prototypes.shape[1]] @ prototypes.T
        best = np.argsort(-cosines, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(cosines, best, axis=1), pictures[best]

    def _most_typical(self, kept: Mask) -> tuple[Array, Rows]:
        numbers, first = np.unique(self._prototype_of[kept], return_index=True)
        return self._prototypes[numbers], self._pictures[kept][first]


def by_typicality(
    features: np.ndarray[Any, Any], groups: Sequence[Rows], prototypes: Array, space: Space
) -> Rows:
    """(2, n_pairs): each prototype beside each picture of its group, the most typical first."""
    prototype = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    picture = np.concatenate(groups)
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(picture), _BLOCK))
    typicality = [
        np.einsum("ij,ij->i", space.place(features[picture[block]]), prototypes[prototype[block]])
        for block in blocks
    ]
    return np.stack([prototype, picture])[:, np.lexsort((-np.concatenate(typicality), prototype))]
