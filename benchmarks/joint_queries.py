"""The query sets that judge the joint recipe, built from the data folder.

`reported` gives the sets whose figures are published. `tuning` gives the only ones on which the
recipe's constants may be chosen. The two share no picture.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

# "first": the share of queries whose first picture is right (P@1, or R@1).
# "mAP": the mean of each query's average precision over the whole gallery.
Measure = Literal["first", "mAP"]
# A text, and the paths of its right pictures within the set's folder.
Query = tuple[str, set[str]]

# Average precision is noise for a query with very few right pictures, and is high under any
# ranking for a query that most pictures answer.
FEWEST_RIGHT = 5
LARGEST_RIGHT_SHARE = 0.3


class QuerySet(NamedTuple):
    folder: Path
    queries: list[Query]
    measure: Measure


def reported(data: Path) -> dict[str, QuerySet]:
    return {
        "photos-1000 by label": labels(data, "photos-1000", "photos-1000.csv"),
        "flickr-test captions": captions(data, "flickr-test"),
        "coco-600 objects": objects(data),
        "places": places(data),
        "flickr-test verbs and adjectives": caption_words(data, "flickr-test", "Verb", "Adjective"),
        "photos-1000 translated": labels(data, "photos-1000", "photos-1000-translated.csv"),
    }


def tuning(data: Path) -> dict[str, QuerySet]:
    return {
        "photos-val by synonym": synonyms(data),
        "flickr-dev captions": captions(data, "flickr-dev"),
        "flickr-dev nouns": caption_words(data, "flickr-dev", "Noun"),
        "flickr-dev verbs and adjectives": caption_words(data, "flickr-dev", "Verb", "Adjective"),
    }


def labels(data: Path, gallery: str, table: str) -> QuerySet:
    """One query for each row of the table. A name that two classes share is asked twice."""
    queries = [(row["label"], {row["path"]}) for row in _rows(data / table)]
    return QuerySet(data / gallery, queries, "first")


def synonyms(data: Path) -> QuerySet:
    """Each class of photos-val, by its first name that is not a reported query."""
    taken = {row["label"].lower() for row in _rows(data / "photos-1000.csv")}
    pairs = []
    for row in _rows(data / "photos-val.csv"):
        names = [name.strip() for name in row["synonyms"].split(",")]
        if others := [name for name in names if name.lower() not in taken]:
            pairs.append((others[0], row["path"]))
    return QuerySet(data / "photos-val", _grouped(pairs), "first")


def captions(data: Path, gallery: str) -> QuerySet:
    """Each caption asks for the picture that it was written for."""
    queries = [(row["caption"], {row["path"]}) for row in _rows(data / f"{gallery}.csv")]
    return QuerySet(data / gallery, queries, "first")


def caption_words(data: Path, gallery: str, *parts_of_speech: str) -> QuerySet:
    """Words of the captions. A picture is right if one of its captions has the word."""
    norms = _rows(data / "concreteness.tsv", delimiter="\t")
    wanted = {row["Word"] for row in norms if row["Dom_Pos"] in parts_of_speech}
    pairs = [
        (word, row["path"])
        for row in _rows(data / f"{gallery}.csv")
        for word in re.findall("[a-z]+", row["caption"].lower())
        if word in wanted
    ]
    return _ranking_set(data / gallery, pairs)


def objects(data: Path) -> QuerySet:
    """COCO's object classes. A picture is right if it shows one."""
    pairs = [(row["label"], row["path"]) for row in _rows(data / "coco-600-objects.csv")]
    return _ranking_set(data / "coco-600", pairs)


def places(data: Path) -> QuerySet:
    """Each folder's name asks for the pictures in it."""
    folder = data / "places"
    files = folder.glob("*/*.jpg")
    pairs = [(file.parent.name, file.relative_to(folder).as_posix()) for file in files]
    return _ranking_set(folder, pairs)


def _ranking_set(folder: Path, pairs: Iterable[tuple[str, str]]) -> QuerySet:
    """The (text, path) pairs as queries, less those with too few or too many right pictures."""
    most = LARGEST_RIGHT_SHARE * sum(1 for _ in folder.rglob("*.jpg"))
    queries = [query for query in _grouped(pairs) if FEWEST_RIGHT <= len(query[1]) <= most]
    return QuerySet(folder, queries, "mAP")


def _grouped(pairs: Iterable[tuple[str, str]]) -> list[Query]:
    right = defaultdict(set)
    for text, path in pairs:
        right[text].add(path)
    return sorted(right.items())


def _rows(table: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))
