"""Reading participants' files, and deciding whose answers count."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wordsight.errors import InvalidInput, NotFound, WordsightError
from wordsight.studies.choice.cells import Record, read_records
from wordsight.studies.choice.experiment import Trial
from wordsight.tables import TABLE_SUFFIXES

COLUMNS = ("experiment", "participant", "run", "started", "trial", "left", "right", "chosen", "rt")
CATCH_PASS = (8, 10)


@dataclass(frozen=True)
class Run:
    """One participant's answers from one sitting of the experiment."""

    file: Path
    participant: str
    started: str
    answers: list[tuple[Trial, Record]]

    @property
    def catches(self) -> list[tuple[str, bool]]:
        """Each catch trial's word, and whether it was answered correctly."""
        return [(t.word, row["chosen"] == t.target) for t, row in self.answers if t.is_catch]


class Exclusion(NamedTuple):
    participant: str
    reason: str
    file: str


def read_runs(
    sources: Sequence[Path], keys: Mapping[str, Sequence[Trial]]
) -> tuple[list[Run], list[Exclusion]]:
    """Each participant's first finished run, and the reason for skipping each other run or file."""
    finished, excluded = [], []
    for file in _files(sources):
        try:
            runs = _split(read_records(file, COLUMNS))
        except WordsightError as error:
            excluded.append(Exclusion("", f"unreadable: {error}", str(file)))
            continue
        if not runs:
            excluded.append(Exclusion("", "unfinished: no answers", str(file)))
        for rows in runs:
            try:
                finished.append(_checked(file, rows, keys))
            except InvalidInput as error:
                excluded.append(Exclusion(rows[0]["participant"], str(error), str(file)))
    first: dict[str, Run] = {}
    for run in sorted(finished, key=lambda run: run.started):
        earlier = first.setdefault(run.participant.casefold(), run)
        if earlier is not run:
            kind = "a copy of" if earlier.started == run.started else "a later run than"
            reason = f"duplicate: {kind} the one in {earlier.file.name}"
            excluded.append(Exclusion(run.participant, reason, str(run.file)))
    return [run for _, run in sorted(first.items())], excluded


def screen(runs: Sequence[Run], named: Sequence[str]) -> tuple[list[Run], list[Exclusion]]:
    """Exclude the `named` participants, and those with under 80% correct on catch trials."""
    unwanted = {name.casefold() for name in named}
    kept, excluded = [], []
    for run in runs:
        right, asked = sum(correct for _, correct in run.catches), len(run.catches)
        if run.participant.casefold() in unwanted:
            excluded.append(Exclusion(run.participant, "named by the researcher", str(run.file)))
        elif right * CATCH_PASS[1] < asked * CATCH_PASS[0]:
            reason = f"catch trials: {right} of {asked} correct"
            excluded.append(Exclusion(run.participant, reason, str(run.file)))
        else:
            kept.append(run)
    return kept, excluded


def _files(sources: Sequence[Path]) -> Iterator[Path]:
    """The answer files in `sources`, each listed once even if sources overlap."""
    found: dict[Path, Path] = {}
    for source in sources:
        if not source.exists():
            raise NotFound(f"{source} does not exist. Name the answer files, or their folder.")
        for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
            is_table = file.suffix.lower() in TABLE_SUFFIXES and not file.name.startswith(".")
            if file.is_file() and (is_table or file == source):
                found.setdefault(file.resolve(), file)
    return iter(found.values())


def _split(records: Sequence[Record]) -> list[list[Record]]:
    """Split a file's rows by run, as JATOS joins many. A run stored twice is returned twice."""
    runs: dict[tuple[str, str, int], list[Record]] = {}
    met: Counter[tuple[str, str, str]] = Counter()
    for row in records:
        run = row["participant"], row["run"]
        met[*run, row["trial"]] += 1
        runs.setdefault((*run, met[*run, row["trial"]]), []).append(row)
    return list(runs.values())


def _checked(file: Path, rows: Sequence[Record], keys: Mapping[str, Sequence[Trial]]) -> Run:
    first = rows[0]
    if first["experiment"] not in keys:
        raise InvalidInput("from another study: this one has no key to it")
    key = {frozenset((trial.target, trial.other)): trial for trial in keys[first["experiment"]]}
    answers = {}
    for row in rows:
        pair = frozenset((row["left"], row["right"]))
        if row["chosen"] in pair and pair in key:
            answers[pair] = key[pair], row
    # A run with only catch trials names no list. It is unfinished whichever list is assumed.
    number = max((trial.list for trial, _ in answers.values()), default="")
    number = number or max(trial.list for trial in key.values())
    due = [trial for trial in key.values() if trial.list in ("", number)]
    if len(answers) < len(due):
        raise InvalidInput(f"unfinished: {len(answers)} of {len(due)} trials")
    if len(rows) > len(due):
        raise InvalidInput(f"altered: {len(rows)} rows for {len(due)} trials")
    return Run(file, first["participant"], first["started"], list(answers.values()))
