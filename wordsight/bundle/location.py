"""Reading a bundle's files, from a folder or, through a local copy, from a URL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wordsight.errors import InvalidInput, MissingExtra, Unavailable
from wordsight.files import atomic


class Location:
    def __init__(self, address: str, cache_dir: Path) -> None:
        self.address = address
        self.is_url = "://" in address
        # Objects are named by checksum, so all remote bundles can share one folder.
        self.root = cache_dir / "remote" if self.is_url else Path(address).expanduser().absolute()

    def __str__(self) -> str:
        # A URL can carry a password or a signature.
        scheme, separator, rest = self.address.partition("://")
        return scheme + separator + rest.rpartition("@")[2].partition("?")[0]

    def read(self, name: str) -> bytes:
        """A small file, never from the local copy."""
        if not self.is_url:
            return (self.root / name).read_bytes()
        with self.remote() as (filesystem, prefix):
            return filesystem.cat_file(f"{prefix}/{name}")

    def fetch(self, name: str) -> Path:
        """An immutable file as a local path."""
        path = self.root / name
        if self.is_url and not path.exists():
            with atomic(path) as partial, self.remote() as (filesystem, prefix):
                filesystem.get_file(f"{prefix}/{name}", str(partial))
        return path

    @contextmanager
    def remote(self) -> Iterator[tuple[Any, str]]:
        """The fsspec file system and the bundle's path in it."""
        import fsspec

        try:
            filesystem, prefix = fsspec.url_to_fs(self.address, use_listings_cache=False)
        except ImportError as error:
            raise MissingExtra(f"{self}: {error}. For s3://, install wordsight[s3].") from None
        except ValueError as error:
            raise InvalidInput(f"{self}: {error}.") from None
        try:
            yield filesystem, prefix.rstrip("/")
        except FileNotFoundError:
            raise
        except Exception as error:  # each back end has its own errors
            raise Unavailable(f"{self} cannot be reached: {error}") from error
