"""Pins and bans. They are marks in the list of removals, so they outlast builds in the same way.

pin:ID:TEXT    that picture comes first for the text
ban:ID:TEXT    that picture never answers the text
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from wordsight.vectors.words import word_key

Kind = Literal["pin", "ban"]


class Pin(NamedTuple):
    """A pin or a ban."""

    kind: Kind
    id: str
    text: str  # as `word_key` gives it

    @property
    def mark(self) -> str:
        return f"{self.kind}:{self.id}:{quote(self.text, safe='')}"


def pin_of(kind: Kind, picture_id: str, text: str) -> Pin:
    return Pin(kind, picture_id, word_key(text))


def pins_by_text(marks: Iterable[str]) -> dict[str, tuple[Pin, ...]]:
    found: dict[str, list[Pin]] = {}
    for mark in sorted(mark for mark in marks if mark.startswith(("pin:", "ban:"))):
        kind, picture_id, quoted = mark.split(":")
        pin = Pin("pin" if kind == "pin" else "ban", picture_id, unquote(quoted))
        found.setdefault(pin.text, []).append(pin)
    return {text: tuple(pins) for text, pins in found.items()}
