"""Removing pictures, keeping them out of later builds, and erasing what is stored of them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from wordsight.bundle import Bundle, Version
from wordsight.bundle.removals import Removals, look_mark, path_marks
from wordsight.errors import BadBundle, InvalidInput, NotFound
from wordsight.pictures.decode import picture_id
from wordsight.settings import Settings
from wordsight.storage.files import read_arrow

if TYPE_CHECKING:
    from wordsight.build.files import File
    from wordsight.build.reading import Reading

_ID = re.compile(r"[0-9a-f]{24}")


class Removed(NamedTuple):
    """What a `remove` did."""

    pictures: int  # that have left the gallery
    paths: list[str]  # that were removed
    remaining: list[str]  # other paths that hold the same pictures, and stay


class _Row(NamedTuple):
    id: str
    path: str
    source: str
    part: int
    row: int


def remove(bundle: Bundle, names: Sequence[str]) -> Removed:
    """Remove by id, by path in the gallery, or by file: all of them or, on an error, none."""
    bundle.mend()
    try:
        version = bundle.open()
        named = {row for _, rows in _named(version, names) for row in rows}
    except BadBundle:
        # Ids need no list of files, so they are removed whatever is damaged.
        if not all(map(_ID.fullmatch, names)):
            raise
        new = set(names) - bundle.removed()
        bundle.change_removals(remove=new)
        return Removed(len(new), [], [])
    copies = _rows(version, "id", {row.id for row in named})
    present = {row for row in copies if not version.removed.covers(*row[:3])}
    marks = Removals(marks_of(named))
    remaining = {row for row in present if not marks.covers(*row[:3])}
    staying = {row.id for row in remaining}
    leaving = {row.id: row for row in present if row.id not in staying}
    bundle.change_removals(remove=[*marks, *leaving, *_looks(version, leaving.values())])
    paths = [sorted({row.path for row in rows}) for rows in (present - remaining, remaining)]
    return Removed(len(leaving), *paths)


def picture_ids(version: Version, names: Sequence[str]) -> dict[str, str]:
    """The picture that each id, path or file stands for."""
    ids = {}
    for name, rows in _named(version, names):
        if not (present := [row.id for row in rows if not version.removed.covers(*row[:3])]):
            raise NotFound(f"The picture {name} has been removed. Nothing was changed.")
        ids[name] = present[0]
    return ids


def marks_of(files: "Iterable[File | _Row]") -> list[str]:
    return [mark for file in files for mark in path_marks(file.id, file.path, file.source)]


def not_removed(read: "Reading", present: "list[File]", removals: Removals) -> "list[File]":
    """The source's files, less removed ones and new files that have a removed picture's pixels."""
    if not removals:
        return read.files
    alike = {
        row["id"]
        for part in read.parts
        for row in read_arrow(part).select(["id", "thumbnail"]).to_pylist()
        if row["thumbnail"] and look_mark(row["thumbnail"]) in removals
    }
    # A file that the gallery already has is somebody's own, even if it looks like a removed one.
    own = {file.path for file in present}
    return [
        file
        for file in read.files
        if not removals.covers(file.id, file.path, file.source)
        and (file.id not in alike or file.path in own)
    ]


def erase_removed(bundle: Bundle, settings: Settings) -> None:
    """Rewrite the current version without the thumbnails, features and paths of removals."""
    bundle.mend()
    if bundle.open().present_files.all():
        return
    from wordsight.build.files import read_files, write_files
    from wordsight.build.fitting import fit
    from wordsight.build.options import BuildOptions
    from wordsight.text.encoders import TextEncoders

    with bundle.writing(amend=True) as draft:
        before, removals = read_files(draft), bundle.removed()
        after = [file for file in before if not removals.covers(file.id, file.path, file.source)]
        if not after:
            raise InvalidInput(
                f"Every picture of {bundle.location} has been removed. Delete it, or add some."
            )
        ids = {file.id for file in after}
        write_files(draft, after, list({file.id: None for file in before if file.id in ids}), [])
        texts = TextEncoders.open(draft, settings)
        fit(draft, before, after, texts, BuildOptions.stored(draft), settings)


def _named(version: Version, names: Sequence[str]) -> Iterable[tuple[str, list[_Row]]]:
    """Each name, with the files that it stands for."""
    by_path = _grouped(_rows(version, "path", names), "path")
    ids = {name: _id_of(name) for name in names if name not in by_path}
    by_id = _grouped(_rows(version, "id", ids.values()), "id")
    for name in names:
        rows = by_path.get(name) or by_id.get(ids[name], [])
        present = [row for row in rows if not version.removed.covers(*row[:3])]
        if len(different := sorted({row.id for row in present})) > 1:
            raise InvalidInput(
                f"Several sources have a picture at {name}. "
                f"Name one by its id: {', '.join(different)}."
            )
        if not rows and ids[name] not in version.removed:
            raise NotFound(f"The gallery has no picture {name}. Nothing was changed.")
        # A file of the source stands for its own path, and any other file for every copy.
        place = Path(name).absolute().as_posix()
        yield name, [row for row in rows if place.endswith(f"/{row.path}")] or rows


def _id_of(name: str) -> str:
    with suppress(OSError, ValueError):
        if not _ID.fullmatch(name) and Path(name).is_file():
            return picture_id(Path(name).read_bytes())
    return name


def _rows(version: Version, column: str, values: Iterable[str]) -> list[_Row]:
    files = version.listed_files.select(_Row._fields)
    wanted = pa.array([value.encode(errors="replace") for value in values], pa.large_string())
    return [_Row(**row) for row in files.filter(pc.is_in(files[column], wanted)).to_pylist()]


def _grouped(rows: list[_Row], field: str) -> dict[str, list[_Row]]:
    groups: dict[str, list[_Row]] = {}
    for row in rows:
        groups.setdefault(getattr(row, field), []).append(row)
    return groups


def _looks(version: Version, rows: Iterable[_Row]) -> Iterable[str]:
    for row in rows:
        with suppress(BadBundle):
            yield look_mark(version.part(row.part)["thumbnail"][row.row].as_py())
