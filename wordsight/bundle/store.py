"""A bundle: its versions, its pointer and its list of removed pictures."""

import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import xxhash
from pydantic import ValidationError

from wordsight.bundle.draft import Draft
from wordsight.bundle.location import Location
from wordsight.bundle.manifest import Manifest, Pointer, content_digest, damaged
from wordsight.bundle.version import Version
from wordsight.errors import BadBundle, InvalidInput, NewerBundle, NotFound
from wordsight.settings import Settings
from wordsight.storage.addresses import shown
from wordsight.storage.files import atomic, flush

log = logging.getLogger(__name__)

POINTER = "current.json"


class Bundle:
    def __init__(self, address: str | Path, settings: Settings) -> None:
        self.location = Location(str(address), settings.cache_dir)
        self.root = self.location.root
        self._settings = settings

    def exists(self) -> bool:
        return (self.root / POINTER).exists()

    def pointer(self) -> Pointer:
        try:
            return Pointer.model_validate_json(self.location.read(POINTER))
        except (FileNotFoundError, NotADirectoryError):
            raise NotFound(
                f"There is no bundle at {self.location}. "
                f"Make one with `wordsight build PICTURES --bundle {self.location}`."
            ) from None
        except ValidationError:
            raise BadBundle(
                f"{self.location} is damaged: {POINTER} cannot be read. Restore it from a copy; "
                "docs/bundle.md shows how to write it anew."
            ) from None

    def open(self, stamp: str | None = None) -> Version:
        """The current version, or the one that a `Version.stamp` names."""
        pointer = Pointer.from_stamp(stamp) if stamp else self.pointer()
        manifest = self._manifest(pointer.version)
        self.location.forget_all_but(file.object for file in manifest.files.values())
        return Version(self.location, pointer, manifest, self._removed(pointer))

    def removed(self) -> frozenset[str]:
        return self._removed(self.pointer()) if self.exists() else frozenset()

    @contextmanager
    def writing(self, *, create: bool = False, amend: bool = False) -> Iterator[Draft]:
        """Hold the writer's lock, and publish the draft if the block ends without an error.

        With `create`, the bundle may be new, or its current version too damaged to start from.
        With `amend`, the draft stands in for the current version, so a rollback passes over that.
        """
        if create and not self.location.is_url:
            self._claim_folder()
        with self._lock("writer", create):
            base = None
            if self.exists():
                try:
                    base = self.open()
                    if create:
                        base.verify()
                except BadBundle as error:
                    if not create or isinstance(error, NewerBundle):
                        raise
                    log.warning("The current version is damaged, so nothing of it is reused.")
                    base = None
            draft = Draft(self.location, base)
            yield draft
            self._publish(draft, amend)

    def rollback(self) -> str:
        """Point at the version that the current one replaced. Removals stay."""
        with self._lock("pointer"):
            pointer = self.pointer()
            try:
                parent = self._manifest(pointer.version).parent
            except BadBundle:
                parent = max((v for v in self.versions() if v < pointer.version), default=None)
            if parent not in self.versions():
                raise InvalidInput(f"{self.location} keeps no version before {pointer.version}.")
            earlier = Pointer(version=parent, removals=pointer.removals)
            self.open(earlier.stamp).verify()
            self._point(earlier)
            return earlier.stamp

    def change_removals(self, *, remove: Iterable[str] = (), restore: Iterable[str] = ()) -> None:
        with self._lock("pointer"):
            pointer = self.pointer()
            ids = sorted(self._removed(pointer).union(remove).difference(restore))
            listing = "".join(f"{each}\n" for each in ids).encode()
            name = _removals_id(listing) if ids else None
            if name:
                with atomic(self.root / "removals" / f"{name}.txt") as partial:
                    partial.write_bytes(listing)
            self._point(Pointer(version=pointer.version, removals=name))

    def versions(self) -> list[str]:
        return sorted(path.stem for path in (self.root / "versions").glob("[0-9]*.json"))

    def prune(self, keep: int) -> tuple[int, int]:
        """Keep the current version and the newest others. Return the versions and bytes freed."""
        with self._lock("writer"), self._lock("pointer"):
            current = self.pointer().version
            others = [version for version in reversed(self.versions()) if version != current]
            kept, dropped = [current, *others[: keep - 1]], others[keep - 1 :]
            used = {file.object for each in kept for file in self._manifest(each).files.values()}
            for version in dropped:
                (self.root / "versions" / f"{version}.json").unlink()
            unused = [path for path in (self.root / "objects").iterdir() if path.name not in used]
            freed = sum(path.stat().st_size for path in unused)
            for path in unused:
                path.unlink()
            shutil.rmtree(self.root / "work", ignore_errors=True)
            return len(dropped), freed

    def copy_to(self, url: str) -> str:
        """Upload what the destination lacks of the current version, and the pointer last."""
        version = self.open()
        pointer = Pointer.from_stamp(version.stamp)
        version.verify()
        documents = [f"versions/{pointer.version}.json"]
        documents += [f"removals/{pointer.removals}.txt"] if pointer.removals else []
        with Location(url, self._settings.cache_dir).remote() as (filesystem, prefix):
            # Only a bundle that is written in place has locks. A published copy has none.
            if any(filesystem.exists(f"{prefix}/{name}.lock") for name in ("writer", "pointer")):
                raise InvalidInput(
                    f"{shown(url)} is a bundle of its own and not a published copy, so it is left "
                    "as it is. Name the destination as URL, and the source with --bundle."
                )
            for folder in ("objects", "versions", "removals"):
                filesystem.makedirs(f"{prefix}/{folder}", exist_ok=True)
            there = filesystem.find(f"{prefix}/objects", detail=True)
            sizes = {name.rpartition("/")[2]: each["size"] for name, each in there.items()}
            for name, file in version.files.items():
                if sizes.get(file.object) != file.size:
                    filesystem.put_file(str(version.path(name)), f"{prefix}/objects/{file.object}")
            for name in documents:
                filesystem.pipe_file(f"{prefix}/{name}", self.location.read(name))
            with filesystem.transaction, filesystem.open(f"{prefix}/{POINTER}", "wb") as out:
                out.write(pointer.model_dump_json().encode())
        return version.stamp

    def _publish(self, draft: Draft, amend: bool) -> None:
        parent = self.pointer().version if self.exists() else None
        number = max((int(each.partition("-")[0]) for each in self.versions()), default=0) + 1
        manifest = Manifest(
            version=f"{number:06d}-00000000",
            parent=draft.base.manifest.parent if amend and draft.base else parent,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            files=dict(sorted(draft.files.items())),
            **draft.fields,
        )
        digest = content_digest(manifest.model_dump(mode="json"))
        if draft.base and draft.base.manifest.version.endswith(digest):
            return
        manifest.version = f"{number:06d}-{digest}"
        flush(self.root / "objects")
        with atomic(self.root / "versions" / f"{manifest.version}.json") as partial:
            partial.write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        with self._lock("pointer", create=True):
            removals = self.pointer().removals if self.exists() else None
            self._point(Pointer(version=manifest.version, removals=removals))

    def _point(self, pointer: Pointer) -> None:
        with atomic(self.root / POINTER) as partial:
            partial.write_text(pointer.model_dump_json(), encoding="utf-8")

    def _manifest(self, version: str) -> Manifest:
        title = f"Version {version} of {self.location}"
        try:
            return Manifest.parse(self.location.read(f"versions/{version}.json"), title)
        except FileNotFoundError:
            raise damaged(title, "its manifest is missing") from None

    def _removed(self, pointer: Pointer) -> frozenset[str]:
        if not pointer.removals:
            return frozenset()
        name = f"removals/{pointer.removals}.txt"
        try:
            listing = self.location.read(name)
        except FileNotFoundError:
            listing = b""
        if _removals_id(listing) != pointer.removals:
            raise BadBundle(
                f"{self.location} has lost its list of removed pictures, {name}. "
                "Restore it from a copy."
            )
        return frozenset(listing.decode().split())

    def _claim_folder(self) -> None:
        """`prune` deletes inside a bundle, so one never moves in with other files."""
        if self.root.is_file() or (
            self.root.is_dir()
            and not (self.exists() or (self.root / "writer.lock").exists())
            and any(not path.name.startswith((".", "lost+found")) for path in self.root.iterdir())
        ):
            raise InvalidInput(
                f"{self.location} holds other files. Give --bundle a new or empty folder."
            )
        self.root.mkdir(parents=True, exist_ok=True)
        (self.root / "writer.lock").touch()

    @contextmanager
    def _lock(self, name: str, create: bool = False) -> Iterator[None]:
        """The pointer has its own lock, so that a removal need not wait for a long build."""
        from filelock import FileLock, Timeout

        if self.location.is_url:
            raise InvalidInput(
                f"{self.location} is a read-only copy. Change a local bundle, then publish it."
            )
        if not create:
            self.pointer()
        lock = FileLock(self.root / f"{name}.lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.warning("Waiting for another writer of %s to finish.", self.location)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def _removals_id(listing: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(listing)[:12]
