"""Labels and columns that lie beside the pictures: WebDataset's files and Hugging Face's tables."""

import logging
import posixpath
import tempfile
from collections import defaultdict
from pathlib import Path

import orjson

from wordsight.errors import InvalidInput, NotFound
from wordsight.pictures.entries import Entry, read_places
from wordsight.pictures.formats import suffix_of
from wordsight.pictures.labels import LABEL_COLUMNS, Row, labels_in
from wordsight.pictures.listings import read_rows
from wordsight.pictures.matching import match_rows
from wordsight.tables import cell_text, heading

log = logging.getLogger(__name__)

_SIDE_SUFFIXES = (".json", ".txt", ".cls")
_TABLE_NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_MAX_SIDE_BYTES, _MAX_TABLE_BYTES = 2**16, 2**30


def attach_side_files(pictures: list[Entry], others: list[Entry]) -> set[str]:
    """Give the pictures their labels and columns, and return the paths of the files used."""
    used = _attach_namesakes(pictures, others)
    # A table in a subfolder comes later, and so overrides one above it.
    tables = [file for file in others if posixpath.basename(file.path).lower() in _TABLE_NAMES]
    for table in sorted(tables, key=lambda file: file.path.count("/")):
        try:
            _attach_table(pictures, table)
            used.add(table.path)
        except (InvalidInput, NotFound) as error:
            log.warning("%r gives no labels. %s", table.path, error)
    return used


def _attach_namesakes(pictures: list[Entry], others: list[Entry]) -> set[str]:
    """`00.cls` holds the label of `00.jpg`, `00.txt` its caption, and `00.json` more columns."""
    by_stem = defaultdict(list)
    for picture in pictures:
        by_stem[_stem(picture)].append(picture)
    files = [f for f in others if suffix_of(f.path) in _SIDE_SUFFIXES and _stem(f) in by_stem]
    # Where few pictures have one, it is somebody's note, which must not be served with answers.
    if 2 * len(set(map(_stem, files))) < len(by_stem):
        return set()
    used = set()
    contents = read_places((file.place for file in files), max_bytes=_MAX_SIDE_BYTES)
    for file, data in zip(files, contents, strict=True):
        if isinstance(data, bytes) and (row := _side_row(suffix_of(file.path), data)):
            used.add(file.path)
            for picture in by_stem[_stem(file)]:
                picture.labels += row.labels
                picture.extra |= row.extra
    return used


def _side_row(suffix: str, data: bytes) -> Row | None:
    try:
        text = data.decode("utf-8-sig").strip()
        record = orjson.loads(text) if suffix == ".json" else None
    except ValueError:
        return None
    if suffix == ".cls":
        return Row(tuple(label for line in text.splitlines() for label in labels_in(line)), {})
    if not isinstance(record, dict):
        return Row((), {suffix[1:]: text})
    extra = {name: cell_text(value) for name, value in record.items()}
    column = next((name for name in extra if heading(name) in LABEL_COLUMNS), None)
    return Row(labels_in(extra.pop(column)) if column else (), extra)


def _attach_table(pictures: list[Entry], table: Entry) -> None:
    folder, name = posixpath.split(table.path)
    start = f"{folder}/" if folder else ""
    below = {
        each.path.removeprefix(start): each for each in pictures if each.path.startswith(start)
    }
    # The table may lie inside an archive.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, name)
        copy.write_bytes(table.place.read(_MAX_TABLE_BYTES))
        try:
            rows = read_rows(str(copy), need_labels=False)
        except InvalidInput as error:
            raise InvalidInput(str(error).replace(str(copy), name)) from None
    matched = match_rows(rows, below, name)
    if below and not matched:
        raise InvalidInput("It names none of the pictures.")
    for path, row in matched.items():
        below[path].labels = row.labels or below[path].labels
        below[path].extra |= row.extra


def _stem(file: Entry) -> str:
    return posixpath.splitext(file.path)[0]
