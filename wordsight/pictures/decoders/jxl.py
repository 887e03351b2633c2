"""JPEG XL. Its decoder cannot read a header alone, so the picture's size is read here."""

import struct

import imagecodecs

from wordsight.pictures.decoders.header import Header
from wordsight.pictures.decoders.pixels import Decoded

_CODESTREAM = b"\xff\x0a"
# A header gives the width itself, or one of these ratios to the height.
_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}
_BYTES_A_PIXEL = 20


def open_jxl(data: bytes, min_side: int) -> Header:
    width, height = _size(_codestream_start(data))
    return Header(
        (width, height),
        _BYTES_A_PIXEL * width * height,
        lambda: Decoded(imagecodecs.jpegxl_decode(data, index=0, numthreads=1)),
    )


def _codestream_start(data: bytes) -> bytes:
    """The first bytes of the codestream, which is the file itself or lies in its boxes."""
    start, position = data[:16] if data.startswith(_CODESTREAM) else b"", 0
    while len(start) < 16 and position < len(data) and not data.startswith(_CODESTREAM):
        length, name = struct.unpack_from(">I4s", data, position)
        content = position + 8
        if length == 1:  # the length follows, in 64 bits
            (length,), content = struct.unpack_from(">Q", data, content), content + 8
        position = max(content, position + length) if length else len(data)
        if name in (b"jxlc", b"jxlp"):
            content += 4 * (name == b"jxlp")  # the part's number
            start += data[content : min(position, content + 16)]
    if not start.startswith(_CODESTREAM):
        raise EOFError
    return start


def _size(codestream: bytes) -> tuple[int, int]:
    bits = int.from_bytes(codestream[2:], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 2**count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if in_eights else take((9, 13, 18, 30)[take(2)]) + 1

    in_eights = take(1)
    height = side()
    ratio = _RATIOS.get(take(3))
    return height * ratio[0] // ratio[1] if ratio else side(), height
