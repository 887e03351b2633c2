"""The retrieval stage."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from wordsight.bundle import Version
from wordsight.bundle.pins import Pin, pins_by_text
from wordsight.devices import choose_device
from wordsight.errors import InvalidInput, Outcome, WordsightError
from wordsight.requests import Search
from wordsight.retrieval.assignment import best_assignment
from wordsight.retrieval.catalogue import Catalogue
from wordsight.retrieval.confidence import Calibration
from wordsight.retrieval.gpu import on_gpu
from wordsight.retrieval.index import Index, picture_rows, query_rows
from wordsight.retrieval.prototypes import Prototypes
from wordsight.retrieval.ranking import Hit, Ranking, Searcher, rank, rank_one_per_label, rounded
from wordsight.settings import Settings
from wordsight.stages.protocols import RetrievalStage
from wordsight.stages.values import Fields, Pairing, Probe
from wordsight.vectors.arrays import Array
from wordsight.vectors.words import word_key


class Kind(NamedTuple):
    """All of a probe but its vector. Probes of one kind are searched together."""

    predicted: bool
    search: Search
    pins: tuple[Pin, ...]
    own_label: str | None  # if given, only pins and pictures with this label may answer


class Found(NamedTuple):
    pinned: Hit | None
    ranking: Ranking  # without the pinned picture
    copies: dict[int, int]


class Retriever(RetrievalStage):
    def __init__(self, version: Version, settings: Settings) -> None:
        self._space = version.space
        self._catalogue, self._pins = Catalogue(version), pins_by_text(version.removed)
        self._calibration = Calibration(version) if version.calibration else None
        device = choose_device(settings)
        index = Index(version.index_path)
        self._for_pictures: Searcher = on_gpu(index, device) if device.is_cuda else index
        self._for_words: Searcher = self._for_pictures
        if (prototypes := version.prototypes) is not None:
            self._for_words = Prototypes(prototypes, version.typical_pictures)

    def following(self, version: Version) -> Self:
        retriever = copy(self)
        retriever._catalogue = self._catalogue.following(version)
        retriever._pins = pins_by_text(version.removed)
        return retriever

    def search(self, probes: Sequence[Probe]) -> list[Outcome[list[Fields]]]:
        return [
            found if isinstance(found, WordsightError) else self._described(found, probe[2].k)
            for found, probe in zip(self._find(probes), probes, strict=True)
        ]

    def assign(self, lists: Sequence[Sequence[Probe]]) -> list[Outcome[list[list[Fields]]]]:
        return [self._assigned(probes) for probes in lists]

    def fit(self, pairs: Sequence[Pairing]) -> list[Outcome[float]]:
        predicted, features = (np.stack(column) for column in zip(*pairs, strict=True))
        queries, rows = query_rows(predicted, self._space), picture_rows(features, self._space)
        return rounded(np.einsum("ij,ij->i", queries, rows))

    def features(self, ids: Sequence[str]) -> list[Outcome[Array]]:
        return [self._catalogue.features(picture_id) for picture_id in ids]

    def thumbnails(self, ids: Sequence[str]) -> list[Outcome[bytes]]:
        return [self._catalogue.thumbnail(picture_id) for picture_id in ids]

    def _assigned(self, probes: Sequence[Probe]) -> Outcome[list[list[Fields]]]:
        """Pins come first, then the best assignment of first pictures, of second ones and so on."""
        chosen: list[Ranking] = [[] for _ in probes]
        taken: set[int] = set()
        for place in range(probes[0].search.k):
            found = []
            for each in self._find(probes, len(probes), taken):
                if isinstance(each, WordsightError):
                    return each
                found.append(each)
            for hits, each in zip(chosen, found, strict=True):
                if each.pinned and each.pinned.row not in taken:
                    hits.append(each.pinned)
                    taken.add(each.pinned.row)
            rankings = [
                [hit for hit in each.ranking if hit.row not in taken] if len(hits) == place else []
                for hits, each in zip(chosen, found, strict=True)
            ]
            places = best_assignment([[hit[:2] for hit in ranking] for ranking in rankings])
            for hits, ranking, at in zip(chosen, rankings, places, strict=True):
                if at is not None:
                    hits.append(ranking[at])
                    taken.add(ranking[at].row)
            if all(len(hits) <= place for hits in chosen):
                break
        return [
            self._described(Found(None, hits, each.copies), len(hits))
            for hits, each in zip(chosen, found, strict=True)
        ]

    def _find(
        self, probes: Sequence[Probe], depth: int | None = None, taken: Iterable[int] = ()
    ) -> list[Outcome[Found]]:
        """Each probe's best `depth` pictures, or by default k, of those that are not taken."""
        of_kind: dict[Kind, list[int]] = defaultdict(list)
        for number, probe in enumerate(Probe(*probe) for probe in probes):
            pins = self._pins.get(word_key(probe.text), ()) if self._pins and probe.text else ()
            own = (probe.text or "") if probe.own_only else None
            of_kind[Kind(probe.predicted, probe.search, pins, own)].append(number)
        found: dict[int, Outcome[Found]] = {}
        for kind, numbers in of_kind.items():
            vectors = np.stack([probes[number][0] for number in numbers])
            texts = [Probe(*probes[number]).text for number in numbers]
            try:
                answers = self._find_kind(vectors, texts, kind, depth or kind.search.k, list(taken))
                found.update(zip(numbers, answers, strict=True))
            except InvalidInput as error:
                found.update(dict.fromkeys(numbers, error))
        return [found[number] for number in range(len(probes))]

    def _find_kind(
        self, vectors: Array, texts: list[str | None], kind: Kind, k: int, taken: list[int]
    ) -> list[Found]:
        catalogue, options = self._catalogue, kind.search
        selection = catalogue.select(options.labels, options.path_prefix)
        queries = query_rows(vectors, self._space, predicted=kind.predicted)
        rows = {pin: catalogue.row(pin.id, selection) for pin in kind.pins}
        pinned = next((r for pin, r in rows.items() if pin.kind == "pin" and r is not None), None)
        others = catalogue.without(
            selection, [*taken, *(r for r in rows.values() if r is not None)]
        )
        if kind.own_label is not None:
            others = catalogue.labelled(others, kind.own_label, options.path_prefix)
        searcher = self._for_words if kind.predicted else self._for_pictures
        if options.one_per_label:
            labels = catalogue.label_numbers(others)
            if pinned is not None:
                others = others.within(labels != labels[pinned])
            rankings = rank_one_per_label(searcher, queries, k, others, labels)
        else:
            rankings = rank(searcher, queries, k, others)
        if kind.predicted and self._calibration:
            rankings = self._calibration(queries, texts, rankings)
        elif options.min_confidence is not None:
            raise InvalidInput("This bundle gives no confidence yet. Build it again to add that.")
        if (least := options.min_score) is not None:
            rankings = [[hit for hit in hits if hit.score >= least] for hits in rankings]
        if (sure := options.min_confidence) is not None:
            rankings = [[hit for hit in hits if (hit.confidence or 0) >= sure] for hits in rankings]
        pins = [None] * len(queries) if pinned is None else self._pinned(queries, pinned)
        return [Found(pin, hits, others.copies) for pin, hits in zip(pins, rankings, strict=True)]

    def _pinned(self, queries: Array, row: int) -> Sequence[Hit | None]:
        """The picture as a certain match for each query, with the score that it would get."""
        picture = picture_rows(self._catalogue.features_at(row)[None], self._space)[0]
        return [Hit(row, score, 1.0) for score in rounded(queries @ picture)]

    def _described(self, found: Found, k: int) -> list[Fields]:
        describe, copies = self._catalogue.describe, found.copies
        hits = [found.pinned, *found.ranking][:k] if found.pinned else found.ranking
        return [
            {**describe(copies.get(row, row)), "score": score, "confidence": confidence}
            for row, score, confidence in hits
        ]
