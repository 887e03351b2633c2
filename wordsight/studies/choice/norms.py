"""A table of concreteness ratings, and the nouns in it that participants are likely to know."""

import math
from dataclasses import dataclass

import numpy as np

from wordsight.errors import InvalidInput
from wordsight.studies.choice.cells import read_records
from wordsight.tables import heading, numbers
from wordsight.vectors.words import word_key

NOUN = {"noun", "n", "nn"}


@dataclass(frozen=True)
class Norms:
    """The defaults fit Brysbaert, Warriner and Kuperman's table. A column named "" is not used."""

    path: str
    word_column: str = "Word"
    rating_column: str = "Conc.M"
    count_column: str = "SUBTLEX"
    pos_column: str = "Dom_Pos"
    min_count: float = 100
    max_count: float = 12_000

    def ratings(self) -> dict[str, float]:
        """The rating of every rated word, keyed by `word_key`."""
        words, cells = self._columns(self.word_column, self.rating_column)
        ratings = numbers(cells, self._title(self.rating_column), "ratings")
        rated = zip(map(word_key, words), ratings.tolist(), strict=True)
        return {word: rating for word, rating in rated if not math.isnan(rating)}

    def nouns(self) -> dict[str, float]:
        """The rated nouns whose count lies strictly between the two limits."""
        words, cells, counts, kinds = self._columns(
            self.word_column, self.rating_column, self.count_column, self.pos_column
        )
        ratings = numbers(cells, self._title(self.rating_column), "ratings")
        kept = ~np.isnan(ratings) & np.array([bool(word) for word in words], dtype=bool)
        if self.count_column:
            frequencies = numbers(counts, self._title(self.count_column), "counts")
            kept &= (self.min_count < frequencies) & (frequencies < self.max_count)
        if self.pos_column:
            kept &= np.array([heading(kind).rstrip(".") in NOUN for kind in kinds], dtype=bool)
        nouns = {word_key(words[row]): float(ratings[row]) for row in np.flatnonzero(kept)}
        if not nouns:
            raise InvalidInput(
                f"{self.path} has no rated noun with a count above {self.min_count:g} and below "
                f"{self.max_count:g}. See --min-count, --max-count and --pos-column."
            )
        return dict(sorted(nouns.items()))

    def _columns(self, *names: str) -> list[list[str]]:
        hint = (
            "Name the columns with --word-column, --rating-column, --count-column and "
            '--pos-column. Give "" for either of the last two to do without it.'
        )
        records = read_records(self.path, [name for name in names if name], hint)
        return [[record[name] for record in records] if name else [] for name in names]

    def _title(self, column: str) -> str:
        return f'The "{column}" column of {self.path}'
