"""A labeller's semantic space: each class's target vector, and the words that name a meaning."""

from collections.abc import Sequence

import numpy as np

from wordsight import wordnet
from wordsight.build.embedding import embed_all
from wordsight.build.options import DEFAULT_TEXT
from wordsight.bundle import Version
from wordsight.errors import InvalidInput
from wordsight.settings import Settings
from wordsight.text.encoders import TextEncoders
from wordsight.text.sentence import SentenceEncoder
from wordsight.vectors.arrays import Array, unit


class Targets:
    """One text encoder, whose vectors keep their own scale."""

    def __init__(self, name: str | None, version: Version, settings: Settings) -> None:
        """Without a name, it is the bundle's first sentence encoder, or else the default one."""
        own = [spec for spec in version.manifest.text if spec.kind == "sentence"]
        self._encoder = (
            SentenceEncoder(own[0], settings)
            if own and name is None
            else TextEncoders.create([name or DEFAULT_TEXT], None, settings).encoders[0]
        )
        self.spec = self._encoder.spec
        self._settings = settings

    def of(self, concepts: Sequence[str]) -> Array:
        """The vector of each class's whole string of synonyms: (n,) → (n, d_text)."""
        texts = [", ".join(wordnet.names(concept)).replace("_", " ") for concept in concepts]
        if isinstance(self._encoder, SentenceEncoder):
            vectors = self._encoder.embed(texts, normalise=False)
        else:
            vectors = self._encoder.embed(texts, whole=False)
        unknown = [text for text, vector in zip(texts, vectors, strict=True) if not vector.any()]
        if unknown:
            raise InvalidInput(
                f"{self.spec.name} has no vector for {len(unknown):,} of the labels, such as "
                f'"{unknown[0]}". Rename them, or name other vectors with --targets.'
            )
        return vectors

    def vocabulary(self, labels: Sequence[str]) -> tuple[list[str], Array]:
        """The words that can name a meaning, with unit vectors: the labels and a dictionary."""
        own = list(dict.fromkeys(labels))
        dictionary = _dictionary()
        words = own + dictionary
        text = TextEncoders([self._encoder], self._settings)
        vectors = unit(
            np.vstack([text.embed(own), embed_all(dictionary, text, self._settings.cache_dir)])
        )
        first: dict[str, int] = {}
        for row in np.flatnonzero(vectors.any(axis=1)).tolist():
            first.setdefault(words[row].casefold(), row)
        rows = list(first.values())
        return [words[row] for row in rows], vectors[rows]


def _dictionary() -> list[str]:
    """The first name of each ImageNet concept, less any that also names a kind of person."""
    people = {name.casefold() for name in wordnet.person_names()}
    names = dict.fromkeys(wordnet.names(wnid)[0] for wnid in wordnet.all_ids())
    return [
        name for name in names if name.casefold() not in people and not wordnet.is_offensive(name)
    ]
