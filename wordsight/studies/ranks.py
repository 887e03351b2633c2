"""Spearman’s ρ in two steps, so that a bootstrap sorts once and then ranks by counting."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Levels = NDArray[np.intp]


def levels_of(values: ArrayLike) -> Levels:
    """Each value's place among the distinct values."""
    return np.unique(np.asarray(values), return_inverse=True)[1]


def rank_correlation(first: Levels, second: Levels, *, if_constant: float) -> float:
    x, y = _centred_ranks(first), _centred_ranks(second)
    spread = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / spread) if spread else if_constant


def _centred_ranks(levels: Levels) -> NDArray[np.float64]:
    """Ties share their mean rank."""
    counts = np.bincount(levels)
    return (np.cumsum(counts) - counts / 2 - len(levels) / 2)[levels]
