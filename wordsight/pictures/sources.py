"""Listing the pictures of a source, and reading them."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator

import xxhash

from wordsight.errors import InvalidInput, Outcome
from wordsight.pictures.archives import ARCHIVE_SUFFIX, LOCKED, Archive, is_archive, list_archive
from wordsight.pictures.datasets import list_datasets
from wordsight.pictures.entries import Entry, read_places, storable
from wordsight.pictures.folders import File, Listed, is_folder, list_files
from wordsight.pictures.formats import is_picture, suffix_of
from wordsight.pictures.labels import tidied
from wordsight.pictures.left_out import LeftOut
from wordsight.pictures.listings import label_from_table, list_table
from wordsight.pictures.scan import Scan
from wordsight.pictures.selection import select_pictures
from wordsight.pictures.zip_names import check_encoding
from wordsight.storage.addresses import absolute, file_name, open_file, reaching, shown, stamp_of
from wordsight.tables import TABLE_SUFFIXES

__all__ = ["Entry", "list_entries", "read_entries"]

log = logging.getLogger(__name__)


def list_entries(
    source: str | os.PathLike[str],
    *,
    labels: str | os.PathLike[str] | None = None,
    folders_if_unlabelled: bool = False,
    per_label: int | None = None,
    seed: int = 0,
    exclude: Iterable[str] = (),
    zip_encoding: str | None = None,
    left_out: LeftOut | None = None,
) -> list[Entry]:
    """The pictures of a folder, an archive, a table, a Parquet data set or a single file.

    The order is stable, and is the quickest one to read. An empty source gives an empty list.

    Args:
        labels: "folders" or a table. With neither, a source keeps the labels that it has.
        folders_if_unlabelled: A source that has no labels of its own gets its folders' names.
        per_label: Take at most this many pictures of each label, drawn by `seed`.
        exclude: Globs of paths to leave out, as in a .gitignore file.
        zip_encoding: The code page of names in zips that do not use UTF-8.
        left_out: Receives the files and folders that were left out.
    """
    address = absolute(source)
    if zip_encoding:
        check_encoding(zip_encoding)
    scan = Scan(address, exclude, zip_encoding, left_out or LeftOut())
    entries = _list_folder(address, scan) if is_folder(address) else _list_file(address, scan)
    if not entries and LOCKED in scan.left_out.kinds.values():
        raise InvalidInput(f"{shown(address)} is or holds a zip with a password. Unpack it first.")
    by_folder = labels == "folders" or (
        folders_if_unlabelled and not any(entry.labels for entry in entries)
    )
    _report_garbled_zips(scan, spoils_labels=by_folder or labels is not None)
    if by_folder:
        for entry in entries:
            entry.labels = _folder_label(entry.path)
    elif labels is not None and entries:
        label_from_table(entries, address, absolute(labels))
    for entry in entries:
        entry.labels = tidied(entry.labels)
    return entries if per_label is None else _capped(entries, per_label, seed, scan.left_out)


def read_entries(entries: Iterable[Entry], *, max_bytes: int) -> Iterator[Outcome[bytes]]:
    """Each picture's bytes, or why they cannot be had. An outage is raised instead."""
    return read_places((entry.place for entry in entries), max_bytes=max_bytes)


def _list_folder(address: str, scan: Scan) -> list[Entry]:
    """Its loose pictures and its archives', or else its Parquet shards' if those are more."""
    files = list_files(address, scan)
    plain = {each.path: each for each in files if not ARCHIVE_SUFFIX.search(each.path)}
    entries = [Entry(*each) for each in plain.values()]
    loose = select_pictures(entries, lambda entry: plain[entry.path].file.head(), scan.left_out)
    shards = [each for each in files if suffix_of(each.path) == ".parquet"]
    try:
        stored = list_datasets(shards)
    except InvalidInput:
        if len(loose) <= len(shards):
            raise
        stored = []  # a stray file among photographs
    archives = [each for each in files if each.path not in plain]
    if stored and len(stored) >= len(loose):
        # Pictures beside a data set are its documentation, or the files that its rows name.
        for shard in shards:
            scan.left_out.kinds.pop(shard.path, None)
        beside = {each.path for each in loose} - {each.path for each in stored}
        beside |= {each.path for each in archives}
        scan.left_out.add(beside, "pictures and archives beside a Parquet data set")
        return [entry for entry in stored if not scan.excludes(entry.path)]
    found = {entry.path: entry for entry in loose}
    for path, file, stamp in archives:
        archive = Archive(file.address, stamp)
        for entry in list_archive(archive, scan, ARCHIVE_SUFFIX.sub("/", path)):
            if entry.path in found:  # as when an archive lies beside its unpacked folder
                entry.path += f"#{file_name(path)}"
            found[entry.path] = entry
    return list(found.values())


def _list_file(address: str, scan: Scan) -> list[Entry]:
    name, stamp = storable(file_name(address)), stamp_of(address)
    with reaching(address), open_file(address, block_size=2**12) as file:
        start = file.read(512)
    is_parquet = start.startswith(b"PAR1")
    if is_parquet and (stored := list_datasets([Listed(name, File(address), stamp)])):
        return [entry for entry in stored if not scan.excludes(entry.path)]
    if is_parquet or name.lower().endswith(TABLE_SUFFIXES):
        return list_table(address, scan)
    if is_picture(name, lambda: start):
        return [] if scan.excludes(name) else [Entry(name, File(address), stamp)]
    if is_archive(start) or ARCHIVE_SUFFIX.search(name):
        return list_archive(Archive(address, stamp), scan)
    raise InvalidInput(
        f"{shown(address)} is not a folder, a picture, a zip or tar archive, or a table."
    )


def _report_garbled_zips(scan: Scan, *, spoils_labels: bool) -> None:
    for address in sorted(scan.garbled_zips):
        message = (
            f"The names in {shown(address)} are not in {scan.zip_encoding or 'UTF-8'}. Name their "
            "code page with --zip-encoding, such as cp437 or cp850 (Western), cp866 (Russian), "
            "gbk (Chinese), cp932 (Japanese) or cp949 (Korean)."
        )
        if spoils_labels:
            raise InvalidInput(message)
        log.warning("%s Until then its paths may be garbled.", message)


def _folder_label(path: str) -> tuple[str, ...]:
    """The nearest folder's name. Data sets often put one called "images" under the label's."""
    return tuple(name for name in path.split("/")[:-1] if name.lower() != "images")[-1:]


def _capped(entries: list[Entry], per_label: int, seed: int, left_out: LeftOut) -> list[Entry]:
    """Drawn by a hash of the path, so that a new picture displaces few of those already chosen."""
    taken: Counter[str] = Counter()
    over = set()
    for entry in sorted(entries, key=lambda e: xxhash.xxh3_64_intdigest(e.path.encode(), seed)):
        if any(taken[label] >= per_label for label in entry.labels):
            over.add(entry.path)
        else:
            taken.update(entry.labels)
    left_out.add(over, "pictures over --per-label", unwanted=True)
    return [entry for entry in entries if entry.path not in over]
