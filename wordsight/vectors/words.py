"""How words and their language vectors are compared."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from wordsight.vectors.arrays import Array, unit


def word_key(word: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """The same for two spellings that differ only in case, spacing or underscores.

    Bundles store hashes of the default key, so changing it would change their answers.
    """
    return " ".join(unicodedata.normalize(form, word).casefold().replace("_", " ").split())


def word_hashes(words: Iterable[str]) -> NDArray[np.uint64]:
    """Hashes of the words' keys. A bundle stores them, so that loading builds no dictionary."""
    keys = (word_key(word).encode(errors="replace") for word in words)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, keys), dtype=np.uint64)


def balanced(language: Array, widths: Sequence[int]) -> Array:
    """Scale each encoder's columns to equal length, then each row to length 1: (n, d_text)."""
    if len(widths) == 1:
        return unit(language)
    parts = np.split(language, np.cumsum(widths)[:-1], axis=1)
    return unit(np.hstack([unit(part) for part in parts]))
