"""Local files: written so that a crash or a full disk leaves them whole, and mapped to be read."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import util
from pathlib import Path

import pyarrow as pa


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `target` once the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield partial
        flush(partial)
        partial.replace(target)
        flush(target.parent)
    finally:
        partial.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_arrow(table: pa.Table, path: Path) -> None:
    """Uncompressed and in one batch, so that readers can map it and index it directly."""
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table.combine_chunks())


def read_arrow(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def installed_file(package: str, name: str) -> Path:
    """A file that a package ships. `importlib.resources` would first import it, for seconds."""
    spec = util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / name
