"""Files that users name by a local path or by an fsspec URL."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from wordsight.errors import InvalidInput, MissingExtra, NotFound, Unavailable, WordsightError

_WEB = ("http://", "https://")


def is_url(address: str) -> bool:
    return "://" in address


def absolute(address: str | os.PathLike[str]) -> str:
    """An address that means the same in a process with another working folder."""
    address = os.fspath(address)
    return address if is_url(address) else str(Path(address).expanduser().absolute())


def shown(address: str) -> str:
    """An address without the password or signature that a URL can carry."""
    if not is_url(address):
        return address
    scheme, _, rest = address.partition("://")
    host, slash, path = rest.partition("?")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def file_name(address: str) -> str:
    return posixpath.basename(shown(address).rstrip("/"))


def parent(address: str) -> str:
    return posixpath.dirname(address.partition("?")[0] if is_url(address) else address)


def filesystem_of(address: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, and the path in it."""
    import fsspec

    try:
        return fsspec.url_to_fs(address, use_listings_cache=False)
    except ImportError as error:
        raise MissingExtra(
            f'{shown(address)}: {error}. For s3://, run in Wordsight\'s folder: pip install ".[s3]"'
        ) from None
    except ValueError as error:
        raise InvalidInput(f"{shown(address)}: {error}.") from None


@contextmanager
def reaching(address: str) -> Iterator[None]:
    """Tell a file that cannot be had (NotFound, InvalidInput) from an outage (Unavailable)."""
    try:
        yield
    except WordsightError:
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        # fsspec reports any failed request for a web address's size as a missing file.
        if address.startswith(_WEB) and error.__cause__:
            raise _remote_error(address, error.__cause__) from error
        raise NotFound(f"{shown(address)} does not exist.") from None
    except IsADirectoryError:
        raise InvalidInput(f"{shown(address)} is a folder. Name a file.") from None
    except Exception as error:  # each back end has its own errors
        if is_url(address):
            raise _remote_error(address, error) from error
        if "\0" in address:
            raise InvalidInput(f"{address!r} is not a path.") from None
        if not isinstance(error, OSError):
            raise
        raise InvalidInput(f"{address} cannot be opened: {error.strerror or error}.") from None


def _remote_error(address: str, error: BaseException) -> WordsightError:
    """A server that refuses one address is up, so that is the file's fault and not an outage."""
    name, status = shown(address), getattr(error, "status", None)
    if address.startswith(_WEB):
        if status in (404, 410):
            return NotFound(f"{name} does not exist.")
        if isinstance(status, int):  # under 400, it is a loop of redirects
            kind = Unavailable if status >= 500 or status in (408, 429) else InvalidInput
            return kind(f"{name} cannot be fetched: its server answers {status or 'in a loop'}.")
        if isinstance(error, ValueError) and not isinstance(error, OSError):
            return InvalidInput(f"{name} is not a valid web address.")
    reason = str(error).replace(address, name) or type(error).__name__
    return Unavailable(f"{name} cannot be reached: {reason}")


def open_file(address: str, *, block_size: int = 4 * 2**20) -> IO[bytes]:
    """A seekable file. One at a URL is fetched a block at a time."""
    with reaching(address):
        if not is_url(address):
            return Path(address).open("rb")
        filesystem, path = filesystem_of(address)
        return filesystem.open(path, "rb", block_size=block_size)


def stamp_of(address: str) -> str:
    """A text that changes when the file does."""
    with reaching(address):
        if not is_url(address):
            return local_stamp(Path(address).stat())
        filesystem, path = filesystem_of(address)
        return remote_stamp(filesystem.info(path))


def local_stamp(status: os.stat_result) -> str:
    # The change time catches a file swapped for one of the same size and date.
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def remote_stamp(info: Mapping[str, Any]) -> str:
    marks = ("ETag", "etag", "blob_id", "generation", "mtime", "last_modified", "created")
    mark = next((info[mark] for mark in marks if info.get(mark)), "")
    return f"{info.get('size')}-{mark}{info.get('Last-Modified', '')}"
