"""The benchmarks' inputs, made once from the research data and kept in a work folder."""

import random
import tarfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

import wordsight
from benchmarks.rivals import plain
from wordsight.build.update import update
from wordsight.bundle import Bundle
from wordsight.settings import Settings
from wordsight.tables import read_table


@dataclass
class Workload:
    data: Path
    work: Path
    rounds: int = 3
    seconds: int = 4

    @cached_property
    def pictures(self) -> Path:
        """Tiny ImageNet: 10,000 pictures in 200 label folders."""
        folder = self.work / "tiny-imagenet"
        if not folder.exists():
            with tarfile.open(self.data / "tiny-imagenet-200x50.tar.gz") as archive:
                archive.extractall(folder, filter="data")
        return folder

    @cached_property
    def bundle(self) -> Path:
        settings = Settings()
        bundle = Bundle(self.work / "bundle", settings)
        if not bundle.exists():
            update(bundle, str(self.pictures), settings, labels="folders", recipe="blend")
        return bundle.root

    @cached_property
    def model(self):
        return wordsight.load(self.bundle)

    @cached_property
    def rival_folder(self) -> Path:
        plain.export(self.bundle, self.work / "rivals")
        return self.work / "rivals"

    @cached_property
    def photos(self) -> list[Path]:
        return sorted((self.data / "photos-val").iterdir())

    @cached_property
    def large_photos(self) -> Path:
        """12-megapixel JPEGs of about 3 MB: photos enlarged, with a sensor's grain."""
        folder = self.work / "12-megapixels"
        if not folder.exists():
            folder.mkdir()
            grain = np.random.default_rng(0).integers(-7, 8, (3000, 4000, 1), dtype=np.int16)
            for path in self.photos[:200]:
                pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000))) + grain
                picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
                picture.save(folder / path.name, "JPEG", quality=92)
        return folder

    @cached_property
    def _counts(self) -> dict[str, int]:
        table = read_table(self.data / "concreteness.tsv", expect=["Word"])
        return dict(zip(table.column("Word"), map(int, table.column("SUBTLEX")), strict=True))

    @cached_property
    def new_words(self) -> list[str]:
        """Real words that lie in no vocabulary of the bundle, shuffled."""
        stored = {
            w.lower() for w in self.model.version.table("experience/words")["word"].to_pylist()
        }
        words = [word for word in self._counts if word.lower() not in stored]
        random.Random(0).shuffle(words)
        return words

    def words_by_frequency(self, count: int) -> list[str]:
        return random.Random(0).choices(list(self._counts), list(self._counts.values()), k=count)
