"""The list of removals. It lies outside the versions, so no rollback or build undoes one.

Each line is a mark, and holds only hashes, so that erasing a picture leaves no path behind:

    ID                  a picture, under every path
    path:HASH:SOURCE    whatever that source has at that path, however it is edited
    path:HASH:ID        that picture at that path, wherever its source moves
    look:HASH           a new file with a removed picture's pixels, whatever its metadata

The same list holds pins and bans: see `wordsight.bundle.pins`.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pyarrow as pa
import xxhash

from wordsight.bundle.location import Location
from wordsight.bundle.manifest import removals_name
from wordsight.errors import BadBundle

Mask = np.ndarray[Any, np.dtype[np.bool_]]
Hashes = np.ndarray[Any, np.dtype[np.uint64]]


class Removals(frozenset[str]):
    @classmethod
    def read(cls, location: Location, name: str | None) -> Self:
        if not name:
            return cls()
        try:
            listing = location.read(removals_name(name))
        except FileNotFoundError:
            listing = b""
        if listing_id(listing) != name:
            raise BadBundle(
                f"{location} has lost its list of removed pictures, {removals_name(name)}. "
                "Build or publish it again. If that fails too, restore the file from a backup."
            )
        return cls(listing.decode().split())

    def listing(self) -> bytes:
        return "".join(f"{mark}\n" for mark in sorted(self)).encode()

    def covers(self, picture_id: str, path: str, source: str) -> bool:
        return bool(self) and not self.isdisjoint(
            [picture_id, *path_marks(picture_id, path, source)]
        )

    def spared(self, files: pa.Table, path_hashes: Callable[[], Hashes]) -> Mask:
        """For each row of a gallery's list of files, whether no removal covers it."""
        if not self:
            return np.ones(len(files), dtype=bool)
        import pyarrow.compute as pc

        removed = pc.is_in(files["id"], pa.array(list(self), pa.large_string()))
        spared = ~removed.to_numpy()
        if marked := [int(mark.split(":")[1], 16) for mark in self if mark.startswith("path:")]:
            rows = np.flatnonzero(np.isin(path_hashes(), np.array(marked, np.uint64)))
            suspects = files.select(["id", "path", "source"]).take(rows).to_pylist()
            spared[rows] = [not self.covers(*file.values()) for file in suspects]
        return spared


def path_hash(path: str) -> int:
    return xxhash.xxh3_64_intdigest(path.encode())


def path_marks(picture_id: str, path: str, source: str) -> list[str]:
    return [f"path:{path_hash(path):016x}:{owner}" for owner in (source, picture_id)]


def look_mark(thumbnail: bytes) -> str:
    """A thumbnail is drawn from the pixels alone, so it outlasts any edit of the metadata."""
    return f"look:{xxhash.xxh3_128_hexdigest(thumbnail)}"


def listing_id(listing: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(listing)[:12]
