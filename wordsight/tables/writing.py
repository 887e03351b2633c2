"""Writing a table, in the format that its file's name asks for. It appears whole or not at all."""

import csv
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from wordsight.errors import InvalidInput
from wordsight.storage.addresses import is_url, shown
from wordsight.storage.files import atomic
from wordsight.tables.table import as_text, as_values, cell_text
from wordsight.tables.workbooks import check_rows, write_workbook

Batches = Iterable[pa.RecordBatch]

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^\s*([-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?%?|-+)\s*$"
_ROW_GROUP_BYTES = 16 * 2**20


def check_writable(path: str | os.PathLike[str], rows: int = 0) -> Path:
    """Refuse a bad name, or too many rows for its format, now and not after the work."""
    if is_url(os.fspath(path)):
        raise InvalidInput(f"{shown(os.fspath(path))} is a URL. Write to a local file.")
    target = Path(path).expanduser()
    if target.suffix.lower() not in _WRITERS:
        raise InvalidInput(f"{target} must end in one of {', '.join(_WRITERS)}.")
    if target.is_dir():
        raise InvalidInput(f"{target} is a folder. Name a file.")
    if target.suffix.lower() == ".xlsx":
        check_rows(rows)
    return target


def write_batches(path: str | os.PathLike[str], schema: pa.Schema, batches: Batches) -> None:
    target = check_writable(path)
    with atomic(target) as partial_file:
        _WRITERS[target.suffix.lower()](partial_file, schema, batches)


def write_rows(path: str | os.PathLike[str], rows: Sequence[Mapping[str, Any]]) -> None:
    """Write a table that fits in memory. Its columns are the keys of its rows."""
    names = {name: None for row in rows for name in row}
    table = pa.table({name: [row.get(name) for row in rows] for name in names})
    write_batches(path, table.schema, table.to_batches())


def _write_separated(separator: str, path: Path, schema: pa.Schema, batches: Batches) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(_spreadsheet_cells(pa.array(schema.names, pa.string())))
        for batch in batches:
            writer.writerows(zip(*map(_spreadsheet_cells, batch.columns), strict=True))


def _spreadsheet_cells(column: pa.Array) -> list[str | None]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import pyarrow.compute as pc

    if pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64()):
        return column.cast(pa.string()).to_pylist()
    if not pa.types.is_string(column.type):
        column = pa.array(as_text(column), pa.string())
    formulas = pc.match_substring_regex(column, _FORMULA)
    if pc.any(formulas).as_py():
        formulas = pc.and_not(formulas, pc.match_substring_regex(column, _HARMLESS))
        column = pc.if_else(formulas, pc.binary_join_element_wise("'", column, ""), column)
    return column.to_pylist()


def _write_json_lines(path: Path, schema: pa.Schema, batches: Batches) -> None:
    names = schema.names
    dump = partial(orjson.dumps, default=cell_text, option=orjson.OPT_APPEND_NEWLINE)
    with path.open("wb") as file:
        for batch in batches:
            rows = zip(*map(as_values, batch.columns), strict=True)
            file.writelines(dump(dict(zip(names, row, strict=True))) for row in rows)


def _write_parquet(path: Path, schema: pa.Schema, batches: Batches) -> None:
    import pyarrow.parquet as pq

    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        group: list[pa.RecordBatch] = []
        size = 0
        for batch in batches:
            group.append(batch)
            size += batch.nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group, schema))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group, schema))


_WRITERS: dict[str, Callable[[Path, pa.Schema, Batches], None]] = {
    ".csv": partial(_write_separated, ","),
    ".tsv": partial(_write_separated, "\t"),
    ".xlsx": write_workbook,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
