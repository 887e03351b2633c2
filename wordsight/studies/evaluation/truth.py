"""What is right: each word's pictures, and people's ratings of pairs of words."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wordsight import wordnet
from wordsight.bundle.collection import Collection
from wordsight.errors import InvalidInput
from wordsight.mapping.experience import Rows
from wordsight.pictures.entries import Entry
from wordsight.pictures.folders import File
from wordsight.pictures.listings import label_from_table
from wordsight.tables import numbers, read_table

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


def read_questions(gallery: Collection, table: str | None) -> list[Question]:
    """One for each label of the gallery, or of a table of `path`, `label`, `wnid` and `synonyms`.

    They come in order of WordNet id, or else of label, however the table is sorted.
    """
    entries = [
        Entry(path, File(path), "", (concept,) if concept else ())
        for _, path, concept in gallery.files
    ]
    if table:
        label_from_table(entries, ".", table)
    pictures, names = defaultdict(list), defaultdict[str, dict[str, None]](dict)
    for (row, _, _), entry in zip(gallery.files, entries, strict=True):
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
        Question(concept, next(iter(names[concept])), tuple(names[concept]), np.unique(rows))
        for concept, rows in sorted(pictures.items())
    ]


def read_ratings(address: str) -> Ratings:
    """A row without both words and a rating is passed over."""
    table = read_table(address, expect=["word1", "word2", *RATING_COLUMNS])
    hint = "A table of pairs has the columns word1, word2 and score."
    places = [table.index(*each, hint=hint) for each in (["word1"], ["word2"], RATING_COLUMNS)]
    rows = [[row[place].strip() for place in places] for row in table]
    rows = [row for row in rows if row[0] and row[1]]
    title = f'The "{table.columns[places[2]]}" column of {table.name}'
    scores = numbers([cell for _, _, cell in rows], title, "ratings")
    rated = np.flatnonzero(~np.isnan(scores))
    ratings = Ratings(
        [rows[n][0] for n in rated], [rows[n][1] for n in rated], scores[rated].tolist()
    )
    if len(ratings.scores) < 3 or len(set(ratings.scores)) < 2:
        raise InvalidInput(f"{table.name} needs at least three pairs, not all rated alike.")
    return ratings
