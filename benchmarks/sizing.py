"""Bytes for each picture: in a bundle, and in the memory of the process that builds it.

Builds two galleries with made-up features in place of the encoder's, and divides the difference.
Thumbnails are measured on a real bundle.
"""

import argparse
import multiprocessing
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pyarrow as pa

from wordsight.build import reading, update
from wordsight.build.encoding import Job
from wordsight.bundle import Bundle
from wordsight.bundle.contents import PARTS
from wordsight.bundle.parts import part_schema
from wordsight.pictures.folders import File
from wordsight.pictures.sources import Entry
from wordsight.retrieval import indexing
from wordsight.settings import Settings
from wordsight.storage.files import write_arrow

SMALL, LARGE = 60_000, 260_000
KINDS = {
    "Index": ("retrieval/index",),
    "Table of pictures, and ids": ("gallery/pictures", "retrieval/ids", "retrieval/rows"),
    "Features": (PARTS,),
}


def made_up_parts(entries: Sequence[Entry], job: Job, work: Path, _: None) -> list[Path]:
    rng, width, parts = np.random.default_rng(0), job.vision.width, []
    schema = part_schema(width).append(pa.field("error", pa.string()))
    (work / "parts").mkdir(parents=True)
    for start in range(0, len(entries), 2000):
        features = rng.standard_normal((2000, width), dtype=np.float32).astype("<f2")
        ids = [f"{row:024x}" for row in range(start, start + 2000)]
        columns = [ids, [row.tobytes() for row in features], [b""] * 2000, [None] * 2000]
        parts.append(work / "parts" / str(start))
        write_arrow(pa.table(columns, schema=schema), parts[-1])
    return parts


def sizes(count: int) -> Counter[str]:
    """Memory is measured as the index is written, when a build holds all of its data."""
    found: Counter[str] = Counter()
    write = indexing._write

    def note_then_write(index: object, path: Path) -> None:
        memory = psutil.Process().memory_info()
        found["A build's memory"] = memory.rss - memory.shared
        write(index, path)

    def entries(*_: object, **__: object) -> list[Entry]:
        paths = (f"{row // 1000:019d}/{row:016d}.jpg" for row in range(count))
        return [Entry(path, File(f"/data/pictures/{path}"), path[-27:]) for path in paths]

    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(update, "list_entries", entries),
        patch.object(reading, "encode_entries", made_up_parts),
        patch.object(indexing, "_write", note_then_write),
    ):
        bundle = Bundle(Path(folder, "bundle"), Settings())
        update.update(bundle, folder, Settings(), recipe="blend")
        for name, file in bundle.open().files.items():
            found[next((k for k in KINDS if name.startswith(KINDS[k])), "The rest")] += file.size
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", help="A bundle of photographs.")
    version = Bundle(parser.parse_args().bundle, Settings()).open()
    thumbnails = sum(version.table(name)["thumbnail"].nbytes for name in version.names(PARTS))
    print(f"Thumbnail: {thumbnails / version.manifest.pictures:,.0f} bytes a picture")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, large = pool.map(sizes, (SMALL, LARGE), chunksize=1)
    for name in large:
        each = (large[name] - small[name]) / (LARGE - SMALL)
        print(
            f"{name}: {each:,.0f} bytes a picture, and {(small[name] - each * SMALL) / 1e6:,.0f} MB"
        )


if __name__ == "__main__":
    main()
