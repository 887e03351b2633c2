"""Telling a picture from other files, by its name or its first bytes."""

import posixpath
import re
from collections.abc import Callable

HEAD_BYTES = 32

# Keyed by Pillow's names. No other decoder of Pillow's is ever tried: some run external programs.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM....\0\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftyp(?:....)*?avi[fs]",
    "HEIF": rb"....ftyp(?:hei[cxms]|hev[cxms]|mif1|msf1)",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)
_PICTURE = re.compile(r"\.(jpe?g|jpe|jfif|png|webp|gif|bmp|tiff?|avif|hei[cf]|hif)")
# Camera raw files begin as TIFFs do, but what a TIFF decoder finds in them is not the photograph.
_RAW = re.compile(r"\.(3fr|arw|cr2|dcr|dng|erf|iiq|kdc|mef|mos|nef|nrw|pef|sr2|srf|srw)")
_SYSTEM_NAMES = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def format_of(data: bytes) -> str | None:
    match = _SIGNATURE.match(data[:HEAD_BYTES])
    return match.lastgroup if match else None


def is_picture(name: str, head: Callable[[], bytes]) -> bool:
    """Whether a file claims to be a picture. Its first bytes are read only if its name does not."""
    suffix = posixpath.splitext(name)[1].lower()
    if _PICTURE.fullmatch(suffix):
        return True
    return not _RAW.fullmatch(suffix) and format_of(head()) is not None


def is_junk(path: str) -> bool:
    """Whether a relative path is hidden, or is what an operating system left behind."""
    return any(
        part in _SYSTEM_NAMES or (part.startswith(".") and part not in (".", ".."))
        for part in path.split("/")
    )
