"""The retrieval stage."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from typing import Any, Protocol, Self

import numpy as np

from wordsight.bundle import Version
from wordsight.devices import choose_device
from wordsight.errors import Outcome
from wordsight.requests import Search
from wordsight.retrieval.catalogue import Catalogue, Selection
from wordsight.retrieval.gpu import on_gpu
from wordsight.retrieval.index import Index, Mask, Rows, picture_rows, query_rows
from wordsight.retrieval.prototypes import Prototypes
from wordsight.settings import Settings
from wordsight.stages.protocols import RetrievalStage
from wordsight.stages.values import Fields, Pairing, Probe
from wordsight.vectors.arrays import Array

Ranking = list[tuple[int, float]]  # picture and score, best first


class Searcher(Protocol):
    def search(self, queries: Array, k: int, allowed: Mask | None) -> tuple[Array, Rows]: ...


class Retriever(RetrievalStage):
    def __init__(self, version: Version, settings: Settings) -> None:
        self._space = version.space
        self._catalogue = Catalogue(version)
        device = choose_device(settings)
        index = Index(version.index_path)
        self._for_pictures: Searcher = on_gpu(index, device) if device.is_cuda else index
        self._for_words: Searcher = self._for_pictures
        if (prototypes := version.prototypes) is not None:
            self._for_words = Prototypes(prototypes, version.typical_pictures)

    def following(self, version: Version) -> Self:
        retriever = copy(self)
        retriever._catalogue = self._catalogue.following(version)
        return retriever

    def search(self, probes: Sequence[Probe]) -> list[Outcome[list[Fields]]]:
        alike: dict[tuple[bool, Search], list[int]] = defaultdict(list)
        for number, (_, predicted, options) in enumerate(probes):
            alike[predicted, options].append(number)
        vectors = [vector for vector, _, _ in probes]
        found: dict[int, list[Fields]] = {}
        for (predicted, options), numbers in alike.items():
            stacked = np.stack([vectors[number] for number in numbers])
            found.update(zip(numbers, self._matches(stacked, predicted, options), strict=True))
        return [found[number] for number in range(len(probes))]

    def fit(self, pairs: Sequence[Pairing]) -> list[Outcome[float]]:
        predicted, features = (np.stack(column) for column in zip(*pairs, strict=True))
        queries, rows = query_rows(predicted, self._space), picture_rows(features, self._space)
        return _rounded(np.einsum("ij,ij->i", queries, rows))

    def features(self, ids: Sequence[str]) -> list[Outcome[Array]]:
        return [self._catalogue.features(picture_id) for picture_id in ids]

    def thumbnails(self, ids: Sequence[str]) -> list[Outcome[bytes]]:
        return [self._catalogue.thumbnail(picture_id) for picture_id in ids]

    def _matches(self, vectors: Array, predicted: bool, options: Search) -> list[list[Fields]]:
        selection = self._catalogue.select(options.labels, options.path_prefix)
        if not selection.size:
            return [[] for _ in vectors]
        searcher = self._for_words if predicted else self._for_pictures
        queries = query_rows(vectors, self._space, predicted=predicted)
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
        """Fetches more than k. If that finds too few labels, searches again without those found."""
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
