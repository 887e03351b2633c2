"""Where a fitted recipe ranks each word's own pictures, by exact search."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wordsight.build.collection import Collection
from wordsight.build.recipes import Fitted
from wordsight.retrieval.prototypes import by_typicality
from wordsight.studies.evaluation.truth import Question
from wordsight.vectors.arrays import Array

SHOWN = 3


class Answer(NamedTuple):
    # Among labels, each placed by its best picture, so that a recipe that answers with one
    # picture a label compares with the others. A picture without a label stands alone.
    rank: float
    beats_random: float  # the share of (own, other) pairs of pictures that the own one wins
    best: list[int]  # the first few pictures


class Ranker:
    def __init__(self, fitted: Fitted, gallery: Collection, questions: Sequence[Question]) -> None:
        space, features = fitted.space, gallery.features
        self._map = fitted.map
        self._pictures = np.empty((len(features), space.width), dtype=np.float32)
        for start in range(0, len(features), 8192):
            self._pictures[start : start + 8192] = space.place(features[start : start + 8192])
        self._penalty = space.penalty(self._pictures)
        self._groups = np.arange(len(features))
        for number, question in enumerate(questions):
            self._groups[question.pictures] = -1 - number
        self._prototypes = None
        self._candidates = np.arange(len(features))
        if fitted.prototypes:
            concepts, self._prototypes = fitted.prototypes
            members = gallery.members()
            groups = [members[concept] for concept in concepts]
            prototype, picture = by_typicality(features, groups, self._prototypes, space)
            self._candidates = picture[np.unique(prototype, return_index=True)[1]]

    def answers(self, questions: Sequence[Question], language: Array) -> Iterator[Answer]:
        for start in range(0, len(questions), 64):
            predicted = self._map(language[start : start + 64])
            fits = predicted @ self._pictures.T - self._penalty
            scores = fits if self._prototypes is None else predicted @ self._prototypes.T
            yield from map(self._answer, questions[start : start + 64], fits, scores)

    def _answer(self, question: Question, fits: Array, scores: Array) -> Answer:
        groups = self._groups[self._candidates]
        right = np.isin(self._candidates, question.pictures)
        rank = np.inf
        if right.any():
            # A tie counts against the word.
            rank = 1 + len(np.unique(groups[~right & (scores >= scores[right].max())]))
        own, others = np.sort(fits[question.pictures]), np.delete(fits, question.pictures)
        lost = np.searchsorted(own, others, "left") + np.searchsorted(own, others, "right")
        top = np.argpartition(-scores, min(SHOWN, len(scores) - 1))[:SHOWN]
        best = self._candidates[top[np.argsort(-scores[top])]]
        return Answer(rank, 1 - float(lost.mean()) / (2 * len(own)), best.tolist())
