"""A picture's bytes → upright sRGB pixels."""

import hashlib
import importlib
import io
import warnings
from functools import cache, lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile

from wordsight.errors import LimitExceeded, UnreadablePicture
from wordsight.pictures.formats import format_of

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# A picture in memory keeps at least twice this, which is more than any encoder looks at.
_IN_MEMORY_SIDE = 512

# Damaged metadata is passed over. Appended, so that a filter of the caller's own comes first.
warnings.filterwarnings(
    "ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin", append=True
)


def picture_id(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def decode(data: bytes, *, min_side: int, max_pixels: int) -> Image.Image:
    """An upright sRGB picture on white, with no metadata. Of an animation, the first frame.

    A large picture is shrunk as far as is cheap, but its shorter side never below `min_side`.
    """
    kind = format_of(data)
    if kind is None:
        raise UnreadablePicture(
            "The file is not a JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP picture."
            if data
            else "The file is empty."
        )
    try:
        picture = _open(data, kind, max_pixels)
        # A JPEG's own scaling is coarse, so a better filter is left the last step of the way.
        picture.draft(None, (int(1.4 * min_side),) * 2)
        # One call into the decoder, so that threads seldom wait for the interpreter's lock.
        picture.decodermaxblock = len(data)
        picture.load()
        return _normalised(picture, min_side, _turn(picture))
    except Image.DecompressionBombError:
        raise LimitExceeded(
            f"The picture is over the limit of {max_pixels:,} pixels. Shrink it, or raise "
            "WORDSIGHT_MAX_PICTURE_PIXELS."
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise a dozen kinds
        if "MAX_TEXT" in str(error):
            raise LimitExceeded(
                "The PNG picture holds megabytes of metadata. Save it again without."
            ) from None
        raise UnreadablePicture(f"The {kind} picture is damaged or cut short.") from error


def as_file(picture: Image.Image) -> bytes:
    """A file of bounded size that decodes as the picture's own would. The picture is unchanged."""
    out = io.BytesIO()
    try:
        picture.load()  # a TIFF turns itself upright here, and a copy would not know
        _normalised(picture.copy(), _IN_MEMORY_SIDE, _turn(picture)).save(out, "BMP")
    except (OSError, ValueError, AssertionError) as error:
        reason = str(error) or "its file was closed before it was loaded"
        raise UnreadablePicture(f"The PIL image cannot be read: {reason}.") from None
    return out.getvalue()


def thumbnail(picture: Image.Image, size: int) -> bytes:
    """A JPEG with no metadata, whose longer side is at most `size`."""
    scale = size / max(picture.size)
    if scale < 1:
        width, height = (max(1, round(side * scale)) for side in picture.size)
        picture = picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=85, comment=b"", xmp=b"")
    return out.getvalue()


def _open(data: bytes, kind: str, max_pixels: int) -> ImageFile.ImageFile:
    """Read the header alone."""
    _register(kind)
    if Image.MAX_IMAGE_PIXELS is not None and max_pixels > 2 * Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = max_pixels  # or Pillow would refuse what the user has allowed
    # `Image.open` would warn of sizes that are within the limit here.
    picture = Image.OPEN[kind][0](io.BytesIO(data), "")
    if picture.width * picture.height > max_pixels:
        raise Image.DecompressionBombError
    return picture


@cache
def _register(kind: str) -> None:
    """Load one decoder. Left to itself, Pillow would import all fifty."""
    if kind == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener()
    else:
        importlib.import_module(f"PIL.{'WebP' if kind == 'WEBP' else kind.title()}ImagePlugin")


def _normalised(picture: Image.Image, min_side: int, turn: Image.Transpose | None) -> Image.Image:
    profile = picture.info.get("icc_profile")
    picture = _eight_bit(picture)
    # Box averaging aliases, so it stops at twice the size that a better filter will make.
    if (factor := min(picture.size) // (2 * min_side)) > 1:
        picture = picture.reduce(factor)
    alpha = None
    if picture.mode in ("LA", "RGBA"):
        alpha = picture.getchannel("A")
        picture = picture.convert(picture.mode[:-1])
    picture = _srgb(picture, profile if isinstance(profile, bytes) else None)
    if alpha is not None:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)
    if turn is not None:
        picture = picture.transpose(turn)
    elif isinstance(picture, ImageFile.ImageFile):
        picture = picture.copy()  # lets go of the file's bytes and its EXIF
    picture.info = {}
    return picture


def _turn(picture: Image.Image) -> Image.Transpose | None:
    try:
        return _UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF is no reason to lose the picture
        return None


def _eight_bit(picture: Image.Image) -> Image.Image:
    """The picture in mode L, LA, RGB, RGBA or CMYK."""
    if picture.mode.startswith(("I", "F")):
        return _deep_grey(picture)
    if picture.mode == "LAB":
        lab, srgb = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(lab, srgb, "LAB", "RGB").apply(picture)
    if picture.mode == "CMYK":
        return picture
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if picture.has_transparency_data else ""
    return picture if picture.mode == mode else picture.convert(mode)


def _deep_grey(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip every level above 255 to white."""
    levels = np.asarray(picture)
    if picture.mode.startswith("I;16"):
        grey = (levels >> 8).astype(np.uint8)
    else:
        # 32-bit and floating-point pictures have no agreed white, so they use their own range.
        levels = np.nan_to_num(levels.astype(np.float32), posinf=0, neginf=0)
        low, high = min(float(levels.min()), 0.0), float(levels.max())
        grey = ((levels - low) * (255 / (high - low or 1))).round().astype(np.uint8)
    if "transparency" in picture.info:
        grey[levels == picture.info["transparency"]] = 255
    return Image.fromarray(grey)


def _srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    if profile and (transform := _transform(profile, picture.mode)):
        return transform.apply(picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is sRGB already, is damaged, or is for another kind of picture."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "RGB" and (source.profile.profile_description or "").startswith("sRGB IEC"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
