import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from tests.needs import shared
from tests.pictures.drawn import decoded, distance, saved, scene
from wordsight.errors import LimitExceeded, UnreadablePicture
from wordsight.pictures.decode import decode, thumbnail
from wordsight.vectors.arrays import unit

pytestmark = pytest.mark.filterwarnings(r"ignore:::PIL\.")

FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP"]


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_gives_its_picture_and_a_cut_file_is_refused(kind):
    data = saved(scene(), kind)
    picture = decoded(data)
    assert picture.mode == "RGB"
    assert distance(picture, scene()) < 5
    with pytest.raises(UnreadablePicture, match="damaged"):
        decoded(data[: len(data) // 2])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright_once(kind, orientation):
    stored = scene()
    exif = stored.getexif()
    exif[274] = orientation
    upright = ImageOps.exif_transpose(stored)
    assert distance(decoded(saved(stored, kind, exif=exif.tobytes())), upright) < 5


def test_damaged_exif_does_not_lose_the_picture():
    data = saved(scene(), "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xffrubbish")
    assert distance(decoded(data), scene()) < 5


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("LAB", "TIFF")]
)
def test_other_colour_models_keep_their_colours(mode, kind):
    converted = scene().quantize() if mode == "P" else scene().convert(mode)
    assert distance(decoded(saved(converted, kind)), scene()) < 5


@pytest.mark.parametrize(
    ("dtype", "scale", "kind"),
    [("<u2", 257, "PNG"), (">u2", 257, "TIFF"), ("<i4", 257, "TIFF"), ("<f4", 1 / 255, "TIFF")],
)
def test_deep_grey_is_scaled_and_not_clipped(dtype, scale, kind):
    ramp = np.arange(256.0).reshape(16, 16)
    data = saved(Image.fromarray((ramp * scale).astype(dtype)), kind)
    assert np.array_equal(np.asarray(decoded(data))[..., 1], ramp)


def test_transparency_goes_on_white():
    pixels = np.array([[[0, 0, 0, 0], [0, 0, 0, 128], [0, 0, 0, 255]]], np.uint8)
    for mode in ("RGBA", "LA"):
        picture = decoded(saved(Image.fromarray(pixels).convert(mode), "PNG"))
        assert np.asarray(picture)[0, :, 0].tolist() == [255, 127, 0]
    for kind in ("GIF", "PNG"):
        keyed = saved(Image.new("P", (4, 4), 0), kind, transparency=0)
        assert decoded(keyed).getpixel((0, 0)) == (255, 255, 255)


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same profile with its red and blue primaries exchanged.
    swapped = srgb.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    picture = decoded(saved(scene(), "PNG", icc_profile=swapped))
    assert distance(picture, np.asarray(scene())[..., ::-1]) < 2
    assert distance(decoded(saved(scene(), "PNG", icc_profile=b"rubbish")), scene()) == 0


@given(st.integers(1, 900), st.integers(1, 900), st.integers(8, 200), st.sampled_from(FORMATS[:2]))
def test_shrinking_keeps_the_shape_and_stops_at_min_side(width, height, min_side, kind):
    picture = decoded(saved(scene(width, height), kind), min_side)
    assert min(width, height, min_side) <= min(picture.size) <= 4 * min_side
    assert abs(picture.width * height - picture.height * width) <= width + height


def test_too_many_pixels_are_refused_from_the_header():
    data = saved(scene(), "PNG")
    for side in (10_001, 100_000):
        header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
        with pytest.raises(LimitExceeded, match="100,000,000 pixels"):
            decoded(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_other_files_are_refused():
    for data in (b"", b"<html>", saved(scene(), "EPS"), saved(scene(), "ICO")):
        with pytest.raises(UnreadablePicture, match=r"empty|not a JPEG"):
            decoded(data)


@given(st.sampled_from(FORMATS), st.integers(0, 400), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_a_picture_or_a_clear_error(kind, place, noise):
    data = saved(scene(16, 16), kind)
    with suppress(UnreadablePicture, LimitExceeded):
        damaged = data[:place] + noise + data[place + len(noise) :]
        assert decode(damaged, min_side=8, max_pixels=10**5).mode == "RGB"


def test_a_thumbnail_has_its_size_and_no_metadata():
    exif = Image.Exif()
    exif[0x010F] = "secret camera"
    exif.get_ifd(0x8825)[2] = (51.0, 30.0, 0.0)
    data = saved(scene(3000, 100), "JPEG", exif=exif, comment="secret", xmp=b"<x>secret</x>")
    for picture in (decoded(data), Image.open(io.BytesIO(data))):
        for size, expected in ((300, (300, 10)), (4, (4, 1)), (5000, (3000, 100))):
            small = thumbnail(picture, size)
            assert b"secret" not in small
            assert Image.open(io.BytesIO(small)).size == expected
            assert not Image.open(io.BytesIO(small)).getexif()


def test_pngsuite_decodes_and_16_bits_match_their_twins():
    files = {path.stem: path.read_bytes() for path in shared("image-formats/png").iterdir()}
    pictures = {name: decoded(data) for name, data in files.items()}
    for name, data in files.items():
        if name.startswith("basi"):
            assert distance(pictures[name], pictures[name.replace("basi", "basn")]) == 0
        if name.startswith("tb"):
            assert pictures[name].getpixel((0, 0)) == (255, 255, 255), name
        if name.endswith("0g16") and name.startswith("bas"):
            # The suite draws another pattern at each depth, so the twin is made here.
            twin = (np.asarray(Image.open(io.BytesIO(data))) / 257).round()
            assert distance(np.asarray(pictures[name])[..., 0], twin) < 1


def test_all_eight_orientations_give_the_same_features(model):
    files = sorted(shared("image-formats/exif").iterdir())
    pictures = [decoded(path.read_bytes()) for path in files]
    for picture in pictures:
        # Each file shows its own number in the middle, which the encoder would notice.
        width, height = picture.size
        picture.paste("grey", (width * 2 // 5, height // 3, width * 3 // 5, height * 2 // 3))
    features = unit([each.vector for each in model.embed_image(pictures).results])
    assert len(features) == 8
    assert (features @ features.T).min() >= 0.98
