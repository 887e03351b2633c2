"""Small files that hold many pixels, and the host program's own limit."""

import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.pictures.drawn import decoded, distance, png_chunk, saved, scene
from wordsight.errors import LimitExceeded
from wordsight.pictures.decode import decode
from wordsight.pictures.decoders import pixels
from wordsight.pictures.decoders.budget import Budget

SIDE = 5000
# Prints how many bytes the process grows by, while four threads each decode the file.
GROWTH = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from wordsight.pictures.decode import decode
from wordsight.pictures.decoders.budget import DECODING

def peak():
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

data, before = sys.stdin.buffer.read(), peak()
DECODING.__init__(150 * 2**20)
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda _: decode(data, min_side=224, max_pixels=10**8), range(4)))
print(peak() - before)
"""


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("F", "TIFF", {"compression": "packbits"}),
        ("RGBA", "WEBP", {"lossless": True, "method": 0}),
        ("RGB", "JPEG", {"progressive": True, "subsampling": 0}),
    ],
)
def test_large_pictures_are_not_copied_and_take_turns(mode, kind, options):
    data = saved(Image.new(mode, (SIDE, SIDE)), kind, **options)
    environment = {"MALLOC_ARENA_MAX": "1"}  # or each thread keeps what it has freed
    command = [sys.executable, "-c", GROWTH]
    done = subprocess.run(command, input=data, capture_output=True, check=True, env=environment)
    assert int(done.stdout) < 9 * SIDE**2


@pytest.mark.parametrize("size", [(1, 99_000_000), (99_000_000, 1)])
def test_a_side_of_millions_is_refused_from_the_header(size):
    data = saved(scene(), "PNG")
    header = png_chunk(b"IHDR", struct.pack(">II", *size) + data[24:29])
    with pytest.raises(LimitExceeded, match="side of 99,000,000"):
        decoded(data[:8] + header + data[33:])


def test_a_very_long_picture_comes_back_small_and_whole():
    ramp = Image.linear_gradient("L").resize((200, 200_000))
    picture = decoded(saved(ramp, "TIFF"))
    assert picture.width * picture.height < 2**23
    assert distance(picture.convert("L"), ramp.resize(picture.size)) < 1


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGBA", "CMYK", "LAB", "I;16", "I", "F"])
def test_converting_in_strips_gives_the_same_picture(mode, monkeypatch):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (203, 101, 3), np.uint8))
    picture = noise.convert("L").convert(mode) if mode[0] in "IF" else noise.convert(mode)
    data = saved(picture, "TIFF")
    at_once = decoded(data, 16)
    monkeypatch.setattr(pixels, "_STRIP_PIXELS", 1000)
    assert distance(decoded(data, 16), at_once) == 0


def test_a_request_waits_until_its_bytes_are_free_and_a_huge_one_runs_alone():
    budget, entered = Budget(10), threading.Event()

    def use(size):
        with budget.reserve(size):
            entered.set()

    with ThreadPoolExecutor() as pool:
        with budget.reserve(6):
            pool.submit(use, 4).result(timeout=60)
            entered.clear()
            pool.submit(use, 1000)
            assert not entered.wait(0.05)
        assert entered.wait(60)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "GIF", "AVIF", "HEIF"])
def test_the_hosts_limit_is_neither_changed_nor_applied(kind, monkeypatch):
    data = saved(scene(), kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert distance(decode(data, min_side=224, max_pixels=10**9), scene()) < 5
    assert Image.MAX_IMAGE_PIXELS == 100


def test_where_pillow_insists_on_the_hosts_limit_the_error_names_it(monkeypatch):
    data = saved(scene(), "WEBP")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(LimitExceeded, match="MAX_IMAGE_PIXELS"):
        decoded(data)
