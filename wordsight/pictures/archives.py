"""Pictures inside zip and tar archives, read where they lie."""

import bz2
import gzip
import logging
import lzma
import math
import posixpath
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, Any, NamedTuple

from wordsight.errors import InvalidInput, UnreadablePicture
from wordsight.pictures.cursors import cursor_before
from wordsight.pictures.entries import Entry, limited, storable
from wordsight.pictures.formats import HEAD_BYTES, is_junk, is_picture
from wordsight.storage.addresses import open_file, reaching, shown

log = logging.getLogger(__name__)

ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800


class Archive(NamedTuple):
    address: str
    stamp: str


class _Stream:
    """An archive's bytes, decompressed if the file as a whole is compressed."""

    def __init__(self, address: str) -> None:
        self._stack = ExitStack()
        self.file = self._stack.enter_context(open_file(address))
        start = self.file.read(5)
        self.file.seek(0)
        self.is_zip = start.startswith(b"PK")
        self.compressed = False
        for signature, decompressor in _DECOMPRESSORS.items():
            if start.startswith(signature):
                self.file = self._stack.enter_context(decompressor(self.file))
                self.compressed = True

    def tell(self) -> int:
        """The first position that is cheap to reach."""
        return self.file.tell() if self.compressed else 0

    def close(self) -> None:
        self._stack.close()


class TarMember(NamedTuple):
    archive: Archive
    offset: int
    size: int

    @property
    def remote(self) -> bool:
        return False

    def read(self, max_bytes: int) -> bytes:
        return limited(self._read, self.size, max_bytes)

    def _read(self) -> bytes:
        with _stream(self.archive, self.offset) as stream:
            stream.file.seek(self.offset)
            return stream.file.read(self.size)


class ZipMember(NamedTuple):
    archive: Archive
    info: zipfile.ZipInfo

    @property
    def remote(self) -> bool:
        return False

    def read(self, max_bytes: int) -> bytes:
        return limited(partial(self.first, self.info.file_size), self.info.file_size, max_bytes)

    def first(self, count: int) -> bytes:
        """Goes straight to the member: opening a ZipFile would list all the others again."""
        with _stream(self.archive, math.inf) as stream:
            try:
                stream.file.seek(self.info.header_offset)
                name_and_extra = struct.unpack("<26xHH", stream.file.read(30))
                stream.file.seek(sum(name_and_extra), 1)
                return zipfile.ZipExtFile(stream.file, "r", self.info).read(count)
            except _DAMAGE as error:
                raise UnreadablePicture(f"The picture cannot be unzipped: {error}.") from None

    def head(self) -> bytes:
        with suppress(UnreadablePicture):
            return self.first(HEAD_BYTES)
        return b""


def is_archive(start: bytes) -> bool:
    """Judges by a file's first 512 bytes."""
    return start.startswith((b"PK\x03\x04", *_DECOMPRESSORS)) or start[257:262] == b"ustar"


def list_archive(archive: Archive, prefix: str = "") -> list[Entry]:
    """In the archive's own order, which is the quick one to read."""
    with _stream(archive, 0) as stream:
        lister = _zip_entries if stream.is_zip else _tar_entries
        # Of two members with one name the later counts, as it does when they are unpacked.
        latest: dict[str, Entry] = {}
        stream.file.seek(0)
        for entry in lister(archive, stream.file, prefix):
            latest.pop(entry.path, None)
            latest[entry.path] = entry
    return list(latest.values())


@contextmanager
def _stream(archive: Archive, position: float) -> Iterator[_Stream]:
    with reaching(archive.address):
        try:
            with cursor_before(archive, position, partial(_Stream, archive.address)) as stream:
                yield stream
        except _DAMAGE as error:
            raise InvalidInput(
                f"{shown(archive.address)} is damaged, cut short, or not a zip or tar archive "
                f"({error}). Fetch or pack it again."
            ) from None


def _zip_entries(archive: Archive, file: IO[bytes], prefix: str) -> Iterator[Entry]:
    with zipfile.ZipFile(file) as listing:
        members = sorted(listing.infolist(), key=lambda info: info.header_offset)
    for info in members:
        name = info.filename
        if not info.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 names and does not mark them
                name = name.encode("cp437").decode()
        path = _relative(name.replace("\\", "/"))
        if name.endswith(("/", "\\")) or is_junk(path):
            continue
        if info.flag_bits & _ENCRYPTED:
            raise InvalidInput(f"{shown(archive.address)} has a password. Unpack it first.")
        member = ZipMember(archive, info)
        if is_picture(path, member.head):
            yield Entry(prefix + path, member, f"{info.file_size}-{info.CRC:08x}")
        elif ARCHIVE_SUFFIX.search(path):
            _warn_of_nesting(path)


def _tar_entries(
    archive: Archive, file: IO[bytes], prefix: str, nested: bool = False
) -> Iterator[Entry]:
    """Lists the tar that starts at the file's position, moving only forwards."""
    places: dict[str, TarMember] = {}
    with tarfile.open(fileobj=file, mode="r:", encoding="utf-8") as tar:
        while member := tar.next():
            path = _relative(member.name)
            if is_junk(path):
                continue
            place, head = None, min(HEAD_BYTES, member.size)
            if member.islnk():
                place = places.get(_relative(member.linkname))
            elif member.isreg() and path.lower().endswith(".tar") and not nested:
                # A tar inside stands for a folder of its name, as in ImageNet.
                yield from _tar_entries(archive, file, f"{prefix}{path[:-4]}/", nested=True)
            elif member.isreg() and ARCHIVE_SUFFIX.search(path):
                _warn_of_nesting(path)
            elif member.isreg() and is_picture(path, partial(file.read, head)):
                place = places[path] = TarMember(archive, member.offset_data, member.size)
            if place:
                # A member's own date says little: many tools write the same one for all.
                yield Entry(prefix + path, place, f"{archive.stamp}-{place.offset}")
        # tarfile takes a cut or a garbled header for the end. Reading on also checks gzip's CRC.
        if not nested and (
            file.tell() - tar.offset < tarfile.BLOCKSIZE
            or any(file.read(2**16)[: tarfile.BLOCKSIZE])
        ):
            raise EOFError("it has no end mark")


def _relative(name: str) -> str:
    return storable(posixpath.normpath(f"/{name}").lstrip("/"))


def _warn_of_nesting(path: str) -> None:
    log.warning("%r is an archive inside an archive, and is left out. Unpack the outer one.", path)
