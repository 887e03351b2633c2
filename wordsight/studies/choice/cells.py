"""Reading the study's tables, which researchers edit in spreadsheets."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wordsight.errors import InvalidInput
from wordsight.studies.choice.regression import Numbers
from wordsight.tables import read_table

Record = dict[str, str]

_DEFUSED = re.compile(r"^'(?=[=+\-@])")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-"}
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


def read_records(path: Path | str, required: Sequence[str], hint: str = "") -> list[Record]:
    """Every column: the required ones under these spellings, the others in lower case."""
    table = read_table(path, expect=required)
    spelt = {table.index(name, hint=hint): name for name in required}
    names = [spelt.get(place, name.casefold()) for place, name in enumerate(table.columns)]
    return [
        {name: _DEFUSED.sub("", cell.strip()) for name, cell in zip(names, row, strict=True)}
        for row in table
    ]


def numbers(cells: Sequence[str], column: str) -> Numbers:
    """NaN where a cell is empty. A comma is the decimal mark if it cannot be marking thousands."""
    decimal_comma = any("," in cell and not _THOUSANDS.fullmatch(cell) for cell in cells)
    marks = str.maketrans(",", ".") if decimal_comma else str.maketrans("", "", ",")

    def number(cell: str) -> float:
        if cell.casefold() in _MISSING:
            return math.nan
        try:
            value = float("".join(cell.translate(marks).split()))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InvalidInput(f"{column} holds {cell[:40]!r}, which is not a number.")
        return value

    return np.array([number(cell) for cell in cells])
