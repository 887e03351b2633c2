"""What is right: each word's pictures, and people's ratings of pairs of words."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wordsight import wordnet
from wordsight.build.gallery import Gallery
from wordsight.errors import InvalidInput
from wordsight.mapping.experience import Rows
from wordsight.pictures.entries import Entry
from wordsight.pictures.folders import File
from wordsight.pictures.listings import label_from_table
from wordsight.tables import read_table

RATING_COLUMNS = ("score", "rating", "similarity")


class Question(NamedTuple):
    concept: str
    word: str
    names: tuple[str, ...]  # all that is held out with the word
    pictures: Rows


class Ratings(NamedTuple):
    first: list[str]
    second: list[str]
    scores: list[float]


def read_questions(gallery: Gallery, table: str | None) -> list[Question]:
    """One for each label of the gallery, or of a table of `path`, `label`, `wnid` and `synonyms`.

    They come in order of WordNet id, or else of label, however the table is sorted.
    """
    entries = [
        Entry(path, File(path), "", concept, {})
        for path, concept in zip(gallery.paths, gallery.concepts, strict=True)
    ]
    if table:
        label_from_table(entries, ".", table)
    pictures, names = defaultdict(list), defaultdict[str, dict[str, None]](dict)
    for row, entry in enumerate(entries):
        if not entry.label:
            continue
        extra = {name.strip().casefold(): cell.strip() for name, cell in entry.extra.items()}
        concept = extra.get("wnid", "").lower() or entry.label
        own = wordnet.names(concept) if wordnet.is_wnid(concept) else ()
        synonyms = (name.strip() for name in extra.get("synonyms", "").split(","))
        pictures[concept].append(row)
        names[concept] |= dict.fromkeys(
            filter(None, (*wordnet.names(entry.label), *own, *synonyms))
        )
    return [
        Question(concept, next(iter(names[concept])), tuple(names[concept]), np.array(rows))
        for concept, rows in sorted(pictures.items())
    ]


def read_ratings(address: str) -> Ratings:
    """A row without both words and a rating is passed over."""
    table = read_table(address, expect=["word1", "word2", *RATING_COLUMNS])
    hint = "A table of pairs has the columns word1, word2 and score."
    places = [table.index(*each, hint=hint) for each in (["word1"], ["word2"], RATING_COLUMNS)]
    ratings = Ratings([], [], [])
    for row in table:
        first, second, cell = (row[place].strip() for place in places)
        if not (first and second) or cell.upper() in ("", "NA", "N/A", "NAN"):
            continue
        try:
            # Where the separator is a semicolon, the decimal mark is a comma.
            score = float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise InvalidInput(
                f'{table.name} rates "{first}" and "{second}" as "{cell}", which is not a number.'
            )
        for column, value in zip(ratings, (first, second, score), strict=True):
            column.append(value)  # type: ignore[attr-defined]
    if len(ratings.scores) < 3 or len(set(ratings.scores)) < 2:
        raise InvalidInput(f"{table.name} needs at least three pairs, not all rated alike.")
    return ratings
