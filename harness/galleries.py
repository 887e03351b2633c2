"""Galleries written straight from features, for sizes that would take hours to encode."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wordsight.build.files import File, write_files
from wordsight.bundle import Draft
from wordsight.bundle.collection import Collection, Filing
from wordsight.bundle.contents import GALLERY
from wordsight.bundle.parts import part_schema
from wordsight.retrieval.indexing import write_calibration, write_index, write_lookup
from wordsight.storage.files import write_arrow
from wordsight.vectors.space import Space


def write_gallery(
    draft: Draft,
    features: np.ndarray[Any, Any],
    space: Space,
    paths: Sequence[str],
    labels: Sequence[str | None],
) -> None:
    """Replace the draft's pictures. Picture n's id is n in hexadecimal; it has no thumbnail."""
    draft.drop(GALLERY)
    ids = [f"{row:024x}" for row in range(len(features))]
    files = [
        File(each, path, (label,) if label else ())
        for each, path, label in zip(ids, paths, labels, strict=True)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        parts = []
        for start in range(0, len(ids), 2048):
            rows = [row.tobytes() for row in features[start : start + 2048].astype("<f2")]
            columns = [ids[start : start + 2048], rows, [b""] * len(rows)]
            parts.append(Path(scratch, str(start)))
            write_arrow(pa.table(columns, schema=part_schema(features.shape[1])), parts[-1])
        write_files(draft, files, ids, parts)
    write_index(draft, features, space, indexed=None)
    write_lookup(draft, ids)
    filings = list(map(Filing, range(len(ids)), paths, labels))
    write_calibration(draft, features, Collection(features, ids, filings).members(), space)
