"""The predictors that a study's design calls for, from the columns of its items."""

from collections.abc import Sequence

import numpy as np

from wordsight.errors import InvalidInput
from wordsight.studies.choice.cells import Record
from wordsight.studies.choice.folder import Design
from wordsight.studies.choice.regression import Numbers
from wordsight.studies.choice.selection import CONDITIONS
from wordsight.studies.choice.terms import Term, categorical, continuous, interaction
from wordsight.tables import numbers

FACTORS = {"kind": ("abstract", "concrete"), "neighbours": ("far", "near", "maximum")}
HALVES = {
    "concreteness": ("less concrete", "more concrete"),
    "mean_similarity": ("farther", "nearer"),
}


class Predictors:
    def __init__(self, items: Sequence[Record], design: Design, covariates: Sequence[str]) -> None:
        self._items = items
        measured = {name: self._column(name) for name in HALVES}
        self.measures = {name: values for name, values in measured.items() if _usable(values)}
        self.factors: dict[str, list[str]] = {}
        if design == "factorial":
            self.factors = self._factors()
            main = [categorical(name, self.factors[name], FACTORS[name]) for name in FACTORS]
        else:
            main = [continuous(name, values) for name, values in self.measures.items()]
        self.terms: list[Term] = [term for term in main if term.columns]
        used = {term.name for term in self.terms}
        self.unused = [name for name in self.factors or HALVES if name not in used]
        if len(self.terms) == 2:
            self.terms.append(interaction(*self.terms))
        for name in dict.fromkeys(each.casefold() for each in covariates):
            if name not in used:
                self.terms.append(self._covariate(name))

    def conditions(self) -> dict[str, list[int]]:
        """The item rows in each condition. A design with no factors is split at the medians."""
        if self.factors:
            ranks = [
                [FACTORS[name].index(x) for x in cells] for name, cells in self.factors.items()
            ]
            levels: list[Sequence[str]] = list(FACTORS.values())
        else:
            ranks = [(each > np.median(each)).tolist() for each in self.measures.values()]
            levels = [HALVES[name] for name in self.measures]
        cells: dict[tuple[int, ...], list[int]] = {}
        for row in range(len(self._items)):
            cells.setdefault(tuple(rank[row] for rank in ranks), []).append(row)
        return {
            "/".join(names[at] for names, at in zip(levels, cell, strict=True)) or "all": rows
            for cell, rows in sorted(cells.items())
        }

    def _column(self, name: str) -> Numbers:
        cells = [item.get(name, "") for item in self._items]
        return numbers(
            cells, f'The "{name}" column of items.csv', "ratings" if name in HALVES else None
        )

    def _factors(self) -> dict[str, list[str]]:
        cells = []
        for item in self._items:
            condition = item.get("condition", "").casefold()
            if condition not in CONDITIONS:
                raise InvalidInput(
                    f"In items.csv, the condition of {item['word']!r} must be one of "
                    f"{', '.join(CONDITIONS)}."
                )
            cells.append(condition.split("/"))
        return {name: [cell[place] for cell in cells] for place, name in enumerate(FACTORS)}

    def _covariate(self, name: str) -> Term:
        if name not in self._items[0]:
            found = ", ".join(self._items[0])
            raise InvalidInput(f'items.csv has no "{name}" column (found: {found}).')
        values = self._column(name)
        if not _usable(values):
            raise InvalidInput(
                f'The covariate "{name}" needs a number for every word, and they must differ.'
            )
        return continuous(name, values)


def _usable(values: Numbers) -> bool:
    return bool(np.ptp(values) > 0)  # false with a NaN, too
