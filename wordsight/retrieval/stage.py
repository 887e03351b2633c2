"""The retrieval stage."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from wordsight.bundle import Version
from wordsight.devices import choose_device
from wordsight.errors import Outcome
from wordsight.requests import Search
from wordsight.retrieval.catalogue import Catalogue, Selection
from wordsight.retrieval.gpu import on_gpu
from wordsight.retrieval.index import Index, Mask, Rows, extended
from wordsight.retrieval.prototypes import Prototypes
from wordsight.settings import Settings
from wordsight.vectors.arrays import Array, unit

Ranking = list[tuple[int, float]]  # picture and score, best first


class Searcher(Protocol):
    def search(self, queries: Array, k: int, allowed: Mask | None) -> tuple[Array, Rows]: ...


class Retriever:
    def __init__(self, version: Version, settings: Settings) -> None:
        self._space = version.space
        self._catalogue = Catalogue(version)
        device = choose_device(settings)
        index = Index(version.path("retrieval/index"))
        self._for_pictures: Searcher = on_gpu(index, device) if device.is_cuda else index
        self._for_words: Searcher = self._for_pictures
        if version.manifest.recipe == "prototype":
            self._for_words = Prototypes(version)

    def search(
        self, probes: Sequence[tuple[Array, bool, Search]]
    ) -> list[Outcome[list[dict[str, Any]]]]:
        alike: dict[tuple[bool, Search], list[int]] = defaultdict(list)
        for number, (_, predicted, options) in enumerate(probes):
            alike[predicted, options].append(number)
        found: dict[int, list[dict[str, Any]]] = {}
        for (predicted, options), numbers in alike.items():
            vectors = np.stack([probes[number][0] for number in numbers])
            found.update(zip(numbers, self._matches(vectors, predicted, options), strict=True))
        return [found[number] for number in range(len(probes))]

    def fit(self, pairs: Sequence[tuple[Array, Array]]) -> list[Outcome[float]]:
        predicted, features = (np.stack(column) for column in zip(*pairs, strict=True))
        placed = self._space.place(features)
        return _rounded(np.einsum("ij,ij->i", predicted, placed) - self._space.penalty(placed))

    def features(self, ids: Sequence[str]) -> list[Outcome[Array]]:
        return [self._catalogue.features(picture_id) for picture_id in ids]

    def thumbnails(self, ids: Sequence[str]) -> list[Outcome[bytes]]:
        return [self._catalogue.thumbnail(picture_id) for picture_id in ids]

    def _matches(
        self, vectors: Array, predicted: bool, options: Search
    ) -> list[list[dict[str, Any]]]:
        selection = self._catalogue.select(options.labels, options.path_prefix)
        if not selection.size:
            return [[] for _ in vectors]
        searcher = self._for_words if predicted else self._for_pictures
        placed = unit(vectors) if predicted else self._space.place(vectors)
        queries = extended(placed, np.full(len(placed), predicted, dtype=np.float32))
        if options.one_per_label:
            rankings = self._one_per_label(searcher, queries, options.k, selection)
        else:
            rankings = _rank(searcher, queries, min(options.k, selection.size), selection.allowed)
        floor = -np.inf if options.min_score is None else options.min_score
        describe, copies = self._catalogue.describe, selection.copies
        return [
            [
                {**describe(copies.get(row, row)), "score": score}
                for row, score in ranking
                if score >= floor
            ]
            for ranking in rankings
        ]

    def _one_per_label(
        self, searcher: Searcher, queries: Array, k: int, selection: Selection
    ) -> list[Ranking]:
        """Where an over-fetched list has too few labels, search on without the ones found."""
        labels = self._catalogue.label_numbers(selection)
        fetch = 4 * k + 32
        first = _rank(searcher, queries, min(fetch, selection.size), selection.allowed)
        rankings = []
        for query, ranking in zip(queries, first, strict=True):
            best: dict[int, tuple[int, float]] = {}
            while ranking:
                for row, score in ranking:
                    best.setdefault(int(labels[row]), (row, score))
                if len(best) >= k or len(ranking) < fetch:
                    break
                allowed = ~np.isin(labels, list(best))
                if selection.allowed is not None:
                    allowed &= selection.allowed
                left = min(fetch, int(np.count_nonzero(allowed)))
                ranking = _rank(searcher, query[None], left, allowed)[0] if left else []
            rankings.append(sorted(best.values(), key=lambda found: -found[1])[:k])
        return rankings


def _rank(searcher: Searcher, queries: Array, k: int, allowed: Mask | None) -> list[Ranking]:
    scores, rows = searcher.search(queries, k, allowed)
    return [
        list(zip(*line, strict=True)) for line in zip(rows.tolist(), _rounded(scores), strict=True)
    ]


def _rounded(scores: Array) -> Any:
    return scores.astype(np.float64).round(6).tolist()
