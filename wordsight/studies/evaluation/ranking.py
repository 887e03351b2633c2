"""Where a fitted recipe ranks each word's own pictures, by the scores that retrieval gives."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wordsight.bundle.collection import Collection
from wordsight.mapping.recipes import Fitted
from wordsight.retrieval.index import Rows, picture_rows, query_rows
from wordsight.retrieval.prototypes import Prototypes, by_typicality
from wordsight.studies.evaluation.truth import Question
from wordsight.vectors.arrays import Array

SHOWN = 3


class Answer(NamedTuple):
    # The rank among labels, each represented by its best picture, so that recipes that answer with
    # one picture a label can be compared with the rest. An unlabelled picture counts as a label.
    rank: float
    beats_random: float  # the share of (own, other) pairs of pictures that the own one wins
    best: list[int]  # the first few pictures


class Ranker:
    def __init__(self, fitted: Fitted, gallery: Collection, questions: Sequence[Question]) -> None:
        self._space, features = fitted.space, gallery.features
        blocks = (features[start : start + 8192] for start in range(0, len(features), 8192))
        self._rows = np.concatenate([picture_rows(block, fitted.space) for block in blocks])
        self._groups = np.arange(len(features))
        for number, question in enumerate(questions):
            self._groups[question.pictures] = -1 - number
        self._prototypes = None
        if fitted.prototypes:
            (concepts, vectors), members = fitted.prototypes, gallery.members()
            typical = by_typicality(features, [members[c] for c in concepts], vectors, fitted.space)
            self._prototypes = Prototypes(vectors, typical)

    def answers(self, questions: Sequence[Question], predicted: Array) -> Iterator[Answer]:
        for start in range(0, len(questions), 64):
            queries = query_rows(predicted[start : start + 64], self._space)
            scores = fits = queries @ self._rows.T
            pictures = np.broadcast_to(np.arange(len(self._rows)), fits.shape)
            if self._prototypes:
                scores, pictures = self._prototypes.search(queries, len(self._rows), None)
            yield from map(self._answer, questions[start : start + 64], fits, scores, pictures)

    def _answer(self, question: Question, fits: Array, scores: Array, pictures: Rows) -> Answer:
        """`fits` scores every picture. `scores` is for `pictures`, those that can be answers."""
        groups = self._groups[pictures]
        right = np.isin(pictures, question.pictures)
        rank = np.inf
        if right.any():
            # A tie counts against the word.
            rank = 1 + len(np.unique(groups[~right & (scores >= scores[right].max())]))
        own, others = np.sort(fits[question.pictures]), np.delete(fits, question.pictures)
        lost = np.searchsorted(own, others, "left") + np.searchsorted(own, others, "right")
        top = np.argpartition(-scores, min(SHOWN, len(scores) - 1))[:SHOWN]
        best = pictures[top[np.argsort(-scores[top])]]
        return Answer(rank, 1 - float(lost.mean()) / (2 * len(own)), best.tolist())
