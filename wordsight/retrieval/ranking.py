"""Ranking the pictures that a query may return."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from wordsight.retrieval.catalogue import Selection
from wordsight.retrieval.index import Mask, Rows
from wordsight.vectors.arrays import Array


class Hit(NamedTuple):
    row: int
    score: float
    confidence: float | None = None


Ranking = list[Hit]  # best first


class Searcher(Protocol):
    def search(self, queries: Array, k: int, allowed: Mask | None) -> tuple[Array, Rows]: ...


def rank(searcher: Searcher, queries: Array, k: int, selection: Selection) -> list[Ranking]:
    if not (k := min(k, selection.size)):
        return [[] for _ in queries]
    scores, rows = searcher.search(queries, k, selection.allowed)
    return [list(map(Hit, *line)) for line in zip(rows.tolist(), rounded(scores), strict=True)]


def rank_one_per_label(
    searcher: Searcher, queries: Array, k: int, selection: Selection, labels: Rows
) -> list[Ranking]:
    """Fetches more than k. If that finds too few labels, searches again without those found."""
    fetch, rankings = 4 * k + 32, []
    for query, ranking in zip(queries, rank(searcher, queries, fetch, selection), strict=True):
        best: dict[int, Hit] = {}
        while ranking:
            for hit in ranking:
                best.setdefault(int(labels[hit.row]), hit)
            if len(best) >= k or len(ranking) < fetch:
                break
            others = selection.within(~np.isin(labels, list(best)))
            (ranking,) = rank(searcher, query[None], fetch, others)
        rankings.append(sorted(best.values(), key=lambda hit: -hit.score)[:k])
    return rankings


def rounded(scores: Array) -> list[Any]:
    return scores.astype(np.float64).round(6).tolist()
