"""A study's folder. Only `experiment/` is for participants: the rest reveals the answers."""

from collections import Counter
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from wordsight.errors import InvalidInput, NotFound
from wordsight.storage.files import atomic
from wordsight.studies.choice.cells import Record, read_records

Design = Literal["bins", "factorial", "words"]

ASSETS = files("wordsight.studies.choice") / "assets"


class Origin(BaseModel):
    """How the items were chosen."""

    design: Design
    seed: int
    version: str
    recipe: str
    credits: list[str] = []


class Study:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.items_file = root / "items.csv"
        self.catch_file = root / "catch.csv"
        self.origin_file = root / "study.json"
        self.pages = root / "pages"
        self.experiment = root / "experiment"
        self.keys = root / "keys"
        self.answers = root / "answers"
        self.analysis = root / "analysis"

    def origin(self) -> Origin:
        try:
            return Origin.model_validate_json(self.origin_file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise NotFound(
                f"There is no study in {self.root}. Start one with `wordsight study items`."
            ) from None
        except ValidationError:
            raise InvalidInput(f"{self.origin_file} is damaged. Restore it from a copy.") from None

    def items(self) -> list[Record]:
        return _trials(self.items_file, ["word", "predicted", "control"])

    def catch_trials(self) -> list[Record]:
        return _trials(self.catch_file, ["word", "correct", "wrong"])


def write_file(path: Path, data: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(data)


def copy_missing(source: Traversable, target: Path) -> None:
    """Copy a file or folder, and keep each file that is already there: it may have been edited."""
    if source.is_dir():
        for each in source.iterdir():
            copy_missing(each, target / each.name)
    elif not target.exists():
        write_file(target, source.read_bytes())


def _trials(path: Path, columns: list[str]) -> list[Record]:
    trials = read_records(path, columns)
    if not trials:
        raise InvalidInput(f"{path} has no rows.")
    for trial in trials:
        if empty := [name for name in columns if not trial[name]]:
            filled = ", ".join(trial[name] for name in columns if trial[name])
            raise InvalidInput(f'{path} has a row with an empty "{empty[0]}" cell ({filled}).')
    word, count = Counter(trial["word"].casefold() for trial in trials).most_common(1)[0]
    if count > 1:
        raise InvalidInput(f"{path} has {count} rows for {word!r}. Keep one.")
    return trials
