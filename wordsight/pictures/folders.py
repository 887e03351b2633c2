"""Pictures that are files of their own, on a disk or at a URL."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wordsight.errors import InvalidInput, NotFound, WordsightError
from wordsight.pictures.entries import in_parallel, limited, storable
from wordsight.pictures.formats import HEAD_BYTES
from wordsight.pictures.scan import Scan
from wordsight.storage.addresses import (
    filesystem_of,
    is_url,
    local_stamp,
    open_file,
    reaching,
    remote_stamp,
    stamp_of,
)

MISSING = "missing"


class File(NamedTuple):
    address: str

    @property
    def remote(self) -> bool:
        return is_url(self.address)

    def read(self, max_bytes: int) -> bytes:
        with reaching(self.address):
            if self.remote:
                filesystem, path = filesystem_of(self.address)
                try:
                    data = filesystem.cat_file(path, start=0, end=max_bytes + 1)
                except OSError:
                    if filesystem.size(path) != 0:  # S3 refuses any range of an empty file
                        raise
                    data = b""
                return limited(lambda: data, len(data), max_bytes)
            file = Path(self.address)
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                raise InvalidInput(f"{self.address} is not a file.")
            return limited(file.read_bytes, status.st_size, max_bytes)

    def head(self) -> bytes:
        try:
            with reaching(self.address), open_file(self.address, block_size=HEAD_BYTES) as file:
                return file.read(HEAD_BYTES)
        except (NotFound, InvalidInput):
            return b""


class Listed(NamedTuple):
    path: str
    file: File
    stamp: str


def is_folder(address: str) -> bool:
    with reaching(address):
        if not is_url(address):
            return stat.S_ISDIR(Path(address).stat().st_mode)
        filesystem, path = filesystem_of(address)
        return bool(filesystem.info(path)["type"] == "directory")


def list_files(folder: str, scan: Scan) -> list[Listed]:
    """Every file under a folder that `scan` admits, sorted by path."""
    return sorted((_remote_files if is_url(folder) else _local_files)(folder, scan))


def stamps_of(files: list[File], spare: type[WordsightError] = InvalidInput) -> list[str]:
    """A missing file, or one with an error of the class `spare`, is stamped MISSING.

    Reading it will say why. Any other error, such as an outage, is raised.
    """

    def stamp(file: File) -> str:
        try:
            return stamp_of(file.address)
        except (spare, NotFound):
            return MISSING

    return in_parallel(stamp, files, any(file.remote for file in files))


def _local_files(folder: str, scan: Scan) -> Iterator[Listed]:
    """Links are followed, but not to a folder that holds the link, nor to any folder twice."""
    visited: set[Path] = set()
    plain, linked = [(Path(folder), "")], list[tuple[Path, str]]()
    while plain or linked:
        # Linked folders come last, so that a folder is known by its own name and not by an alias.
        directory, prefix = (plain or linked).pop()
        real = directory.resolve()
        if real in visited:
            continue
        visited.add(real)
        # A folder that cannot be listed is an error: a nightly build would take it for deleted.
        with reaching(str(directory)), os.scandir(directory) as found:
            children = {child.name: child for child in found}
        if "writer.lock" in children:
            continue  # a bundle that is kept among its pictures
        for name, child in sorted(children.items(), reverse=True):
            path = prefix + storable(name)
            try:
                status = child.stat()
            except OSError:
                # A dangling link may have led to a file or to a folder.
                if scan.admits(path) and scan.admits(path, is_folder=True):
                    yield Listed(path, File(child.path), MISSING)
                continue
            if not scan.admits(path, is_folder=stat.S_ISDIR(status.st_mode)):
                continue
            if stat.S_ISREG(status.st_mode):
                yield Listed(path, File(child.path), local_stamp(status))
            elif stat.S_ISDIR(status.st_mode):
                if not child.is_symlink():
                    plain.append((Path(child.path), f"{path}/"))
                elif not real.is_relative_to(Path(child.path).resolve()):
                    linked.append((Path(child.path), f"{path}/"))


def _remote_files(folder: str, scan: Scan) -> Iterator[Listed]:
    with reaching(folder):
        filesystem, root = filesystem_of(folder)
        found = filesystem.find(root, detail=True)
    for name, info in found.items():
        path = name.removeprefix(root.rstrip("/")).lstrip("/")
        is_file = info["type"] == "file" and path and not path.endswith("/")
        if is_file and scan.admits_with_folders(path):
            yield Listed(path, File(f"{folder.rstrip('/')}/{path}"), remote_stamp(info))
