"""Opening a table by its path or URL."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from wordsight.errors import InvalidInput
from wordsight.storage.addresses import file_name, is_url, open_file, reaching, shown
from wordsight.tables.parquet import ParquetTable
from wordsight.tables.table import Table
from wordsight.tables.text import JsonLines, separated_table
from wordsight.tables.workbooks import workbook_table

_SEPARATED = (".csv", ".tsv", ".tab")
_JSON = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*_SEPARATED, *_JSON, ".txt", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods")


def read_table(path: str | os.PathLike[str], *, expect: Collection[str] = ()) -> Table:
    """Open CSV, TSV, JSON Lines, Parquet, a workbook, or a word list (as the column "word").

    `expect` names columns that the table may have, by which its header and separator are found.
    """
    address = os.fspath(path)
    suffix = PurePosixPath(file_name(address)).suffix.lower()
    if not is_url(address) and (Path(address).is_fifo() or Path(address).is_char_device()):
        raise InvalidInput(f"{shown(address)} is a pipe or a device. Save the table as a file.")
    with reaching(address), open_file(address, block_size=2**12) as file:
        start = file.read(4)
    if start == b"PAR1" or suffix == ".parquet":
        return ParquetTable(address)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return workbook_table(address, expect)
    if suffix in _JSON or b'{"' in start:
        return JsonLines(address)
    return separated_table(address, expect, may_be_list=suffix not in _SEPARATED)


def read_words(path: str | os.PathLike[str]) -> list[str]:
    """The lines of a word list, or the "word" column of a table."""
    table = read_table(path, expect=["word", "words"])
    place = table.index("word", "words", hint="Add that header, or save a word a line as .txt.")
    return [word for row in table if (word := row[place].strip())]
