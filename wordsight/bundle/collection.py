"""A gallery's features and labels, read back into memory for learning."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from wordsight.bundle.draft import Draft
from wordsight.bundle.parts import part_features
from wordsight.bundle.version import Version


class Filing(NamedTuple):
    """One path and label of a picture."""

    row: int
    path: str
    concept: str | None  # the label as it was given, such as a WordNet id


class Collection(NamedTuple):
    features: np.ndarray[Any, Any]  # raw, in half precision: (n, d_vision)
    ids: list[str]
    files: list[Filing]

    def members(self) -> dict[str, np.ndarray[Any, Any]]:
        """The rows of each concept's pictures, in order of concept. A picture can have several."""
        rows = defaultdict(list)
        for row, _, concept in self.files:
            if concept is not None:
                rows[concept].append(row)
        return {concept: np.unique(rows[concept]) for concept in sorted(rows)}


def read_collection(stored: Version | Draft) -> Collection:
    """Every picture that has not been removed. A draft's come in the index's order."""
    listed = stored.listed_files
    if isinstance(stored, Version):
        listed = listed.filter(stored.present_files)
    ids, paths, concepts = (listed[name].to_pylist() for name in ("id", "path", "concept"))
    row_of = {each: row for row, each in enumerate(dict.fromkeys(ids))}
    rows = np.array([row_of[each] for each in ids], dtype=int)
    parts, places = listed["part"].to_numpy(), listed["row"].to_numpy()
    features = np.empty((len(row_of), stored.feature_width), dtype=np.float16)
    for number in np.unique(parts):
        here = parts == number
        features[rows[here]] = part_features(stored.part(number))[places[here]]
    return Collection(features, list(row_of), list(map(Filing, rows.tolist(), paths, concepts)))
