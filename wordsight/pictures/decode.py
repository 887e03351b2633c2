"""A picture's bytes → upright sRGB pixels."""

import hashlib
import io
import logging
import warnings
from collections.abc import Callable

from PIL import Image

from wordsight.errors import LimitExceeded, UnreadablePicture, WordsightError
from wordsight.pictures.decoders import jpeg, jxl, png, rasters, raw, svg
from wordsight.pictures.decoders.budget import DECODING
from wordsight.pictures.decoders.header import Header
from wordsight.pictures.decoders.pixels import Decoded, normalised
from wordsight.pictures.formats import format_of

# Each takes the file, and the shortest side that is wanted.
_OPENERS: dict[str, Callable[[bytes, int], Header]] = {
    "JPEG": jpeg.open_jpeg,
    "PNG": png.open_png,
    "WebP": rasters.open_webp,
    "HEIC": rasters.open_heif,
    "AVIF": rasters.open_avif,
    "JPEG XL": jxl.open_jxl,
    "TIFF": rasters.open_tiff,
    "GIF": rasters.open_gif,
    "BMP": rasters.open_bmp,
    "SVG": svg.open_svg,
    "camera raw": raw.open_raw,
}

# Decoders take memory for each row and column, however few pixels it has.
MAX_SIDE = 250_000
# A picture in memory keeps at least twice this, which is more than any encoder looks at.
_IN_MEMORY_SIDE = 512

# Damaged metadata is passed over. Appended, so that a filter of the caller's own comes first.
warnings.filterwarnings(
    "ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin", append=True
)
# It warns of every interlaced PNG, which it decodes correctly.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)


def picture_id(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def decode(data: bytes, *, min_side: int, max_pixels: int) -> Image.Image:
    """An upright, opaque sRGB picture with no metadata. Of an animation, the first frame.

    A large picture is shrunk as far as is cheap. Its shorter side stays at least `min_side`,
    unless it is over 64 times as long as it is wide. The call may wait for other threads'
    pictures, so that a process's decoding stays within its memory budget.
    """
    kind = format_of(data)
    if kind is None:
        raise UnreadablePicture(
            f"The file is not a {', '.join(_OPENERS)} picture." if data else "The file is empty."
        )
    if kind == "TIFF" and raw.is_raw_tiff(data):
        kind = "camera raw"
    try:
        header = _OPENERS[kind](data, min_side)
        _check_size(*header.size, max_pixels)
        with DECODING.reserve(header.cost):
            picture = normalised(header.load(), min_side)
            del header  # it holds the full-size pixels, which must go before the next are decoded
        return picture
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise LimitExceeded(
            f"The {kind} picture has more pixels than PIL.Image.MAX_IMAGE_PIXELS allows. Shrink it."
        ) from None
    except (WordsightError, MemoryError):
        raise
    except Exception:  # decoders raise a dozen kinds, and their tracebacks hold the pixels
        pass
    raise UnreadablePicture(f"The {kind} picture is damaged or cut short.")


def as_file(picture: Image.Image) -> bytes:
    """A file of bounded size that decodes as the picture's own would. The picture is unchanged."""
    out = io.BytesIO()
    try:
        if 0 in picture.size:
            raise ValueError("it has no pixels")
        normalised(Decoded.of(picture), _IN_MEMORY_SIDE).save(out, "BMP")
    except (OSError, ValueError, SyntaxError, EOFError, AssertionError) as error:
        reason = str(error) or "its file was closed before it was loaded"
        raise UnreadablePicture(f"The PIL image cannot be read: {reason}.") from None
    return out.getvalue()


def thumbnail(picture: Image.Image, size: int) -> bytes:
    """The whole picture as a JPEG with no metadata, whose longer side is at most `size`."""
    scale = size / max(picture.size)
    if scale < 1:
        width, height = (max(1, round(side * scale)) for side in picture.size)
        picture = picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=85, comment=b"", xmp=b"")
    return out.getvalue()


def _check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise LimitExceeded(
            f"The picture is over the limit of {max_pixels:,} pixels. Shrink it, or raise "
            "WORDSIGHT_MAX_PICTURE_PIXELS."
        )
    if max(width, height) > MAX_SIDE:
        raise LimitExceeded(
            f"The picture has a side of {max(width, height):,} pixels; the limit is "
            f"{MAX_SIDE:,}. Shrink it."
        )
