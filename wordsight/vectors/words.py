"""How words and their language vectors are compared."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import xxhash
from numpy.typing import NDArray

from wordsight.vectors.arrays import Array, unit


def word_key(word: str) -> str:
    """The same for two spellings that differ only in case, spacing or underscores."""
    return " ".join(unicodedata.normalize("NFC", word).casefold().replace("_", " ").split())


def word_hashes(words: Iterable[str]) -> NDArray[np.uint64]:
    """A stored column of these finds a word without a dictionary being built at start."""
    keys = (word_key(word).encode(errors="replace") for word in words)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, keys), dtype=np.uint64)


def balanced(language: Array, widths: Sequence[int]) -> Array:
    """Unit rows in which every encoder that knows the word counts alike: (n, d_text)."""
    if len(widths) == 1:
        return unit(language)
    parts = np.split(language, np.cumsum(widths)[:-1], axis=1)
    return unit(np.hstack([unit(part) for part in parts]))
