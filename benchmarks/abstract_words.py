"""Abstract words: the predicted photograph against a random one, judged blind to side.

abstract_choices.txt keeps each judgement under a hash of its word and its two pictures. A trial
that has changed since is drawn on a sheet, to be judged anew: add its code and L or R to the file.
"""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from PIL import Image, ImageDraw, ImageOps
from scipy.stats import binomtest

from wordsight.bundle.collection import read_collection
from wordsight.model import Model
from wordsight.tables import read_table

CHOICES = Path(__file__).with_name("abstract_choices.txt")
WORDS, COLUMNS, ROWS, CELL = 100, 4, 5, 190


class Trial(NamedTuple):
    word: str
    left: str
    right: str
    predicted: str  # L or R

    @property
    def code(self) -> str:
        return xxhash.xxh32_hexdigest(f"{self.word} {self.left} {self.right}".encode())


def judge(model: Model, norms: Path, folder: Path) -> None:
    trials = _trials(model, norms)
    lines = CHOICES.read_text(encoding="utf-8").splitlines()
    choices = dict(line.split() for line in lines if not line.startswith("#"))
    if waiting := [trial for trial in trials if trial.code not in choices]:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "codes.txt").write_text("".join(f"{trial.code}\n" for trial in waiting))
        for start in range(0, len(waiting), COLUMNS * ROWS):
            _sheet(model, waiting[start : start + COLUMNS * ROWS]).save(folder / f"{start}.png")
        print(f"{len(waiting)} trials have no judgement. Their sheets are in {folder}.")
    if judged := [choices[t.code] == t.predicted for t in trials if t.code in choices]:
        low, high = binomtest(sum(judged), len(judged)).proportion_ci(method="wilson")
        print(f"Predicted picture chosen: {sum(judged)} of {len(judged)} ({low:.0%}–{high:.0%})")


def _trials(model: Model, norms: Path) -> list[Trial]:
    table = read_table(str(norms), expect=["Word", "Conc.M", "Dom_Pos"])
    columns = zip(*map(table.column, ("Word", "Conc.M", "Dom_Pos")), strict=True)
    nouns = sorted((float(rating), word) for word, rating, kind in columns if kind == "Noun")
    random = np.random.default_rng(0)
    words = [nouns[row][1] for row in random.choice(len(nouns) // 2, WORDS, replace=False)]
    ids = sorted(read_collection(model.version).ids)
    trials = []
    for result in model.predict(words, k=1).results:
        assert result.matches
        best = result.matches[0].id
        other = next(ids[row] for row in random.choice(len(ids), 2, False) if ids[row] != best)
        sides = (best, other, "L") if random.integers(2) else (other, best, "R")
        trials.append(Trial(result.text, *sides))
    return trials


def _sheet(model: Model, trials: list[Trial]) -> Image.Image:
    width, height = 2 * CELL + 30, CELL + 40
    sheet = Image.new("RGB", (COLUMNS * width, ROWS * height), "white")
    for number, trial in enumerate(trials):
        x, y = number % COLUMNS * width, number // COLUMNS * height
        ImageDraw.Draw(sheet).text((x, y + 8), f"{trial.word}  {trial.code}", "black", font_size=22)
        for side, picture_id in enumerate((trial.left, trial.right)):
            picture = Image.open(io.BytesIO(model.thumbnail(picture_id)))
            sheet.paste(ImageOps.fit(picture, (CELL, CELL)), (x + side * (CELL + 2), y + 36))
    return sheet
