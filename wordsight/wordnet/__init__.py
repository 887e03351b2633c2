"""WordNet's names and definitions of ImageNet's concepts, and which names are never shown."""

from wordsight.wordnet.concepts import (
    WNID,
    Head,
    all_ids,
    definition,
    head_wnids,
    is_wnid,
    names,
    person_ids,
    person_names,
    shown_name,
)
from wordsight.wordnet.offensive import is_offensive

__all__ = [
    "WNID",
    "Head",
    "all_ids",
    "definition",
    "head_wnids",
    "is_offensive",
    "is_wnid",
    "names",
    "person_ids",
    "person_names",
    "shown_name",
]
