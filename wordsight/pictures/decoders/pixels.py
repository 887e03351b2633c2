"""Decoded pixels of any depth and colour model → a small, upright, opaque sRGB picture.

A large picture is converted a strip at a time, so it is never copied at full size.
"""

import io
import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageFilter

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_STRIP_PIXELS = 2**21
# On white, a colour with every channel above the first level is faint, and above the second unseen.
_PALE, _WHITE = 190, 235
# The backdrop of pale drawings. Both white and black lines show on it.
_GREY = (96, 96, 96)

# (height, width) or (height, width, channels): grey or RGB, then perhaps alpha.
Samples = NDArray[Any]


class Decoded(NamedTuple):
    pixels: Image.Image | Samples
    profile: bytes | None = None
    orientation: int = 1  # as EXIF numbers it

    @classmethod
    def of(cls, picture: Image.Image) -> "Decoded":
        picture.load()  # a TIFF turns itself upright here, and drops its orientation
        return cls(picture, profile_of(picture), orientation_of(picture))


def profile_of(picture: Image.Image) -> bytes | None:
    profile = picture.info.get("icc_profile")
    return profile if isinstance(profile, bytes) else None


def orientation_of(picture: Image.Image) -> int:
    try:
        # A PNG's own `getexif` would decode all its pixels first.
        return int(Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged EXIF is no reason to lose the picture
        return 1


def normalised(decoded: Decoded, min_side: int) -> Image.Image:
    """A new RGB picture with no metadata. The decoded one is unchanged."""
    picture = _shrunk(decoded.pixels, min_side)
    alpha = None
    if picture.mode in ("LA", "RGBA"):
        alpha = picture.getchannel("A")
        picture = picture.convert(picture.mode[:-1])
    if decoded.profile and (transform := _to_srgb(decoded.profile, picture.mode)):
        picture = transform.apply(picture)
    elif picture.mode != "RGB":
        picture = picture.convert("RGB")
    if alpha is not None and alpha.getextrema() != (255, 255):
        backdrop = _GREY if _is_lost_on_white(picture, alpha) else "white"
        picture = Image.composite(picture, Image.new("RGB", picture.size, backdrop), alpha)
    if decoded.orientation in _UPRIGHT:
        picture = picture.transpose(_UPRIGHT[decoded.orientation])
    picture.info = {}
    return picture


def _shrunk(pixels: Image.Image | Samples, min_side: int) -> Image.Image:
    """A new picture in mode L, LA, RGB, RGBA or CMYK."""
    height, width = pixels.size[::-1] if isinstance(pixels, Image.Image) else pixels.shape[:2]
    # Box averaging aliases, so it stops at twice the size that a better filter will make.
    factor = max(1, min(width, height) // (2 * min_side))
    # A very long picture shrinks further, or the result itself would take hundreds of megabytes.
    factor = max(factor, math.isqrt(width * height // max(2**22, 64 * min_side**2)))
    if isinstance(pixels, Image.Image) and _eight_bit_mode(pixels) == pixels.mode in ("L", "RGB"):
        return pixels.reduce(factor)
    rows = factor * max(1, _STRIP_PIXELS // (width * factor))
    strips = partial(_strips, pixels, height, rows)
    convert: Callable[[Any], Image.Image] = _eight_bit
    if not isinstance(pixels, Image.Image):
        convert = partial(_from_samples, levels=_levels(strips(), pixels.dtype))
    elif pixels.mode.startswith(("I", "F")):
        levels = _levels(strips(), np.dtype("u2" if pixels.mode.startswith("I;16") else "f4"))
        convert = partial(_from_samples, levels=levels, key=pixels.info.get("transparency"))
    parts = [convert(strip).reduce(factor) for strip in strips()]
    whole = Image.new(parts[0].mode, (parts[0].width, sum(part.height for part in parts)))
    for number, part in enumerate(parts):
        whole.paste(part, (0, number * rows // factor))
    return whole


def _strips(pixels: Image.Image | Samples, height: int, rows: int) -> Iterator[Any]:
    for top in range(0, height, rows):
        bottom = min(height, top + rows)
        if not isinstance(pixels, Image.Image):
            yield pixels[top:bottom]
        elif rows >= height:
            yield pixels
        else:
            # This is a crop. `crop` itself would apply the host program's MAX_IMAGE_PIXELS.
            box = (0, top, pixels.width, bottom)
            yield pixels.resize((pixels.width, bottom - top), Image.Resampling.NEAREST, box)


def _eight_bit_mode(picture: Image.Image) -> str:
    if picture.mode == "CMYK":
        return picture.mode
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    return mode + "A" * picture.has_transparency_data


def _eight_bit(picture: Image.Image) -> Image.Image:
    if picture.mode == "LAB":
        return _lab_to_srgb().apply(picture)
    mode = _eight_bit_mode(picture)
    return picture if picture.mode == mode else picture.convert(mode)


def _levels(strips: Iterator[Any], dtype: np.dtype[Any]) -> tuple[float, float] | None:
    """The sample values to show as black and white. None stands for an integer's whole range.

    Cameras and scanners often store 10 or 12 bits in 16, which would look black. A picture that
    spans under a quarter of its range is therefore stretched, as scientific viewers do.
    """
    if dtype == np.uint8:
        return None
    colours = (_split(np.asarray(strip))[0] for strip in strips)
    lows, highs = zip(*((float(each.min()), float(each.max())) for each in colours), strict=True)
    low, high = min(lows), max(highs)
    # 32-bit and floating-point pictures have no agreed white, so their brightest value is used.
    black, white = (0, 2**16) if dtype == np.uint16 else (min(low, 0), high)
    if 0 < high - low < (white - black) / 4:
        return low, high
    return None if dtype == np.uint16 else (black, white)


def _split(samples: Samples) -> tuple[Samples, Samples]:
    """The colour channels, with no NaN or infinity, and the alpha channel, which may be empty."""
    samples = np.atleast_3d(samples)
    if samples.dtype.kind == "f":
        # Maps mark a missing value with the largest float.
        samples = np.where(np.abs(samples.astype(np.float32)) < 1e30, samples, 0)
    count = 3 if samples.shape[2] >= 3 else 1
    return samples[..., :count], samples[..., count : count + 1]


def _from_samples(
    strip: Any, levels: tuple[float, float] | None, key: int | None = None
) -> Image.Image:
    """`key` is the one grey level that is transparent."""
    samples = np.asarray(strip)
    if samples.dtype == np.uint8 and samples.shape[2:] in ((), (2,), (3,), (4,)):
        return Image.fromarray(samples)
    colour, alpha = _split(samples)
    if key is not None:
        alpha = (colour != key).astype(np.float32)
    channels = np.dstack([_scaled(colour, levels), _scaled(alpha, None)])
    return Image.fromarray(channels[..., 0] if channels.shape[2] == 1 else channels)


def _scaled(samples: Samples, levels: tuple[float, float] | None) -> NDArray[np.uint8]:
    if levels is None and samples.dtype.kind == "u":
        return (samples >> 8 * (samples.itemsize - 1)).astype(np.uint8)
    black, white = levels or (0, 1)
    scaled = (samples.astype(np.float32) - black) * (255 / (white - black or 1))
    return scaled.round().clip(0, 255).astype(np.uint8)


def _is_lost_on_white(picture: Image.Image, alpha: Image.Image) -> bool:
    """Whether the drawing is nearly all pale, or a third of its outline is white."""
    small = Image.merge("RGBA", (*picture.split(), alpha)).reduce(max(picture.size) // 256 + 1)
    pixels = np.asarray(small)
    darkest, opacity = pixels[..., :3].min(axis=2), pixels[..., 3].astype(np.float32)
    clearest_neighbour = np.asarray(small.getchannel("A").filter(ImageFilter.MinFilter(3)))
    outline = opacity * (255 - clearest_neighbour)
    return bool(
        opacity[darkest > _PALE].sum() > 0.9 * opacity.sum()
        or outline[darkest > _WHITE].sum() > outline.sum() / 3
    )


@lru_cache(maxsize=1)
def _lab_to_srgb() -> ImageCms.ImageCmsTransform:
    lab, srgb = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
    return ImageCms.buildTransform(lab, srgb, "LAB", "RGB")


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is sRGB already, is damaged, or is for another kind of picture."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "RGB" and (source.profile.profile_description or "").startswith("sRGB IEC"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
