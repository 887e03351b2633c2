"""Reading a source's files. Those that have not changed since the last build are not opened."""

from pathlib import Path
from typing import NamedTuple

import xxhash

from wordsight.build.encoding import Job, encode_entries
from wordsight.build.files import File
from wordsight.pictures.sources import Entry
from wordsight.storage.addresses import absolute, shown
from wordsight.storage.files import read_arrow


class Reading(NamedTuple):
    files: list[File]  # those that could be read
    parts: list[Path]  # which hold the pictures that were encoded
    skipped: list[tuple[str, str]]  # each other file's path, and why it could not


def read_source(
    address: str,
    entries: list[Entry],
    known: list[File],
    job: Job,
    work: Path,
    ray_address: str | None,
    *,
    added: bool,
) -> Reading:
    source = xxhash.xxh3_64_hexdigest(ascii(shown(absolute(address))).encode())
    unchanged = {(f.path, f.stamp): f.id for f in known if f.source == source}
    ids = [unchanged.get((entry.path, entry.stamp)) for entry in entries]
    unread = [number for number, each in enumerate(ids) if each is None]
    parts = encode_entries([entries[n] for n in unread], job, work, ray_address)
    rows = [row for part in parts for row in read_arrow(part).select(["id", "error"]).to_pylist()]
    # A copy of an unreadable file is not decoded again, and shares its error.
    errors = {row["id"]: row["error"] for row in rows if row["id"] and row["error"]}
    skipped = []
    for number, row in zip(unread, rows, strict=True):
        if error := row["error"] or errors.get(row["id"]):
            skipped.append((entries[number].path, error))
        else:
            ids[number] = row["id"]
    files = [File.of(e, each, source, added) for e, each in zip(entries, ids, strict=True) if each]
    return Reading(files, parts, skipped)
