"""A picture of a source, before it is read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from wordsight.errors import LimitExceeded

# How many files at URLs are asked for at once.
REQUESTS_AT_ONCE = 16


class Place(Protocol):
    """Where a picture's bytes lie. It is picklable, and means the same in any process."""

    @property
    def remote(self) -> bool:
        """Whether reading it is a request of its own, best made beside others."""

    def read(self, max_bytes: int) -> bytes: ...


@dataclass(slots=True)
class Entry:
    path: str  # relative to the source, with forward slashes, and unique in it
    place: Place
    stamp: str  # changes when the picture does
    label: str | None = None
    extra: dict[str, str] = field(default_factory=dict)

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,) if self.label else ()


def limited(read: Callable[[], bytes], size: int, max_bytes: int) -> bytes:
    if size > max_bytes:
        raise LimitExceeded(
            f"The picture is over the limit of {max_bytes:,} bytes. Shrink it, or raise "
            "WORDSIGHT_MAX_PICTURE_BYTES."
        )
    return read()


def storable(name: str) -> str:
    """A file's name as valid text: bytes that are not UTF-8 are spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
