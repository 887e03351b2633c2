"""What an opener knows of a picture before any pixel is decoded."""

from collections.abc import Callable
from typing import NamedTuple

from PIL import Image

from wordsight.pictures.decoders.pixels import Decoded


class Header(NamedTuple):
    size: tuple[int, int]
    cost: int  # about the most bytes that `load` holds at one time
    load: Callable[[], Decoded]


def stored_bytes(picture: Image.Image) -> int:
    """The memory that Pillow takes for the loaded picture."""
    depth = 1 if picture.mode in ("1", "L", "P") else 2 if picture.mode.startswith("I;16") else 4
    return picture.width * picture.height * depth
