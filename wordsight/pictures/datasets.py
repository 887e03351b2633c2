"""Pictures inside Parquet files, in the Hugging Face image layout."""

import json
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from wordsight.errors import UnreadablePicture
from wordsight.pictures.cursors import cursor_before
from wordsight.pictures.entries import Entry, limited
from wordsight.pictures.folders import Listed
from wordsight.pictures.listings import LABEL_COLUMNS, file_named
from wordsight.storage.addresses import parent
from wordsight.tables import as_text, heading
from wordsight.tables.parquet import open_parquet


class RowGroup(NamedTuple):
    address: str
    stamp: str
    column: str
    number: int


class _Rows:
    """A row group's pictures, a few in memory at a time."""

    def __init__(self, group: RowGroup) -> None:
        self._cells = self._read(group)
        self._row = 0

    @staticmethod
    def _read(group: RowGroup) -> Generator[Any]:
        with open_parquet(group.address) as file:
            for batch in file.iter_batches(16, [group.number], [group.column], use_threads=False):
                yield from batch.column(0)

    def at(self, row: int) -> Any:
        cell = next(islice(self._cells, row - self._row, None))
        self._row = row + 1
        return cell.as_py()

    def tell(self) -> int:
        return self._row

    def close(self) -> None:
        self._cells.close()


class Cell(NamedTuple):
    group: RowGroup
    row: int

    @property
    def remote(self) -> bool:
        return False

    def read(self, max_bytes: int) -> bytes:
        with cursor_before(self.group, self.row, partial(_Rows, self.group)) as rows:
            picture = rows.at(self.row) or {}
        if data := picture.get("bytes"):
            return limited(lambda: data, len(data), max_bytes)
        if picture.get("path"):
            return file_named(picture["path"], parent(self.group.address)).read(max_bytes)
        raise UnreadablePicture("The row holds no picture.")


def picture_column(schema: pa.Schema) -> str | None:
    """The column of {bytes, path} pairs: the one called "image", or else the first."""
    names = [f.name for f in schema if pa.types.is_struct(f.type) and "bytes" in f.type.names]
    return "image" if "image" in names else next(iter(names), None)


def list_datasets(shards: Iterable[Listed]) -> list[Entry]:
    """A picture keeps the path that it is stored under, unless it has none or shares it."""
    found = [each for shard in shards for each in _list_shard(shard)]
    uses = Counter(path for path, _ in found)
    for path, entry in found:
        if path and uses[path] == 1:
            entry.path = path
    return [entry for _, entry in found]


def _list_shard(shard: Listed) -> Iterator[tuple[str, Entry]]:
    with open_parquet(shard.file.address) as file:
        schema = file.schema_arrow
        column = picture_column(schema)
        if column is None:
            return
        plain = [field.name for field in schema if _is_plain(field.type)]
        headings = {heading(name): name for name in plain}
        names = {name: classes for name in plain if (classes := _class_names(schema, name))}
        label = next((headings[n] for n in LABEL_COLUMNS if n in headings), next(iter(names), ""))
        stored = [f"{column}.path"] if "path" in schema.field(column).type.names else []
        count = 0
        for number in range(file.num_row_groups):
            group = RowGroup(shard.file.address, shard.stamp, column, number)
            table = file.read_row_group(number, [*plain, *stored]).flatten()
            cells = {name: as_text(table[name].combine_chunks()) for name in table.column_names}
            for name, classes in names.items():
                cells[name] = [classes.get(cell, cell) for cell in cells[name]]
            for row in range(file.metadata.row_group(number).num_rows):
                extra = {name: texts[row] for name, texts in cells.items()}
                path, given = extra.pop(f"{column}.path", ""), extra.pop(label, None)
                place, stamp = Cell(group, row), f"{shard.stamp}-{count}"
                yield path, Entry(f"{shard.path}/{count}", place, stamp, given, extra)
                count += 1


def _is_plain(kind: pa.DataType) -> bool:
    return not pa.types.is_nested(kind) and "binary" not in str(kind)


def _class_names(schema: pa.Schema, column: str) -> dict[str, str]:
    """A ClassLabel column holds numbers, named in the file's metadata. −1 is no label."""
    with suppress(LookupError, TypeError, ValueError):
        names = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["names"]
        return {"-1": ""} | {str(number): str(name) for number, name in enumerate(names)}
    return {}
