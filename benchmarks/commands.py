"""Whole commands, from a cold process, beside the plain scripts."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import wordsight
from benchmarks.table import Row, compared
from benchmarks.timing import interleaved
from benchmarks.workload import Workload
from wordsight.bundle.collection import read_collection
from wordsight.vectors.arrays import unit

WORDSIGHT = (sys.executable, "-m", "wordsight")
PLAIN = (sys.executable, "-m", "benchmarks.rivals.plain")


def command(*arguments: object) -> None:
    subprocess.run(list(map(str, arguments)), capture_output=True, check=True)


def rows(load: Workload) -> Iterator[Row]:
    word = load.new_words[0]
    turns = {
        "": lambda: command(*WORDSIGHT, "predict", word, "-k", 10, "--bundle", load.bundle),
        "plain script": lambda: command(*PLAIN, "predict", load.rival_folder, word),
    }
    yield from compared("`predict`, cold process", "s", interleaved(turns, rounds=load.rounds))
    yield from _build("`build`, 1,000 photos", load.data / "photos-1000", load)
    yield from _build("`build`, 200 JPEGs of 12 megapixels", load.large_photos, load)


def _build(title: str, source: Path, load: Workload) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        bundle, features = Path(scratch, "bundle"), Path(scratch, "features.npy")

        def build() -> None:
            shutil.rmtree(bundle, ignore_errors=True)
            command(*WORDSIGHT, "build", source, "--recipe=blend", "--bundle", bundle)

        turns = {"": build, "timm, DataLoader": lambda: command(*PLAIN, "build", source, features)}
        seconds = interleaved(turns, rounds=load.rounds, warm=0)
        model = wordsight.load(bundle)
        gallery = read_collection(model.version)
        paths = [file.path for file in gallery.files[: len(gallery.ids)]]
        place = {path.name: row for row, path in enumerate(sorted(source.iterdir()))}
        expected = np.load(features)[[place[path] for path in paths]]
        cosines = (unit(gallery.features) * unit(expected)).sum(axis=1)
        some = [source / path for path in paths[:64]]
        encoding = interleaved({"": lambda: model.embed_image(some)}, rounds=1)[""]
        title += f" (cosine to fp32: mean {cosines.mean():.4f}, least {cosines.min():.4f})"
        yield from compared(title, "s", seconds, encoding / len(some) * len(place))
