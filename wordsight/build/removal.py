"""Removing pictures. The list lies outside the versions, so no rollback or build revives one."""

import re
from collections.abc import Sequence
from pathlib import Path

from wordsight.build.files import read_files, write_files
from wordsight.bundle import Bundle
from wordsight.errors import InvalidInput, NotFound
from wordsight.pictures.decode import picture_id
from wordsight.settings import Settings

_ID = re.compile(r"[0-9a-f]{24}")


def remove(bundle: Bundle, names: Sequence[str]) -> int:
    """Remove by id, by path in the gallery, or by file: all of them or, on an error, none."""
    version = bundle.open()
    wanted = set(names)
    in_gallery: set[str] = set()
    by_name: dict[str, set[str]] = {}
    for table in map(version.table, ("gallery/pictures", "gallery/copies")):
        for each, path in zip(table["id"].to_pylist(), table["path"].to_pylist(), strict=True):
            in_gallery.add(each)
            if path in wanted:
                by_name.setdefault(path, set()).add(each)
    ids: set[str] = set()
    for name in names:
        found = by_name.get(name) or {name}
        if name not in by_name and not _ID.fullmatch(name) and Path(name).is_file():
            found = {picture_id(Path(name).read_bytes())}
        if len(found) > 1:
            raise InvalidInput(
                f"Several sources have a picture at {name}. "
                f"Name one by its id: {', '.join(sorted(found))}."
            )
        if not all(each in in_gallery or each in version.removed for each in found):
            raise NotFound(f"The gallery has no picture {name}. Nothing was removed.")
        ids |= found
    bundle.change_removals(remove=ids)
    return len(ids - version.removed)


def erase_removed(bundle: Bundle, settings: Settings) -> None:
    """Rewrite the current version without the thumbnails, features and paths of removals."""
    version = bundle.open()
    if version.location.is_url or not version.removed:
        return
    if version.removed.isdisjoint(version.table("gallery/pictures")["id"].to_pylist()):
        return
    from wordsight.build.fitting import fit
    from wordsight.text.encoders import TextEncoders

    with bundle.writing(amend=True) as draft:
        before = read_files(draft, "gallery/pictures") + read_files(draft, "gallery/copies")
        removed = bundle.removed()
        after = [file for file in before if file.id not in removed]
        if not after:
            raise InvalidInput(
                f"Every picture of {bundle.location} has been removed. Delete it, or add some."
            )
        write_files(draft, after, list(dict.fromkeys(file.id for file in after)), [])
        fit(draft, before, after, TextEncoders.open(draft, settings), settings)
