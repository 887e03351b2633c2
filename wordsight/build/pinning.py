"""Setting and withdrawing pins and bans."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from wordsight.build.removal import picture_ids
from wordsight.bundle import Bundle
from wordsight.bundle.pins import Kind, Pin, pin_of, pins_by_text
from wordsight.errors import InvalidInput, NotFound, WordsightError
from wordsight.requests import clean_text
from wordsight.settings import Settings
from wordsight.vectors.words import word_key

if TYPE_CHECKING:
    from wordsight.build.files import File

TEXT_COLUMNS = ("text", "word", "query")
PICTURE_COLUMNS = ("picture", "path", "image", "id")


def set_pins(
    bundle: Bundle, kind: Kind, pairs: Sequence[tuple[str, str]], settings: Settings
) -> int:
    """Set all of the (text, picture) pairs or, on an error, none. Return how many are set."""
    bundle.mend()
    ids = picture_ids(bundle.open(), [picture for _, picture in pairs])
    new = {pin_of(kind, ids[picture], _checked(text, settings)) for text, picture in pairs}
    texts = [pin.text for pin in new]
    if kind == "pin" and len(set(texts)) < len(texts):
        twice = next(text for text in texts if texts.count(text) > 1)
        raise InvalidInput(f'"{twice}" is given two pictures, and a text has one pin. Choose one.')

    def outdated(marks: Iterable[str]) -> list[str]:
        # A text has one pin, and a picture is not both pinned and banned for it.
        known = pins_by_text(marks)
        return [
            old.mark
            for pin in new
            for old in known.get(pin.text, ())
            if old != pin and (old.id == pin.id or old.kind == pin.kind == "pin")
        ]

    bundle.change_marks(lambda marks: marks.difference(outdated(marks)) | {p.mark for p in new})
    return len(new)


def unpin(bundle: Bundle, text: str) -> int:
    """Withdraw a text's pin and its bans, and return how many there were."""
    bundle.mend()
    if not (pins := pins_by_text(bundle.removed()).get(word_key(text))):
        raise NotFound(f'"{text}" has no pin and no ban.')
    bundle.change_removals(restore=[pin.mark for pin in pins])
    return len(pins)


def read_pairs(address: str) -> list[tuple[str, str]]:
    from wordsight.tables import read_table

    table = read_table(address, expect=[*TEXT_COLUMNS, *PICTURE_COLUMNS])
    hint = "A table of pins or bans has the columns text and picture."
    text_at, picture_at = (table.index(*n, hint=hint) for n in (TEXT_COLUMNS, PICTURE_COLUMNS))
    pairs = [(row[text_at].strip(), row[picture_at].strip()) for row in table]
    if half := next((pair for pair in pairs if any(pair) and not all(pair)), None):
        raise InvalidInput(f'In {table.name}, "{max(half)}" lacks its text or its picture.')
    return [pair for pair in pairs if all(pair)]


def follow_edits(bundle: Bundle, before: "list[File]", after: "list[File]") -> None:
    """An edited file has a new id, so give that the pins and bans of the old one."""
    pins = [pin for pins in pins_by_text(bundle.removed()).values() for pin in pins]
    if not pins:
        return
    now, ids = {(f.source, f.path): f.id for f in after}, {f.id for f in after}
    edited = {
        f.id: now[f.source, f.path] for f in before if f.id not in ids and (f.source, f.path) in now
    }
    moved: list[Pin] = [pin._replace(id=edited[pin.id]) for pin in pins if pin.id in edited]
    if moved:
        # The old marks stay too, for a rollback.
        bundle.change_removals(remove=[pin.mark for pin in moved])


def _checked(text: str, settings: Settings) -> str:
    cleaned = clean_text(text.encode(errors="replace").decode(), settings)
    if isinstance(cleaned, WordsightError):
        raise cleaned
    return cleaned
