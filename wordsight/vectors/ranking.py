"""Finding the highest of many scores without sorting them all."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from wordsight.vectors.arrays import Array


def highest(scores: Array, k: int, accept: Callable[[int], bool] | None = None) -> list[int]:
    """The indices of the k highest scores, highest first. A score of −∞ is never among them.

    Indices that `accept` refuses are passed over. It is asked only about those near the top.
    """
    count = k
    while True:
        lowest = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
        top = np.flatnonzero(scores >= lowest if lowest > -np.inf else scores > lowest)
        order = top[np.argsort(-scores[top], kind="stable")].tolist()
        found = list(islice(filter(accept, order), k)) if accept else order[:k]
        if len(found) == k or not lowest > -np.inf:
            return found
        count *= 4
