"""The pictures among the files of one folder or archive, with what lies beside them."""

import posixpath
from collections.abc import Callable
from importlib.util import find_spec

from wordsight.pictures.entries import Entry, in_parallel
from wordsight.pictures.formats import RAW_EXTRA, is_picture, is_raw, suffix_of
from wordsight.pictures.scan import DERIVED, Scan
from wordsight.pictures.side_files import attach_side_files

_PREVIEW_FOLDERS = {"thumb", "thumbs", "thumbnail", "thumbnails", "preview", "previews"}


def select_pictures(files: list[Entry], head: Callable[[Entry], bytes], scan: Scan) -> list[Entry]:
    """`head` gives a file's first bytes. Every file that is not used is counted in `scan`."""
    remote = any(file.place.remote for file in files)
    verdicts = in_parallel(lambda file: is_picture(file.path, lambda: head(file)), files, remote)
    pictures = [file for file, verdict in zip(files, verdicts, strict=True) if verdict]
    others = [file for file, verdict in zip(files, verdicts, strict=True) if not verdict]
    pictures = _originals(pictures, scan)
    used = attach_side_files(pictures, others)
    for file in others:
        if file.path not in used:
            suffix = suffix_of(file.path)
            scan.left_out[file.path] = f"{suffix[:12]} files" if suffix else "other files"
    return pictures


def _originals(pictures: list[Entry], scan: Scan) -> list[Entry]:
    """One file for each photograph, and only files that can be read here."""
    stems = [posixpath.splitext(picture.path.lower())[0] for picture in pictures]
    every_stem = set(stems)
    developed = {stem for stem, each in zip(stems, pictures, strict=True) if not is_raw(each.path)}
    reads_raw = find_spec("rawpy") is not None
    kept = []
    for stem, picture in zip(stems, pictures, strict=True):
        *above, folder, name = f"/{stem}".split("/")
        if folder.lstrip("_") in _PREVIEW_FOLDERS and "/".join([*above, name])[1:] in every_stem:
            scan.left_out[picture.path] = DERIVED
        elif is_raw(picture.path) and stem in developed:
            scan.left_out[picture.path] = "camera raw files beside their JPEGs"
        elif is_raw(picture.path) and not reads_raw:
            scan.left_out[picture.path] = f"camera raw files, which need {RAW_EXTRA}"
        else:
            kept.append(picture)
    return kept
