"""Tables of paths and labels: as a source, or as the labels of another source's pictures."""

import logging
import os
import posixpath
import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple

import xxhash

from wordsight.errors import InvalidInput
from wordsight.pictures.entries import Entry
from wordsight.pictures.folders import MISSING, File, stamps_of
from wordsight.storage.addresses import file_name, is_url, parent, shown
from wordsight.tables import read_table

log = logging.getLogger(__name__)

PATH_COLUMNS = ("path", "image_path", "file_path", "file_name", "file", "image", "picture")
LABEL_COLUMNS = ("label", "labels", "class", "category")


class _Row(NamedTuple):
    label: str | None
    extra: dict[str, str]


def file_named(cell: str, folder: str) -> File:
    """The file that a table's cell names, where the table lies in `folder`."""
    if not is_url(cell):
        cell = cell.replace("\\", "/")
        if is_url(folder):
            return File(f"{folder}/{posixpath.normpath(cell).lstrip('/')}")
        path = posixpath.join(folder, cell)
        if not path.isascii():
            # An accent is one character as people type it, and two in names from macOS.
            forms = (path, *(unicodedata.normalize(form, path) for form in ("NFC", "NFD")))
            path = next((each for each in forms if os.path.lexists(each)), path)
        return File(path)
    # A table from elsewhere must not be able to put this machine's files into a gallery.
    if is_url(folder) and cell.partition("://")[0] not in (folder.partition("://")[0], "https"):
        raise InvalidInput(f"A table at {shown(folder)} may not name {shown(cell)}.")
    return File(cell)


def list_table(address: str) -> list[Entry]:
    """Paths start from the table's folder or, if none does, from a folder of the table's name."""
    rows = _read_rows(address, need_labels=False)
    for folder in (parent(address), posixpath.splitext(address)[0]):
        files = [file_named(path, folder) for path in rows]
        stamps = stamps_of(files)
        if not rows or any(stamp != MISSING for stamp in stamps):
            listed = zip(_public_paths(list(rows)), files, stamps, rows.values(), strict=True)
            return [Entry(path, file, stamp, *row) for path, file, stamp, row in listed]
    raise InvalidInput(
        f"None of the pictures in {shown(address)} exists: its first is {shown(next(iter(rows)))}, "
        "and paths start from the table's folder. For pictures elsewhere, name their folder as "
        "the source and the table with --labels."
    )


def label_from_table(entries: list[Entry], source: str, address: str) -> None:
    """A path may start from the source or the table's folder, or be the end of just one path."""
    rows = _read_rows(address, need_labels=True)
    exact = {_composed(entry.path): entry for entry in entries}
    by_name = defaultdict(list)
    for path in exact:
        by_name[posixpath.basename(path)].append(path)
    root, name = _composed(source), _composed(file_name(source))
    matched: dict[str, _Row] = {}
    for given, row in rows.items():
        path = _composed(given)
        beside = _composed(posixpath.join(parent(address), given))
        forms = (path, beside.removeprefix(f"{root}/"), path.removeprefix(f"{name}/"))
        if found := next((form for form in forms if form in exact), None):
            matched[found] = row
        elif ends := [p for p in by_name[posixpath.basename(path)] if p.endswith(f"/{path}")]:
            if len(ends) > 1:
                raise InvalidInput(
                    f"{given} in {shown(address)} could be {ends[0]} or {ends[1]}. Give its "
                    "whole path."
                )
            matched.setdefault(ends[0], row)
    if not matched:
        raise InvalidInput(
            f"{shown(address)} names none of the pictures in {shown(source)}. Its first path is "
            f"{next(iter(rows), 'missing')}; the first picture is {entries[0].path}."
        )
    for path, entry in exact.items():
        entry.label, extra = matched.get(path, (None, {}))
        entry.extra |= extra
    if unlabelled := [path for path in exact if path not in matched]:
        log.warning(
            "%s has no row for %d of the pictures, such as %r. They get no label.",
            shown(address),
            len(unlabelled),
            unlabelled[0],
        )


def _read_rows(address: str, *, need_labels: bool) -> dict[str, _Row]:
    table = read_table(address, expect=[*PATH_COLUMNS, *LABEL_COLUMNS])
    path_at = table.index(*PATH_COLUMNS, hint="Give that name to the column of pictures.")
    label_at = table.find(*LABEL_COLUMNS)
    if need_labels:
        label_at = table.index(*LABEL_COLUMNS, hint="Give that name to the column of labels.")
    others = [(at, name) for at, name in enumerate(table.columns) if at not in (path_at, label_at)]
    rows: dict[str, _Row] = {}
    for cells in table:
        if not (path := cells[path_at].strip()):
            continue
        if not is_url(path):
            path = posixpath.normpath(path.replace("\\", "/"))
        label = None if label_at is None else cells[label_at].strip()
        first = rows.setdefault(path, _Row(label, {name: cells[at] for at, name in others}))
        if first.label != label:
            raise InvalidInput(
                f'{table.name} labels {shown(path)} both "{first.label}" and "{label}". Keep one.'
            )
    return rows


def _public_paths(paths: list[str]) -> list[str]:
    """URLs lose their query, which can hold a secret. A hash of it keeps them apart."""
    uses = Counter(map(shown, paths))
    return [
        shown(path) + (f"#{xxhash.xxh3_64_hexdigest(path.encode())}" * (uses[shown(path)] > 1))
        for path in paths
    ]


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(path))
