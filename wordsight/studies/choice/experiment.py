"""`study export`: the experiment for participants, and the researcher's answer key."""

import hashlib
import html
import json
import re
from typing import NamedTuple

from wordsight.errors import InvalidInput, WordsightError
from wordsight.pictures.decode import decode, thumbnail
from wordsight.pictures.folders import File
from wordsight.settings import Settings
from wordsight.studies.choice.cells import read_records
from wordsight.studies.choice.folder import ASSETS, Study, copy_missing, write_file
from wordsight.tables import write_rows

PAGES = ("consent", "instructions", "thanks")
CODE = ("index.html", "experiment.css", "experiment.js", "vendor")
PICTURE_SIDE = 720

_PICTURE_NAME = re.compile(r"[0-9a-f]{16}\.jpg")


class Trial(NamedTuple):
    """A row of an answer key. A catch trial is shown in every list, so its `list` is empty."""

    word: str
    list: str
    target: str  # the file of the prediction, or of a catch trial's correct picture
    other: str

    @property
    def is_catch(self) -> bool:
        return not self.list


def export_experiment(study: Study, settings: Settings, *, seed: int = 0) -> list[Trial]:
    """Write `experiment/`, and add its key to those of earlier exports."""
    origin = study.origin()
    pictures: dict[str, bytes] = {}

    def shown(word: str, number: str, *paths: str) -> Trial:
        names = []
        for path in paths:
            data = _uniform(study, word, path, settings)
            # With the word in the hash, a picture that is predicted twice has two names.
            digest = hashlib.sha256(f"{seed}/{word}/".encode() + data).hexdigest()
            names.append(f"{digest[:16]}.jpg")
            pictures[names[-1]] = data
        if names[0] == names[1]:
            raise InvalidInput(f"The two pictures of {word!r} are the same. Replace one.")
        return Trial(word, number, *names)

    trials = [
        *(
            shown(i["word"], i.get("list") or "1", i["predicted"], i["control"])
            for i in study.items()
        ),
        *(shown(c["word"], "", c["correct"], c["wrong"]) for c in study.catch_trials()),
    ]
    trials.sort()
    name = "e" + hashlib.sha256(json.dumps(trials).encode()).hexdigest()[:10]
    pages = _pages(study)
    pages["thanks"] += "".join(f"<p><small>{html.escape(c)}</small></p>" for c in origin.credits)
    public = {
        "id": name,
        "seed": seed,
        "lists": sorted({trial.list for trial in trials if trial.list}),
        "pages": pages,
        "trials": [
            {"word": t.word, "list": t.list, "pictures": sorted([t.target, t.other])}
            for t in trials
        ],
    }

    write_rows(study.keys / f"{name}.csv", [trial._asdict() for trial in trials])
    folder = study.experiment / "pictures"
    for file, data in sorted(pictures.items()):  # sorted, so that file times reveal no answer
        write_file(folder / file, data)
    for each in CODE:
        copy_missing(ASSETS / each, study.experiment / each)
    script = f"const STUDY = {json.dumps(public, indent=1)};\n"
    write_file(study.experiment / "trials.js", script.encode())
    for stale in list(folder.iterdir()):
        if _PICTURE_NAME.fullmatch(stale.name) and stale.name not in pictures:
            stale.unlink()
    return trials


def read_keys(study: Study) -> dict[str, list[Trial]]:
    """The trials of every export, by the experiment id in its answer files."""
    keys = {
        path.stem: [
            Trial(*(record[field] for field in Trial._fields))
            for record in read_records(path, Trial._fields)
        ]
        for path in sorted(study.keys.glob("e*.csv"))
    }
    if not keys:
        raise InvalidInput(f"{study.root} has not been exported. Run `wordsight study export`.")
    return keys


def consent_is_unedited(study: Study) -> bool:
    return _pages(study)["consent"] == (ASSETS / "pages" / "consent.html").read_text("utf-8")


def _pages(study: Study) -> dict[str, str]:
    copy_missing(ASSETS / "pages", study.pages)
    try:
        return {page: (study.pages / f"{page}.html").read_text("utf-8-sig") for page in PAGES}
    except UnicodeError:
        raise InvalidInput(f"A page in {study.pages} is not UTF-8 text. Save it as that.") from None


def _uniform(study: Study, word: str, path: str, settings: Settings) -> bytes:
    """Encode a picture again as JPEG, so that its format and metadata reveal no answer."""
    try:
        data = File(str(study.root / path)).read(settings.max_picture_bytes)
        picture = decode(data, min_side=PICTURE_SIDE, max_pixels=settings.max_picture_pixels)
    except WordsightError as error:
        raise type(error)(f"{path}, a picture for {word!r}: {error}") from None
    return thumbnail(picture, PICTURE_SIDE)
