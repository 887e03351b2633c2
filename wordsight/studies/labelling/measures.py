"""The geometry of a semantic space, measured on one vector for each class."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordsight.labelling.examples import Rows
from wordsight.studies.ranks import levels_of, rank_correlation
from wordsight.vectors.arrays import Array

Doubles: TypeAlias = NDArray[np.float64]


def class_vectors(semantic: Array, classes: Rows) -> Doubles:
    """Each class's mean activation: (n_pictures, d_text) → (n_classes, d_text)."""
    sizes = np.bincount(classes)
    by_class = semantic[np.argsort(classes, kind="stable")]
    sums = np.add.reduceat(by_class, np.cumsum(sizes) - sizes, dtype=np.float64)
    return sums / sizes[:, None]


def rsa(vectors: ArrayLike, targets: ArrayLike) -> float:
    """Spearman's ρ between the upper triangles of the two cosine-distance matrices."""
    return spearman(_upper(_cosine_distances(vectors)), _upper(_cosine_distances(targets)))


def distances(vectors: Doubles) -> Doubles:
    """Euclidean: (n_classes, d_text) → (n_classes, n_classes)."""
    products = vectors @ vectors.T
    squares = products.diagonal()
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))


def mean_distance(matrix: Doubles) -> float:
    """Over distinct pairs, so that the zero diagonal does not count."""
    return float(_upper(matrix).mean())


def ratio(matrix: Doubles, members: Sequence[int]) -> float:
    """Mean distance within a group ÷ mean distance from its members to all other classes."""
    inside = np.isin(np.arange(len(matrix)), members)
    return float(mean_distance(matrix[inside][:, inside]) / matrix[inside][:, ~inside].mean())


def spearman(first: ArrayLike, second: ArrayLike) -> float:
    """NaN where either side is constant."""
    return rank_correlation(levels_of(first), levels_of(second), if_constant=np.nan)


def _cosine_distances(vectors: ArrayLike) -> Doubles:
    array = np.asarray(vectors, dtype=np.float64)
    directions = array / np.linalg.norm(array, axis=1, keepdims=True)
    return 1 - directions @ directions.T


def _upper(matrix: Doubles) -> Doubles:
    return matrix[np.triu_indices(len(matrix), 1)]
