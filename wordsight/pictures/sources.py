"""Listing the pictures of a source, and reading them."""

import heapq
import logging
import os
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import xxhash

from wordsight.errors import InvalidInput, NotFound, Outcome, WordsightError
from wordsight.pictures.archives import ARCHIVE_SUFFIX, Archive, is_archive, list_archive
from wordsight.pictures.datasets import list_datasets
from wordsight.pictures.entries import REQUESTS_AT_ONCE, Entry, Place, storable
from wordsight.pictures.folders import File, Listed, is_folder, list_files, pictures_among
from wordsight.pictures.formats import is_picture
from wordsight.pictures.listings import label_from_table, list_table
from wordsight.storage.addresses import absolute, file_name, open_file, reaching, shown, stamp_of
from wordsight.tables import TABLE_SUFFIXES

__all__ = ["Entry", "list_entries", "read_entries", "read_places"]

log = logging.getLogger(__name__)


def list_entries(
    source: str | os.PathLike[str],
    *,
    labels: str | os.PathLike[str] | None = None,
    folders_if_unlabelled: bool = False,
    per_label: int | None = None,
    seed: int = 0,
) -> list[Entry]:
    """The pictures of a folder, an archive, a table, a Parquet data set or a single file.

    `labels` is "folders" or a table; with neither, a table or data set keeps its own labels.
    With `folders_if_unlabelled`, a source that has no labels of its own gets its folders' names.
    The order is stable, and is the quickest one to read. An empty source gives an empty list.
    """
    address = absolute(source)
    entries = _list_folder(address) if is_folder(address) else _list_file(address)
    if labels == "folders" or (folders_if_unlabelled and not any(e.label for e in entries)):
        for entry in entries:
            entry.label = _folder_label(entry.path)
    elif labels is not None and entries:
        label_from_table(entries, address, absolute(labels))
    for entry in entries:
        entry.label = unicodedata.normalize("NFC", entry.label or "").strip() or None
    return entries if per_label is None else _capped(entries, per_label, seed)


def read_entries(entries: Iterable[Entry], *, max_bytes: int) -> Iterator[Outcome[bytes]]:
    """Each picture's bytes, or why they cannot be had. An outage is raised instead."""
    return read_places((entry.place for entry in entries), max_bytes=max_bytes)


def read_places(
    places: Iterable[Place], *, max_bytes: int, spare: type[WordsightError] = InvalidInput
) -> Iterator[Outcome[bytes]]:
    """A missing file, or an error of the class `spare`, fails only its own picture."""

    def read(place: Place) -> Outcome[bytes]:
        try:
            return place.read(max_bytes)
        except (spare, NotFound) as error:
            return error.with_traceback(None)

    ahead: deque[Future[Outcome[bytes]]] = deque()
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        for place in places:
            if place.remote:
                ahead.append(pool.submit(read, place))
            while len(ahead) > (REQUESTS_AT_ONCE if place.remote else 0):
                yield ahead.popleft().result()
            if not place.remote:
                yield read(place)
        yield from (future.result() for future in ahead)


def _list_folder(address: str) -> list[Entry]:
    """Its pictures or its Parquet shards', whichever are more; with neither, its archives'."""
    files = list_files(address)
    loose = pictures_among(files)
    shards = [each for each in files if each.path.lower().endswith(".parquet")]
    archives = [each for each in files if ARCHIVE_SUFFIX.search(each.path)]
    try:
        stored = list_datasets(shards)
    except InvalidInput:
        if len(loose) <= len(shards):
            raise
        stored = []  # a stray file among photographs
    if stored and len(stored) >= len(loose):
        return stored
    if len(archives) > len(loose) > 0:
        log.warning(
            "The %d archives in %s are left out, since it has pictures too. To read them, move "
            "the pictures away.",
            len(archives),
            shown(address),
        )
    return loose or [
        entry
        for path, file, stamp in archives
        for entry in list_archive(Archive(file.address, stamp), ARCHIVE_SUFFIX.sub("/", path))
    ]


def _list_file(address: str) -> list[Entry]:
    name, stamp = storable(file_name(address)), stamp_of(address)
    with reaching(address), open_file(address, block_size=2**12) as file:
        start = file.read(512)
    if start.startswith(b"PAR1"):
        return list_datasets([Listed(name, File(address), stamp)]) or list_table(address)
    if name.lower().endswith(TABLE_SUFFIXES):
        return list_table(address)
    if is_picture(name, lambda: start):
        return [Entry(name, File(address), stamp)]
    if is_archive(start) or ARCHIVE_SUFFIX.search(name):
        return list_archive(Archive(address, stamp))
    raise InvalidInput(
        f"{shown(address)} is not a folder, a picture, a zip or tar archive, or a table."
    )


def _folder_label(path: str) -> str | None:
    """The nearest folder's name. Data sets often put one called "images" under the label's."""
    folders = [name for name in path.split("/")[:-1] if name.lower() != "images"]
    return folders[-1] if folders else None


def _capped(entries: list[Entry], per_label: int, seed: int) -> list[Entry]:
    """Drawn by a hash of the path, so that a new picture displaces at most one of the old."""
    labelled = defaultdict(list)
    for entry in entries:
        if entry.label is not None:
            labelled[entry.label].append(entry.path)
    kept = {
        path
        for paths in labelled.values()
        for path in heapq.nsmallest(
            per_label, paths, key=lambda path: xxhash.xxh3_64_intdigest(path.encode(), seed)
        )
    }
    return [entry for entry in entries if entry.label is None or entry.path in kept]
