"""Choosing words so that concreteness and visual neighbours vary independently.

Each function takes one value for each candidate word, and returns rows of those candidates.
"""

from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from wordsight.studies.choice.regression import Numbers

Rows: TypeAlias = NDArray[np.intp]

CONDITIONS = ("abstract/far", "abstract/near", "concrete/far", "concrete/near", "concrete/maximum")
# The paper found words for 371 of the 400 places in its grid.
FILL = 371 / 400
TRIMS = np.arange(0, 0.26, 0.01)


@dataclass(frozen=True)
class Selection:
    cells: dict[str, Rows]
    shortfalls: list[tuple[str, int, str]]  # cell, words found, why there are no more
    edges: tuple[Numbers, Numbers] | None = None  # of the bins of concreteness and of similarity

    @property
    def rows(self) -> Rows:
        return np.concatenate(list(self.cells.values()))


def factorial(
    concrete: NDArray[np.bool_], neighbours: Numbers, size: int, rng: np.random.Generator
) -> Selection:
    """Experiments 1 and 2. `neighbours` counts experienced words among a word's 50 nearest."""
    shuffled = rng.permutation(len(concrete))
    most_first = shuffled[np.argsort(-neighbours[shuffled], kind="stable")]

    def pool(is_concrete: bool, has_neighbours: bool) -> Rows:
        fits = (concrete == is_concrete) & ((neighbours > 0) == has_neighbours)
        return most_first[fits[most_first]]

    abstract_near = pool(False, True)[:size]
    maximum, spare = np.split(pool(True, True), [size])
    spare = rng.permutation(spare)
    gaps = neighbours[abstract_near, None] - neighbours[spare]
    matched = spare[linear_sum_assignment(gaps**2)[1]]
    chosen = (pool(False, False)[:size], abstract_near, pool(True, False)[:size], matched, maximum)
    reasons = (
        "every other abstract word has a visual neighbour",
        "no other abstract word has a visual neighbour",
        "every other concrete word has a visual neighbour",
        "each is matched to an abstract/near word, and there are no more of those"
        if len(matched) == len(abstract_near)
        else "every other concrete word with a visual neighbour is in concrete/maximum",
        "no other concrete word has a visual neighbour",
    )
    cells = dict(zip(CONDITIONS, chosen, strict=True))
    shortfalls = [
        (name, len(cells[name]), reason)
        for name, reason in zip(CONDITIONS, reasons, strict=True)
        if len(cells[name]) < size
    ]
    return Selection(cells, shortfalls)


def binned(
    concreteness: Numbers, similarity: Numbers, bins: int, size: int, rng: np.random.Generator
) -> Selection:
    """Experiment 3: up to `size` random words from each cell of a grid of equal steps."""
    edges = _grid(concreteness, similarity, bins, size)
    placed = _cells(concreteness, similarity, edges)
    cells, shortfalls = {}, []
    for cell, (row, column) in enumerate(product(range(bins), repeat=2)):
        name = f"c{row + 1}/s{column + 1}"
        cells[name] = rng.permutation(np.flatnonzero(placed == cell))[:size]
        if len(cells[name]) < size:
            reason = (
                f"no other word has concreteness {edges[0][row]:.2f} to {edges[0][row + 1]:.2f} "
                f"and mean similarity {edges[1][column]:.4f} to {edges[1][column + 1]:.4f}"
            )
            shortfalls.append((name, len(cells[name]), reason))
    return Selection(cells, shortfalls, edges)


def deal(count: int, lists: int, rng: np.random.Generator) -> Rows:
    """Assign `count` words to lists numbered from 1. List sizes differ by one at most."""
    return rng.permutation(count) % lists + 1


def _grid(first: Numbers, second: Numbers, bins: int, size: int) -> tuple[Numbers, Numbers]:
    """Choose bin edges: of the grids as full as the paper's, the one that covers most words.

    If none is that full, choose the fullest. Each range is trimmed, because two correlated
    measures leave opposite corners of an untrimmed grid empty.
    """

    def merit(edges: tuple[Numbers, Numbers]) -> tuple[float, int]:
        placed = _cells(first, second, edges)
        counts = np.bincount(placed[placed >= 0], minlength=bins**2)
        return min(np.minimum(counts, size).mean() / size, FILL), counts.sum()

    def ranges(values: Numbers) -> list[Numbers]:
        lows, highs = np.quantile(values, [TRIMS, 1 - TRIMS])
        return list(np.linspace(lows, highs, bins + 1, axis=1))

    return max(product(ranges(first), ranges(second)), key=merit)


def _cells(first: Numbers, second: Numbers, edges: tuple[Numbers, Numbers]) -> Rows:
    """Each word's cell, counted along rows; −1 outside the grid."""
    row, column = np.digitize(first, edges[0][1:-1]), np.digitize(second, edges[1][1:-1])
    inside = (edges[0][0] <= first) & (first <= edges[0][-1])
    inside &= (edges[1][0] <= second) & (second <= edges[1][-1])
    return np.where(inside, row * (len(edges[1]) - 1) + column, -1)
