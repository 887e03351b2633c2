"""PNG, read as viewers read it: damaged or huge metadata is passed over."""

import io
import struct
import zlib
from contextlib import suppress

import imagecodecs
from PIL.PngImagePlugin import MAX_TEXT_CHUNK, PngImageFile

from wordsight.pictures.decoders.header import Header, stored_bytes
from wordsight.pictures.decoders.pixels import Decoded, orientation_of, profile_of

_ESSENTIAL, _OPTIONAL = (b"IHDR", b"PLTE", b"IDAT"), (b"tRNS", b"iCCP", b"eXIf")
_END = b"\0\0\0\0IEND\xaeB`\x82"


def open_png(data: bytes, min_side: int) -> Header:
    data = _without_metadata(data)
    picture = PngImageFile(io.BytesIO(data))
    bits = data[24]
    if bits == 16 and picture.mode in ("RGB", "RGBA"):
        # Pillow keeps only the high byte of colour, where a 12-bit picture is nearly black.
        about = profile_of(picture), orientation_of(picture)
        cost = 2 * stored_bytes(picture)
        return Header(picture.size, cost, lambda: Decoded(imagecodecs.png_decode(data), *about))
    return Header(picture.size, stored_bytes(picture), lambda: Decoded.of(picture))


def _without_metadata(data: bytes) -> bytes:
    """The chunks that decide how the first frame looks. Optional ones are kept only if sound."""
    view, position = memoryview(data), 8
    kept = bytearray(view[:position])
    while position + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, position)
        if name == b"IEND":
            break
        chunk = view[position : (position := position + length + 12)]
        if name in _ESSENTIAL or (name in _OPTIONAL and _is_sound(bytes(chunk))):
            kept += chunk
            if position > len(data):
                return bytes(kept)  # an end marker would be read as the missing pixels
    return b"".join([kept, _END])


def _is_sound(chunk: bytes) -> bool:
    if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
        return False
    if chunk[4:8] != b"iCCP":
        return True
    profile, inflater = chunk[8:-4].partition(b"\0")[2], zlib.decompressobj()
    with suppress(zlib.error):
        inflater.decompress(profile[1:], MAX_TEXT_CHUNK)
    return profile.startswith(b"\0") and inflater.eof
