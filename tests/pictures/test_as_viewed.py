"""Files that a viewer opens decode to what the viewer shows."""

import base64
import gzip
import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

from tests.pictures.drawn import decoded, distance, dng, png_chunk, saved, scene
from wordsight.errors import LimitExceeded, UnreadablePicture
from wordsight.pictures.decode import decode, thumbnail
from wordsight.pictures.decoders import raw, svg

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8))


def svg_of(body):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {namespaces} viewBox="0 0 96 64">{body}</svg>'.encode()


def ring(colour):
    drawing = Image.new("RGBA", (64, 64), (255, 255, 255, 0))
    ImageDraw.Draw(drawing).ellipse((8, 8, 56, 56), outline=colour, width=6)
    return drawing


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "TIFF"])
@pytest.mark.parametrize("colour", ["white", "#ccc", "#ffd", "black", "#666"])
def test_a_drawing_on_transparency_stands_out_from_its_backdrop(colour, kind):
    picture = decoded(saved(ring(colour), kind, lossless=True)).convert("L")
    assert abs(picture.getpixel((10, 32)) - picture.getpixel((32, 32))) > 90


def test_both_halves_of_a_white_and_black_logo_show():
    logo = ring("white")
    logo.paste(ring("black").crop((32, 0, 64, 64)), (32, 0))
    left, middle, right = np.asarray(decoded(saved(logo, "PNG")), int)[32, [10, 32, 54], 0]
    assert min(left - middle, middle - right) > 90


def test_a_white_shape_with_a_dark_outline_stays_on_white():
    drawing = Image.new("RGBA", (64, 64))
    ImageDraw.Draw(drawing).ellipse((8, 8, 56, 56), "white", "black", width=3)
    assert decoded(saved(drawing, "PNG")).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("encode", ["png_encode", "tiff_encode", "jpegxl_encode"])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(("black", "white"), [(0, 1023), (0, 4095), (29000, 31000), (0, 65535)])
def test_a_picture_that_uses_part_of_16_bits_is_shown_in_full(black, white, channels, encode):
    ramp = np.arange(256.0).reshape(16, 16)
    samples = np.dstack([black + ramp * (white - black) / 255] * channels).round().astype("u2")
    samples[..., 3:] = 65535
    options = {"extrasample": 2} if (encode, channels) == ("tiff_encode", 4) else {}
    data = getattr(imagecodecs, encode)(samples.squeeze(), **options)
    assert distance(np.asarray(decoded(bytes(data)))[..., 1], ramp) < 0.5


def test_a_dim_16_bit_photograph_stays_dim():
    ramp = np.arange(128).reshape(8, 16)
    data = saved(Image.fromarray((ramp * 257).astype("u2")), "PNG")
    assert np.array_equal(np.asarray(decoded(data))[..., 0], ramp)


@pytest.mark.parametrize("size", [(6000, 300), (300, 6000)])
def test_the_thumbnail_of_a_panorama_or_long_screenshot_shows_both_ends(size):
    small = Image.open(io.BytesIO(thumbnail(decoded(saved(scene(*size), "PNG")), 400)))
    assert sorted(small.size) == [20, 400]
    assert distance(small, scene(*small.size)) < 10


def segment(marker, content):
    return bytes([0xFF, marker]) + struct.pack(">H", len(content) + 2) + content


def exif_with_resolution(kind, count):
    tags = [(274, 3, 1, 3), (282, kind, count, 0), (296, 3, 1, 2)]
    entries = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    return b"Exif\0\0II*\0\x08\0\0\0\3\0" + entries + bytes(4)


@pytest.mark.parametrize(("kind", "count"), [(2, 1), (1, 1), (7, 1)])
def test_an_odd_exif_resolution_loses_neither_the_picture_nor_its_orientation(kind, count):
    data = saved(scene(), "JPEG", exif=exif_with_resolution(kind, count))
    assert distance(decoded(data), scene().rotate(180)) < 5


@pytest.mark.parametrize(
    "odd",
    [
        segment(0xE0, b"JFIF"),
        segment(0xEE, b"Adobe"),
        segment(0xED, b"Photoshop 3.0\08BIM\4\4"),
        segment(0xE2, b"ICC_PROFILE\0"),
        segment(0xE2, b"MPF\0rubbish"),
        segment(0xFE, b"note") + b"stray bytes",
    ],
)
def test_odd_jpeg_metadata_is_passed_over(odd):
    data = saved(scene(), "JPEG")
    assert distance(decoded(data[:2] + odd + data[2:]), decoded(data)) == 0


@pytest.mark.parametrize(
    "odd",
    [
        png_chunk(b"zTXt", b"history\0\0" + zlib.compress(b"x" * 2**21)),
        png_chunk(b"iCCP", b"large\0\0" + zlib.compress(b"x" * 2**21)),
        png_chunk(b"iCCP", b"unknown method\0\7"),
        png_chunk(b"tEXt", b"wrong\0checksum")[:-1] + b"?",
        png_chunk(b"pHYs", b"short"),
        png_chunk(b"eXIf", b"rubbish"),
    ],
    ids=lambda odd: odd[4:16].decode(errors="replace"),
)
def test_odd_png_metadata_is_passed_over(odd):
    data = saved(scene(), "PNG")
    for place in (33, -12):
        assert distance(decoded(data[:place] + odd + data[place:]), scene()) == 0


@pytest.mark.parametrize("kind", ["AVIF", "WEBP", "HEIF"])
def test_damaged_exif_is_passed_over_in_other_formats(kind):
    exif = Image.Exif()
    exif[271] = "camera"
    data = saved(scene(), kind, exif=exif.tobytes())
    assert distance(decoded(data.replace(b"MM\0*", b"????")), scene()) < 5


