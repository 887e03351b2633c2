"""The pictures among the files of one folder or archive, with what lies beside them."""

import posixpath
from collections.abc import Callable
from importlib.util import find_spec

from wordsight.pictures.entries import Entry, in_parallel
from wordsight.pictures.formats import RAW_EXTRA, is_picture, is_raw
from wordsight.pictures.left_out import LeftOut, kind_of
from wordsight.pictures.scan import DERIVED
from wordsight.pictures.side_files import attach_side_files

_PREVIEW_FOLDERS = {"thumb", "thumbs", "thumbnail", "thumbnails", "preview", "previews"}


def select_pictures(
    files: list[Entry], head: Callable[[Entry], bytes], left_out: LeftOut
) -> list[Entry]:
    """`head` gives a file's first bytes. Every file that is not used goes into `left_out`."""
    remote = any(file.place.remote for file in files)
    verdicts = in_parallel(lambda file: is_picture(file.path, lambda: head(file)), files, remote)
    pictures = [file for file, verdict in zip(files, verdicts, strict=True) if verdict]
    others = [file for file, verdict in zip(files, verdicts, strict=True) if not verdict]
    pictures = _originals(pictures, left_out)
    used = attach_side_files(pictures, others)
    for file in others:
        if file.path not in used:
            left_out.add(file.path, kind_of(file.path))
    return pictures


def _originals(pictures: list[Entry], left_out: LeftOut) -> list[Entry]:
    """One file for each photograph, and only files that can be read here."""
    stems = [posixpath.splitext(picture.path.lower())[0] for picture in pictures]
    every_stem = set(stems)
    developed = {stem for stem, each in zip(stems, pictures, strict=True) if not is_raw(each.path)}
    reads_raw = find_spec("rawpy") is not None
    kept = []
    for stem, picture in zip(stems, pictures, strict=True):
        *above, folder, name = f"/{stem}".split("/")
        if folder.lstrip("_") in _PREVIEW_FOLDERS and "/".join([*above, name])[1:] in every_stem:
            left_out.add(picture.path, DERIVED, unwanted=True)
        elif is_raw(picture.path) and stem in developed:
            left_out.add(picture.path, "camera raw files beside their JPEGs", unwanted=True)
        elif is_raw(picture.path) and not reads_raw:
            left_out.add(picture.path, f"camera raw files, which need {RAW_EXTRA}")
        else:
            kept.append(picture)
    return kept
