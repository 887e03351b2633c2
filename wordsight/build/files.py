"""The gallery's list of files, and the parts that hold their pictures."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import pyarrow as pa

from wordsight import wordnet
from wordsight.bundle import Draft
from wordsight.bundle.parts import part_schema
from wordsight.pictures.sources import Entry
from wordsight.storage.files import read_arrow

PICTURES_IN_PART = 2048

_SCHEMA = pa.schema(
    dict.fromkeys(("id", "path", "label", "concept", "extra", "source", "stamp"), pa.large_string())
    | {"added": pa.bool_(), "part": pa.int32(), "row": pa.int32()}
)


class File(NamedTuple):
    """A picture at one path of one source. It is stored as a row for each label."""

    id: str
    path: str
    labels: tuple[str, ...] = ()  # as they were given, such as WordNet ids
    extra: str | None = None  # the other columns, as JSON
    source: str = ""  # a hash of the source's address
    stamp: str = ""
    added: bool = False  # by `add`, so it stays when the source that `build` mirrors lacks it

    @classmethod
    def of(cls, entry: Entry, picture_id: str, source: str, added: bool) -> Self:
        extra = json.dumps(entry.extra) if entry.extra else None
        return cls(picture_id, entry.path, entry.labels, extra, source, entry.stamp, added)


def read_files(draft: Draft) -> list[File]:
    """Each picture's first file, in the index's order, and then the other files."""
    table = draft.listed_files
    names = ("id", "path", "concept", "extra", "source", "stamp", "added") if len(table) else ()
    files: dict[tuple[str, str, str], File] = {}
    for each, path, label, extra, source, *rest in zip(
        *(table[name].to_pylist() for name in names), strict=True
    ):
        earlier = files.get((each, path, source))
        labels = (*(earlier.labels if earlier else ()), *([label] if label else ()))
        files[each, path, source] = File(each, path, labels, extra, source, *rest)
    return list(files.values())


def stored_places(draft: Draft) -> dict[str, tuple[int, int]]:
    """The part and row of each picture whose features and thumbnail the draft has."""
    table, parts = draft.listed_files, set(draft.part_numbers)
    columns = (table[name].to_pylist() for name in ("id", "part", "row") if len(table))
    return {each: (part, row) for each, part, row in zip(*columns, strict=True) if part in parts}


def write_files(draft: Draft, files: list[File], order: list[str], fresh: list[Path]) -> None:
    """Store the files, their pictures in the given order, and the new pictures' parts."""
    places = _write_parts(draft, set(order), fresh)
    rows = [
        (f.id, f.path, label and wordnet.shown_name(label), label, *f[3:], *places[f.id])
        for f in files
        for label in f.labels or [None]
    ]
    firsts: dict[object, tuple[object, ...]] = {}
    copies = [row for row in rows if firsts.setdefault(row[0], row) is not row]
    draft.pictures, draft.copies = _table([firsts[each] for each in order]), _table(copies)
    labels = {label for file in files for label in file.labels}
    draft.fields |= {"pictures": len(order), "labels": len(labels)}


def _table(rows: Sequence[tuple[object, ...]]) -> pa.Table:
    columns = list(zip(*rows, strict=True)) or [()] * len(_SCHEMA)
    return pa.table(list(map(list, columns)), schema=_SCHEMA)


def _write_parts(draft: Draft, ids: set[str], fresh: list[Path]) -> dict[str, tuple[int, int]]:
    """Where each picture lies. A part that lost a picture is rewritten; the others are shared."""
    places = stored_places(draft)
    outdated = {part for each, (part, _) in places.items() if each not in ids}
    places = {each: place for each, place in places.items() if place[0] not in outdated}
    tables = chain([draft.part(number) for number in sorted(outdated)], map(read_arrow, fresh))
    for number in outdated:
        draft.drop_part(number)
    number = max(draft.part_numbers, default=-1)
    schema = part_schema(draft.feature_width)
    for part in _packed(_unplaced(tables, ids - places.keys(), schema)):
        number += 1
        draft.put_part(number, part)
        places |= {each: (number, row) for row, each in enumerate(part["id"].to_pylist())}
    return places


def _unplaced(
    tables: Iterable[pa.Table], wanted: set[str], schema: pa.Schema
) -> Iterator[pa.Table]:
    for table in tables:
        rows = []
        encoded = table["features"].is_valid().to_pylist()
        for row, each in enumerate(table["id"].to_pylist()):
            if encoded[row] and each in wanted:
                wanted.remove(each)
                rows.append(row)
        yield table.select(schema.names).take(pa.array(rows, pa.int64()))


def _packed(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for table in tables:
        held.append(table)
        if sum(map(len, held)) >= PICTURES_IN_PART:
            yield pa.concat_tables(held)
            held = []
    if sum(map(len, held)):
        yield pa.concat_tables(held)
