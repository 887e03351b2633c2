"""The gallery's list of files, and the parts that hold their pictures."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import pyarrow as pa

from wordsight import wordnet
from wordsight.bundle import Draft
from wordsight.bundle.parts import PART, part_name, part_schema
from wordsight.pictures.sources import Entry
from wordsight.storage.files import read_arrow

PICTURES_IN_PART = 2048


class File(NamedTuple):
    """A row of gallery/pictures, or of gallery/copies when an earlier file has the same bytes."""

    id: str
    path: str
    label: str | None
    concept: str | None
    extra: str | None
    source: str  # a hash of the source's address
    stamp: str
    added: bool  # by `add`, so that a build of another source leaves it be

    @classmethod
    def of(cls, entry: Entry, picture_id: str, source: str, added: bool) -> Self:
        label = entry.label and wordnet.shown_name(entry.label)
        extra = json.dumps(entry.extra) if entry.extra else None
        return cls(picture_id, entry.path, label, entry.label, extra, source, entry.stamp, added)


_SCHEMA = pa.schema(
    dict.fromkeys(File._fields, pa.large_string())
    | {"added": pa.bool_(), "part": pa.int32(), "row": pa.int32()}
)


def read_files(draft: Draft, name: str) -> list[File]:
    if not draft.has(name):
        return []
    table = draft.table(name)
    return [File(*row) for row in zip(*(table[f].to_pylist() for f in File._fields), strict=True)]


def write_files(draft: Draft, files: list[File], order: list[str], fresh: list[Path]) -> None:
    """Store the files, their pictures in the given order, and the new pictures' parts."""
    places = _write_parts(draft, set(order), fresh)
    firsts: dict[str, File] = {}
    copies = [file for file in files if firsts.setdefault(file.id, file) is not file]
    for name, listed in (("pictures", [firsts[each] for each in order]), ("copies", copies)):
        rows = [(*file, *places[file.id]) for file in listed]
        columns = list(zip(*rows, strict=True)) or [()] * len(_SCHEMA)
        draft.put_table(f"gallery/{name}", pa.table(list(map(list, columns)), schema=_SCHEMA))
    labels = {file.concept for file in files} - {None}
    draft.fields |= {"pictures": len(order), "labels": len(labels)}


def _write_parts(draft: Draft, ids: set[str], fresh: list[Path]) -> dict[str, tuple[int, int]]:
    """Where each picture lies. A part that lost a picture is rewritten; the others are shared."""
    places: dict[str, tuple[int, int]] = {}
    loose = []
    if draft.has("gallery/pictures"):
        stored = draft.table("gallery/pictures")
        columns = [stored[name].to_pylist() for name in ("id", "part", "row")]
        places = {each: (part, row) for each, part, row in zip(*columns, strict=True)}
        lost = {part for each, (part, _) in places.items() if each not in ids}
        places = {each: place for each, place in places.items() if place[0] not in lost}
        loose = [draft.path(part_name(number)) for number in sorted(lost)]
        for number in lost:
            draft.drop(part_name(number))
    number = max((int(name.removeprefix(PART)) for name in draft.names(PART)), default=-1)
    schema = part_schema(draft.vision.width)
    for part in _packed(_unplaced([*loose, *fresh], ids - places.keys(), schema)):
        number += 1
        draft.put_table(part_name(number), part)
        places |= {each: (number, row) for row, each in enumerate(part["id"].to_pylist())}
    return places


def _unplaced(paths: Iterable[Path], wanted: set[str], schema: pa.Schema) -> Iterator[pa.Table]:
    for path in paths:
        table = read_arrow(path).select(schema.names)
        rows = []
        encoded = table["features"].is_valid().to_pylist()
        for row, each in enumerate(table["id"].to_pylist()):
            if encoded[row] and each in wanted:
                wanted.remove(each)
                rows.append(row)
        yield table.take(pa.array(rows, pa.int64()))


def _packed(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for table in tables:
        held.append(table)
        if sum(map(len, held)) >= PICTURES_IN_PART:
            yield pa.concat_tables(held)
            held = []
    if sum(map(len, held)):
        yield pa.concat_tables(held)
