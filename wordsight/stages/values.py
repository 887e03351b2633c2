"""What travels between stages: named tuples and arrays, which cross processes cheaply."""

from typing import Any, NamedTuple

from wordsight.requests import Search
from wordsight.vectors.arrays import Array

# The fields of a result model as a plain dict, which costs a tenth as much to make and to send.
Fields = dict[str, Any]


class Word(NamedTuple):
    # None for a sum of terms. The text never changes the prediction: it only decides `seen`, and
    # keeps a word from being its own neighbour.
    text: str | None
    language: Array
    explain: bool = False


class Mapped(NamedTuple):
    vector: Array  # predicted, of length 1
    seen: bool
    explanation: Fields | None


class Probe(NamedTuple):
    vector: Array
    predicted: bool  # otherwise it is a picture's raw features
    search: Search
    text: str | None = None  # whose pins and bans apply
    own_only: bool = False  # answer only with the text's pin, and pictures that it labels


class Pairing(NamedTuple):
    predicted: Array
    features: Array


class Candidates(NamedTuple):
    """The caller's own labels."""

    names: tuple[str, ...]
    vectors: Array  # (n, d_joint): the joint model's text vectors


class Sight(NamedTuple):
    """A picture to label."""

    features: Array
    k: int
    with_vector: bool
    candidates: Candidates | None = None
