"""Computing fewer of a SigLIP's padded positions for a short text.

A SigLIP has no mask, and some of its padded positions do the reading, so none can simply be
dropped. But for a short text, many of them are almost exactly linear functions of the others. The
keys and values of those are estimated by regression, and the rest of their work is left out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wordsight.text.sentence import Tokens
from wordsight.vectors.arrays import Array, unit

# A short text has at most this many tokens, with its end token.
SHORT = 6

_SHARES = (5 / 8, 3 / 4)  # of the positions, tried in turn
_TO_FIT, _TO_CHECK = 40, 20  # random texts
_LEAST_COSINE = 0.99  # for each text that is checked, to its vector from all positions, centred


class Plan(NamedTuple):
    """The positions to compute. The others' keys or values are mix @ computed + offset."""

    positions: Tokens  # (computed,), ending with the last position
    mix: Array  # (2 × layers, others, computed)
    offset: Array  # (2 × layers, others, hidden)


def whole_plan(length: int, layers: int, hidden: int) -> Plan:
    mix, offset = (np.zeros((2 * layers, 0, width), dtype=np.float32) for width in (length, hidden))
    return Plan(np.arange(length), mix, offset)


# Token ids → [the vectors, then each layer's keys and its values]
Tower = Callable[[Tokens, Plan], list[Array]]


def fit_plan(tower: Tower, whole: Plan, random_texts: Callable[[int], Tokens]) -> Plan:
    """Fit on some random texts, and check on others. If no plan passes, give the whole one."""
    texts = random_texts(_TO_FIT + _TO_CHECK)
    means, covariances = _moments(tower, whole, texts[:_TO_FIT])
    order = _by_explained_variance(covariances)
    expected = unit(tower(texts[_TO_FIT:], whole)[0])
    centre = expected.mean(axis=0)
    for share in _SHARES:
        count = max(SHORT + 1, int(share * len(order)))
        kept, others = np.sort(order[:count]), np.sort(order[count:])
        with_kept = covariances[:, kept]
        mix = np.linalg.solve(with_kept[:, :, kept], with_kept[:, :, others]).mT.astype(np.float32)
        plan = Plan(kept, mix, means[:, others] - mix @ means[:, kept])
        found = unit(tower(texts[_TO_FIT:], plan)[0])
        cosines = (unit(found - centre) * unit(expected - centre)).sum(axis=1)
        if cosines.min() >= _LEAST_COSINE:
            return plan
    return whole


def _moments(tower: Tower, whole: Plan, texts: Tokens) -> tuple[Array, np.ndarray[Any, Any]]:
    """For each layer's keys and values: means (length, hidden) and covariances (length, length)."""
    # Measured from the first text's, so that float32 keeps the small differences.
    origin = np.concatenate(tower(texts[:1], whole)[1:])
    total, products = np.zeros_like(origin), np.zeros((*origin.shape[:2], origin.shape[1]))
    for text in texts[1:]:
        states = np.concatenate(tower(text[None], whole)[1:]) - origin
        total += states
        products += states @ states.mT
    covariances = products - total @ total.mT / len(texts)
    covariances /= np.trace(covariances, axis1=1, axis2=2)[:, None, None]
    return origin + total / np.float32(len(texts)), covariances + 1e-6 * np.eye(origin.shape[1])


def _by_explained_variance(covariances: np.ndarray[Any, Any]) -> Tokens:
    """The text's own positions and the last, then each that explains most of what is left."""
    length = covariances.shape[1]
    order, left = [*range(SHORT), length - 1], covariances.copy()
    for step in range(length):
        variances = np.diagonal(left, axis1=1, axis2=2) + 1e-12
        if step == len(order):
            gains = ((left**2).sum(axis=1) / variances).sum(axis=0)
            gains[order] = -1
            order.append(int(gains.argmax()))
        column = left[:, :, order[step], None]
        left = left - column @ column.mT / variances[:, order[step], None, None]
    return np.array(order)
