"""Carrying pictures that the source lacks over to new encoders, by their stored thumbnails."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from wordsight.build.options import BuildOptions
from wordsight.bundle import Version
from wordsight.bundle.parts import feature_bytes, part_schema
from wordsight.errors import InvalidInput, WordsightError
from wordsight.storage.files import write_arrow
from wordsight.vision.encoder import Encoder

log = logging.getLogger(__name__)

SMALLEST_THUMBNAIL = 224


def carry_over(
    base: Version,
    places: Mapping[str, tuple[int, int]],
    encoder: Encoder,
    before: BuildOptions,
    folder: Path,
) -> list[Path]:
    """New parts for the pictures at these places of the base version, with the same thumbnails."""
    same = (encoder.spec, encoder.joint) == (base.vision, base.joint)
    if not same and before.thumbnail_size < SMALLEST_THUMBNAIL:
        raise InvalidInput(
            f"Other encoders need every picture again, but {len(places):,} are not in the source, "
            "and their thumbnails are too small to stand in. Build a new bundle."
        )
    if not same:
        log.warning("Pictures not in the source, encoded from their thumbnails: %d.", len(places))
    rows_of = defaultdict(list)
    for number, row in places.values():
        rows_of[number].append(row)
    folder.mkdir(parents=True, exist_ok=True)
    for number, rows in rows_of.items():
        part = base.part(number).take(sorted(rows))
        write_arrow(part if same else _encoded(part, encoder), folder / f"{number}.arrow")
    return [folder / f"{number}.arrow" for number in rows_of]


def _encoded(part: pa.Table, encoder: Encoder) -> pa.Table:
    rows = []
    for features in encoder.encode(part["thumbnail"].to_pylist(), encoder.decode):
        if isinstance(features, WordsightError):
            raise features
        rows.append(feature_bytes(features))
    return pa.table([part["id"], rows, part["thumbnail"]], schema=part_schema(encoder.width))
