"""A bundle's pictures and its encoder's head, read back for learning."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordsight import wordnet
from wordsight.bundle import Draft, Version
from wordsight.bundle.parts import part_features, part_name


class Gallery(NamedTuple):
    features: np.ndarray[Any, Any]  # raw, in half precision: (n, d_vision)
    concepts: list[str | None]  # each label as it was given, such as a WordNet id
    labels: list[str | None]  # and as it is shown
    ids: list[str]
    paths: list[str]


def read_gallery(stored: Version | Draft) -> Gallery:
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
    columns = (pictures[name].to_pylist() for name in ("concept", "label", "id", "path"))
    return Gallery(features, *columns)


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
