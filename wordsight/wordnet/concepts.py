"""ImageNet's concepts: their WordNet ids, names and definitions, as timm ships them."""

import csv
import re
from functools import cache
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from wordsight.storage.files import installed_file
from wordsight.vectors.arrays import Array
from wordsight.wordnet.offensive import is_offensive

WNID = re.compile(r"n[0-9]{8}")
_SYNSETS = {
    1000: "imagenet_synsets.txt",
    11221: "imagenet21k_miil_synsets.txt",
    11821: "imagenet12k_synsets.txt",
    21841: "imagenet22k_synsets.txt",
    21843: "imagenet21k_goog_synsets.txt",
}
# The concepts whose every name in WordNet is offensive.
_RENAMED = {
    "n01514668": "rooster",
    "n02053584": "tropical gannet",
    "n02083672": "female dog",
    "n02083780": "breeding dog",
    "n02389346": "donkey",
    "n03317233": "bundle of sticks",
    "n03317510": "openwork stitch",
    "n03447358": "rag doll",
    "n03472937": "unlicensed taxi",
}


class Head(NamedTuple):
    """An image encoder's classifier: one row, a visual prototype, for each concept."""

    weights: Array  # (n_concepts, d_vision)
    bias: Array  # (n_concepts,)
    wnids: list[str]


def is_wnid(label: str) -> bool:
    return bool(WNID.fullmatch(label)) and label in _column("imagenet_synset_to_lemma.txt")


def names(label: str) -> tuple[str, ...]:
    """A WordNet id's synonyms. For any other label, just that label."""
    if not is_wnid(label):
        return (label,)
    return tuple(name.strip() for name in _column("imagenet_synset_to_lemma.txt")[label].split(","))


def all_ids() -> list[str]:
    return list(_column("imagenet_synset_to_lemma.txt"))


def definition(wnid: str) -> str:
    return _column("imagenet_synset_to_definition.txt").get(wnid, "")


def shown_name(label: str) -> str:
    """The word that answers show for a label."""
    if label in person_ids():
        return "person"
    if not is_wnid(label):
        return label
    return _RENAMED.get(label) or next(name for name in names(label) if not is_offensive(name))


@cache
def person_ids() -> frozenset[str]:
    """The ids under "person". Many are slurs or accusations, so their names are never shown."""
    listing = resources.files(__package__).joinpath("person_ids.txt").read_text(encoding="utf-8")
    return frozenset(line for line in listing.splitlines() if not line.startswith("#"))


def person_names() -> set[str]:
    return {name for wnid in person_ids() for name in names(wnid)}


def head_wnids(rows: int) -> list[str] | None:
    """The concepts of an ImageNet classifier with this many rows."""
    if rows not in _SYNSETS:
        return None
    return _timm_file(_SYNSETS[rows]).read_text(encoding="utf-8").split()


@cache
def _column(name: str) -> dict[str, str]:
    with _timm_file(name).open(encoding="utf-8", newline="") as file:
        return dict(csv.reader(file, delimiter="\t"))


def _timm_file(name: str) -> Path:
    # timm's public ImageNetInfo reads these private files, but importing timm imports torch.
    return installed_file("timm", f"data/_info/{name}")
