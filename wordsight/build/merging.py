"""Which files a gallery has after a source has been read, and whether it may lose the rest."""

import json
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path, PurePosixPath

from wordsight.build.files import File
from wordsight.errors import InvalidInput
from wordsight.storage.addresses import absolute, is_url, shown


def appended(known: list[File], found: list[File]) -> list[File]:
    """`add`: a file that the gallery already has takes the new label and columns."""
    # Files of the source that `build` mirrors stay mirrored, whichever command brings them.
    if found and any(f.source == found[0].source and not f.added for f in known):
        found = [f._replace(added=False) for f in found]
    files = list(known)
    by_source = {(f.path, f.source): row for row, f in enumerate(known)}
    by_picture = {(f.path, f.id): row for row, f in enumerate(known)}
    for file in found:
        row = by_source.get((file.path, file.source), by_picture.get((file.path, file.id)))
        if row is None:
            files.append(file)
            continue
        old = files[row]
        new = _overlaid(old, file)
        if old.source == new.source or (old.labels, _columns(old)) != (new.labels, _columns(new)):
            files[row] = new
    return files


def mirrored(known: list[File], found: list[File], unreadable: Collection[str]) -> list[File]:
    """`build`: the source's files, those that cannot be read just now, and those of `add`."""
    source = found[0].source if found else None
    files, kept = list(found), []
    rows_of = defaultdict(list)
    for row, file in enumerate(found):
        rows_of[file.id].append(row)
    for old in known:
        if not old.added or old.source == source:
            kept += [old] if old.path in unreadable else []
            continue
        twins = [row for row in rows_of[old.id] if f"/{found[row].path}".endswith(f"/{old.path}")]
        if any(_is_as_fully_described(found[row], old) for row in twins):
            continue  # it has moved into the source, which loses none of its labels or columns
        if same := [row for row in twins if found[row].path == old.path and not files[row].added]:
            new = _overlaid(old, found[same[0]])
            files[same[0]] = old._replace(labels=new.labels, extra=new.extra)
        else:
            kept.append(old)
    return files + kept


def check_deletions(before: list[File], after: list[File], source: str) -> None:
    """Refuse a build that looks like an accident: a wrong folder, or a drive that is gone."""
    ids, places = {f.id for f in after}, {(f.source, f.path) for f in after}
    gone = [f for f in before if f.id not in ids and (f.source, f.path) not in places]
    way_out = "The bundle is unchanged. If they should go, build with --allow-deletions."
    if not is_url(source):
        root = Path(absolute(source))
        dangles = cache(
            lambda folder: (root / folder).is_symlink() and not (root / folder).exists()
        )
        for folder in (folder for file in gone for folder in PurePosixPath(file.path).parents):
            if dangles(folder):
                raise InvalidInput(
                    f"{root / folder} links to a folder that is not there, and the gallery has "
                    f"pictures from it. {way_out}"
                )
    count, total = len({f.id for f in gone}), len({f.id for f in before})
    if 2 * count > total:
        raise InvalidInput(
            f"{shown(source)} lacks {count:,} of the gallery's {total:,} pictures. {way_out}"
        )


def _overlaid(old: File, new: File) -> File:
    """The new file, with the old one's labels and columns where it gives none."""
    extra = json.dumps(_columns(old) | _columns(new)) if old.extra or new.extra else None
    return new._replace(labels=new.labels or old.labels, extra=extra)


def _is_as_fully_described(file: File, other: File) -> bool:
    """Whether `file` has a label if the other has, and each of its columns, whatever the values."""
    return bool(file.labels or not other.labels) and _columns(file).keys() >= _columns(other).keys()


def _columns(file: File) -> dict[str, str]:
    return json.loads(file.extra or "{}")
