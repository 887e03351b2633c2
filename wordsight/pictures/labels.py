"""A cell's text → its labels."""

import ast
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import orjson

from wordsight.tables import cell_text

LABEL_COLUMNS = ("label", "labels", "class", "category")

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# As pandas writes a Python list, or a NumPy array, into a CSV file.
_PYTHON_LIST = re.compile(rf"\[(?:(?:{_QUOTED})[,\s]*)+\]")
_ZERO_WIDTH = re.compile("[\u200b\u2060\ufeff]")


class Row(NamedTuple):
    """What a table says of one picture."""

    labels: tuple[str, ...]
    extra: dict[str, str]


def labels_in(cell: str) -> tuple[str, ...]:
    """A list in brackets holds several. Any other text is one label, commas and all."""
    cell = cell.strip()
    with suppress(ValueError, SyntaxError):
        if _PYTHON_LIST.fullmatch(cell) and "'" in cell:
            return tidied(map(ast.literal_eval, re.findall(_QUOTED, cell)))
        if cell.startswith("["):
            return tidied(map(cell_text, orjson.loads(cell)))
    return tidied([cell])


def tidied(labels: Iterable[str]) -> tuple[str, ...]:
    """Each label once, and none that is blank."""
    return tuple(dict.fromkeys(filter(None, map(plainly_spaced, labels))))


def plainly_spaced(text: str) -> str:
    """With composed accents, and one ordinary space for any run of spaces of any kind."""
    return " ".join(_ZERO_WIDTH.sub("", unicodedata.normalize("NFC", text)).split())