def test_a_webp_that_is_cut_within_its_metadata_is_read():
    data = saved(scene(), "WEBP", xmp=b"<x>" + bytes(99) + b"</x>")
    assert distance(decoded(data[:-50]), decoded(data)) == 0


def test_a_tiff_whose_exif_points_nowhere_is_read():
    data = saved(scene(), "TIFF", tiffinfo={40000: 2**31})
    for group in (34665, 34853, 40965):
        broken = data.replace(struct.pack("<HH", 40000, 4), struct.pack("<HH", group, 4))
        assert broken != data
        assert distance(decoded(broken), scene()) == 0


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}, {"optimize": True}]
)
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(options):
    data = saved(NOISE, "JPEG", **options)
    whole = decoded(data)
    for ending in (b"", b"\xff", bytes(100)):
        assert distance(decoded(data[:-2] + ending), whole) == 0
    for length in range(3, len(data) - 4):
        with pytest.raises(UnreadablePicture, match="cut short"):
            decoded(data[:length])


@pytest.mark.parametrize(("kind", "marker"), [("PNG", 12), ("PNG", 16), ("GIF", 1), ("GIF", 2)])
def test_other_formats_may_lack_their_end_marker(kind, marker):
    data = saved(NOISE, kind)
    assert distance(decoded(data[:-marker]), decoded(data)) == 0
    with pytest.raises(UnreadablePicture, match="cut short"):
        decoded(data[:-40])


def test_a_jpeg_goes_to_its_decoder_in_one_piece(monkeypatch):
    """Fails if Pillow stops heeding `decodermaxblock`, which it does not document."""
    data, reads, read = saved(NOISE.resize((900, 900)), "JPEG"), [], JpegImageFile.load_read
    monkeypatch.setattr(JpegImageFile, "load_read", lambda *a: reads.append(a) or read(*a))
    decoded(data)
    assert len(data) > 2**16
    assert len(reads) == 1


@pytest.mark.parametrize("container", [False, True])
@pytest.mark.parametrize("size", [(96, 64), (64, 64), (97, 601), (1000, 750)])
def test_jpeg_xl_is_read_and_its_size_is_checked_first(size, container):
    samples = np.asarray(scene(*size))
    data = bytes(imagecodecs.jpegxl_encode(samples, effort=1, usecontainer=container))
    assert distance(decode(data, min_side=999, max_pixels=size[0] * size[1]), samples) < 1
    with pytest.raises(LimitExceeded):
        decode(data[:80], min_side=999, max_pixels=size[0] * size[1] - 1)
    with pytest.raises(UnreadablePicture, match="cut short"):
        decoded(data[:-20])


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
@pytest.mark.parametrize("jpeg", [False, True])
def test_a_camera_raw_file_shows_its_preview_upright(orientation, jpeg):
    preview = scene()
    preview.getexif()[274] = orientation
    assert distance(decoded(dng(scene(), orientation, jpeg)), ImageOps.exif_transpose(preview)) < 5


def test_without_its_extra_a_camera_raw_file_names_it(monkeypatch):
    monkeypatch.setattr(raw, "find_spec", lambda name: None)
    with pytest.raises(UnreadablePicture, match=r'pip install "\.\[raw\]"'):
        decoded(dng(scene()))


def test_an_svg_is_drawn_with_its_own_pictures_links_and_text():
    inside = base64.b64encode(saved(scene(), "PNG")).decode()
    image = f'<image id="a" width="96" height="64" href="data:image/png;base64,{inside}"/>'
    drawing = svg_of(f'<defs>{image}</defs><use xlink:href="#a"/>')
    prologue = b'<?xml version="1.0"?>\n<!-- <b> -->\n<!DOCTYPE svg [<!ENTITY a "b">]>\n'
    for data in (prologue + drawing, gzip.compress(drawing)):
        picture = decoded(data)
        assert distance(picture, scene(*picture.size)) < 5
    text = decoded(svg_of('<text y="40" font-size="40" font-family="Arial">Hi</text>'))
    assert text.convert("L").getextrema() == (0, 255)
    with pytest.raises(UnreadablePicture, match="SVG picture is damaged"):
        decoded(drawing[:-5])


def test_an_svg_reads_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    private = tmp_path / "private.png"
    for name in (private, tmp_path / "#a"):
        scene().save(name, "PNG")
    inner = base64.b64encode(svg_of(f'<image width="96" height="64" href="{private}"/>')).decode()
    links = [private, private.name, private.as_uri(), "#a", f"data:image/svg+xml;base64,{inner}"]
    body = "".join(
        f'<image id="a" width="96" height="64" {name}="{link}"/>'
        for link in links
        for name in ("href", "xlink:href")
    )
    body += f'<filter id="f"><feImage href="{private}"/></filter>'
    body += '<rect width="96" height="64" filter="url(#f)"/>'
    assert np.asarray(decoded(svg_of(body))).min() == 255
    (tmp_path / "part.xml").write_text('<rect width="96" height="64"/>')
    with pytest.raises(UnreadablePicture):
        decoded(b'<!DOCTYPE svg [<!ENTITY e SYSTEM "part.xml">]>' + svg_of("&e;"))


def test_an_svg_that_takes_too_long_to_draw_is_refused(monkeypatch):
    monkeypatch.setattr(svg, "_MAX_CPU_SECONDS", 1)
    slow = '<filter id="f"><feTurbulence baseFrequency="1" numOctaves="100000"/></filter>'
    with pytest.raises(LimitExceeded, match="to draw"):
        decoded(svg_of(f'{slow}<rect width="96" height="64" filter="url(#f)"/>'))
