"""Pictures that are files of their own, on a disk or at a URL."""

import os
import stat
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from wordsight.errors import InvalidInput, NotFound, WordsightError
from wordsight.pictures.entries import REQUESTS_AT_ONCE, Entry, limited, storable
from wordsight.pictures.formats import HEAD_BYTES, is_junk, is_picture
from wordsight.storage.addresses import (
    filesystem_of,
    is_url,
    local_stamp,
    open_file,
    reaching,
    remote_stamp,
    stamp_of,
)

A = TypeVar("A")
B = TypeVar("B")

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


def list_files(folder: str) -> list[Listed]:
    """Every file under a folder but junk, sorted by path."""
    return sorted(_remote_files(folder) if is_url(folder) else _local_files(folder))


def pictures_among(files: list[Listed]) -> list[Entry]:
    remote = any(each.file.remote for each in files)
    verdicts = _map(lambda each: is_picture(each.path, each.file.head), files, remote)
    return [Entry(*each) for each, verdict in zip(files, verdicts, strict=True) if verdict]


def stamps_of(files: list[File]) -> list[str]:
    """A file that cannot be had is stamped MISSING. Reading it will say why."""

    def stamp(file: File) -> str:
        try:
            return stamp_of(file.address)
        except WordsightError:
            return MISSING

    return _map(stamp, files, any(file.remote for file in files))


def _map(ask: Callable[[A], B], items: list[A], remote: bool) -> list[B]:
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list((pool.map if remote else map)(ask, items))


def _local_files(folder: str) -> Iterator[Listed]:
    """Links are followed, but not to a folder that holds the link, nor to any folder twice."""
    visited: set[Path] = set()
    plain, linked = [(Path(folder), "")], list[tuple[Path, str]]()
    while plain or linked:
        # Links wait their turn, so that a folder is known by its own name and not by an alias.
        directory, prefix = (plain or linked).pop()
        real = directory.resolve()
        if real in visited:
            continue
        visited.add(real)
        # A folder that cannot be listed is an error: a nightly build would take it for deleted.
        with reaching(str(directory)), os.scandir(directory) as scan:
            children = {child.name: child for child in scan}
        if "writer.lock" in children:
            continue  # a bundle that is kept among its pictures
        for name, child in sorted(children.items(), reverse=True):
            if is_junk(name):
                continue
            path = prefix + storable(name)
            try:
                status = child.stat()
            except OSError:
                yield Listed(path, File(child.path), MISSING)
                continue
            if stat.S_ISREG(status.st_mode):
                yield Listed(path, File(child.path), local_stamp(status))
            elif stat.S_ISDIR(status.st_mode):
                if not child.is_symlink():
                    plain.append((Path(child.path), f"{path}/"))
                elif not real.is_relative_to(Path(child.path).resolve()):
                    linked.append((Path(child.path), f"{path}/"))


def _remote_files(folder: str) -> Iterator[Listed]:
    with reaching(folder):
        filesystem, root = filesystem_of(folder)
        found = filesystem.find(root, detail=True)
    for name, info in found.items():
        path = name.removeprefix(root.rstrip("/")).lstrip("/")
        if info["type"] == "file" and path and not path.endswith("/") and not is_junk(path):
            yield Listed(path, File(f"{folder.rstrip('/')}/{path}"), remote_stamp(info))
