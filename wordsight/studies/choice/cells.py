"""Reading the study's tables, which researchers edit in spreadsheets."""

import re
from collections.abc import Sequence
from pathlib import Path

from wordsight.tables import read_table

Record = dict[str, str]

# The apostrophe that the table writer puts before a cell that would run as a formula.
_DEFUSED = re.compile(r"^'(?=[=+\-@])")


def read_records(path: Path | str, required: Sequence[str], hint: str = "") -> list[Record]:
    """Rows as dicts. Required columns are keyed as spelt in `required`, others in lower case."""
    table = read_table(path, expect=required)
    spelt = {table.index(name, hint=hint): name for name in required}
    names = [spelt.get(place, name.casefold()) for place, name in enumerate(table.columns)]
    return [
        {name: _DEFUSED.sub("", cell.strip()) for name, cell in zip(names, row, strict=True)}
        for row in table
    ]
