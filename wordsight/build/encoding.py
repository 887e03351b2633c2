"""Reading, encoding and shrinking a source's files, in chunks that a killed build keeps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash
from PIL import Image

from wordsight.bundle import EncoderSpec
from wordsight.bundle.parts import feature_bytes, part_schema
from wordsight.cluster.chunks import run_chunks
from wordsight.display.progress import progress
from wordsight.errors import WordsightError
from wordsight.pictures.decode import decode, picture_id, thumbnail
from wordsight.pictures.sources import Entry, read_entries
from wordsight.settings import Settings
from wordsight.vectors.arrays import Array

CHUNK = 256
# Files held in memory at once.
_GROUP_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Job:
    vision: EncoderSpec
    joint: EncoderSpec | None
    thumbnail_size: int
    stored_ids: frozenset[str]  # pictures that need no encoding
    settings: Settings
    features: Mapping[str, Array]  # by id, of pictures that need only a thumbnail


def encode_entries(
    entries: Sequence[Entry], job: Job, work: Path, ray_address: str | None
) -> list[Path]:
    """Parts with a row for each entry: an error, or an id with features where they are new."""
    what = (
        job.vision,
        job.joint,
        job.thumbnail_size,
        sorted(job.stored_ids),
        [*map(repr, entries)],
    )
    folder = work / xxhash.xxh3_64_hexdigest(ascii(what).encode())
    chunks = (entries[start : start + CHUNK] for start in range(0, len(entries), CHUNK))
    parts: list[Path] = []
    with progress("Encoding pictures", len(entries)) as advance:
        for part in run_chunks(partial(_Worker, job), chunks, folder, ray_address):
            advance(min(CHUNK, len(entries) - CHUNK * len(parts)))
            parts.append(part)
    return parts


class _Worker:
    def __init__(self, job: Job) -> None:
        from wordsight.vision.encoder import load_encoder

        self._job = job
        self._encoder = load_encoder(job.vision, job.settings, job.joint)
        self._done = set(job.stored_ids)

    def __call__(self, entries: Sequence[Entry]) -> pa.Table:
        rows: list[dict[str, Any]] = [{} for _ in entries]
        for group in self._new_files(entries, rows):
            for row, data in group:
                if (given := self._job.features.get(row["id"])) is not None:
                    self._load((row, data))
                    row["features"] = feature_bytes(given)
            group = [file for file in group if "features" not in file[0]]
            for (row, _), features in zip(
                group, self._encoder.encode(group, self._load), strict=True
            ):
                if isinstance(features, WordsightError):
                    row["error"] = str(features)
                else:
                    row["features"] = feature_bytes(features)
        schema = part_schema(self._encoder.width).append(pa.field("error", pa.string()))
        return pa.Table.from_pylist(rows, schema)

    def _new_files(
        self, entries: Sequence[Entry], rows: list[dict[str, Any]]
    ) -> Iterator[list[tuple[dict[str, Any], bytes]]]:
        """Note each entry's id or error in its row, and yield the files not met before."""
        group: list[tuple[dict[str, Any], bytes]] = []
        size = 0
        files = read_entries(entries, max_bytes=self._job.settings.max_picture_bytes)
        for row, data in zip(rows, files, strict=True):
            if isinstance(data, WordsightError):
                row["error"] = str(data)
                continue
            row["id"] = picture_id(data)
            if row["id"] not in self._done:
                self._done.add(row["id"])
                group.append((row, data))
                size += len(data)
            if size > _GROUP_BYTES:
                yield group
                group, size = [], 0
        yield group

    def _load(self, file: tuple[dict[str, Any], bytes]) -> Image.Image:
        row, data = file
        size = self._job.thumbnail_size
        picture = large = self._encoder.decode(data)
        # Features never depend on the thumbnail's size, so a larger one is decoded apart.
        if max(picture.size) < size and min(picture.size) >= self._encoder.min_side:
            side = -(-size * min(picture.size) // max(picture.size))
            large = decode(data, min_side=side, max_pixels=self._job.settings.max_picture_pixels)
        row["thumbnail"] = thumbnail(large, size)
        return picture
