"""A bundle's pictures and its encoder's head, read back for learning."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordsight import wordnet
from wordsight.bundle import Draft, Version
from wordsight.bundle.parts import part_features, part_name
from wordsight.mapping.experience import Rows


class Filing(NamedTuple):
    """A place where a picture is filed."""

    row: int
    path: str
    concept: str | None  # the label as it was given, such as a WordNet id


class Collection(NamedTuple):
    features: np.ndarray[Any, Any]  # raw, in half precision: (n, d_vision)
    ids: list[str]
    files: list[Filing]  # each picture's first file, in order, and then further copies

    def members(self) -> dict[str, Rows]:
        """Each concept's pictures, in order of concept. A picture can have several."""
        rows = defaultdict(list)
        for row, _, concept in self.files:
            if concept is not None:
                rows[concept].append(row)
        return {concept: np.unique(rows[concept]) for concept in sorted(rows)}


def read_collection(stored: Version | Draft) -> Collection:
    """Every picture that has not been removed, in the index's order."""
    pictures = stored.table("gallery/pictures")
    if isinstance(stored, Version) and stored.removed:
        kept = [each not in stored.removed for each in pictures["id"].to_pylist()]
        pictures = pictures.filter(pa.array(kept))
    parts, rows = (np.array(pictures[name].to_pylist(), dtype=int) for name in ("part", "row"))
    features = np.empty((len(pictures), stored.vision.width), dtype=np.float16)
    for number in np.unique(parts):
        here = parts == number
        features[here] = part_features(stored.table(part_name(number)))[rows[here]]
    ids = pictures["id"].to_pylist()
    row_of = {each: row for row, each in enumerate(ids)}
    listed = pa.concat_tables([pictures, stored.table("gallery/copies")])
    files = zip(*(listed[name].to_pylist() for name in ("id", "path", "concept")), strict=True)
    return Collection(
        features, ids, [Filing(row_of[i], *rest) for i, *rest in files if i in row_of]
    )


def read_head(stored: Version | Draft) -> wordnet.Head | None:
    if not stored.has("head/weights"):
        return None
    wnids = stored.table("head/concepts")["wnid"].to_pylist()
    return wordnet.Head(stored.array("head/weights"), stored.array("head/bias"), wnids)


def write_head(draft: Draft, head: wordnet.Head | None) -> None:
    draft.drop("head/")
    if head is None:
        return
    draft.put_array("head/weights", head.weights)
    draft.put_array("head/bias", head.bias)
    concepts = {
        "wnid": head.wnids,
        "name": [wordnet.shown_name(wnid) for wnid in head.wnids],
        "person": [wnid in wordnet.person_ids() for wnid in head.wnids],
    }
    draft.put_table("head/concepts", pa.table(concepts))
