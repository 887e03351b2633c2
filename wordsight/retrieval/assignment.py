"""Giving several words a different picture each."""

from collections.abc import Sequence

import numpy as np


def best_assignment(rankings: Sequence[Sequence[tuple[int, float]]]) -> list[int | None]:
    """For each word, the place in its ranking of (picture, score) that it gets, or None.

    As many words as possible get a picture, and among such choices the scores' sum is highest.
    That is exact if each ranking has as many pictures as there are words, or all that it may have.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    count, sizes = len(rankings), [len(ranking) for ranking in rankings]
    if not any(sizes):
        return [None] * count
    pictures, scores = np.array([pair for ranking in rankings for pair in ranking]).T
    distinct, columns = np.unique(pictures, return_inverse=True)
    # Whole numbers, since the solver can cycle on rounding errors.
    costs = np.round((scores.max() - scores) * 1e6) + 1
    # Each word also has a column of its own, which stands for no picture and outweighs all others.
    words = np.concatenate([np.repeat(np.arange(count), sizes), np.arange(count)])
    columns = np.concatenate([columns, len(distinct) + np.arange(count)])
    costs = np.concatenate([costs, np.full(count, count * costs.max() + 1)])
    _, chosen = min_weight_full_bipartite_matching(csr_array((costs, (words, columns))))
    return [
        [picture for picture, _ in ranking].index(distinct[column])
        if column < len(distinct)
        else None
        for ranking, column in zip(rankings, chosen, strict=True)
    ]
