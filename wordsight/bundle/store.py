"""A bundle: its versions, its pointer and its list of removals."""

import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from wordsight.bundle.draft import Draft
from wordsight.bundle.location import Location
from wordsight.bundle.manifest import (
    POINTER,
    WRITER_LOCK,
    Manifest,
    Pointer,
    content_digest,
    damaged,
    manifest_name,
    removals_name,
)
from wordsight.bundle.removals import Removals, listing_id
from wordsight.bundle.spare import is_sound, keep_spare, mend, write_pointer
from wordsight.bundle.version import Version
from wordsight.errors import BadBundle, InvalidInput, NewerBundle, NotFound
from wordsight.settings import Settings
from wordsight.storage.files import atomic, flush

log = logging.getLogger(__name__)


class Pruned(NamedTuple):
    versions: int
    size: int  # in bytes


class Bundle:
    """The store itself. `wordsight.Gallery` writes through it, and `wordsight.load` reads."""

    def __init__(self, address: str | Path, settings: Settings) -> None:
        self.location = Location(str(address), settings.cache_dir)
        self.root = self.location.root
        self.work = self.root / "work"  # where an unfinished build keeps its chunks

    def exists(self) -> bool:
        return (self.root / POINTER).exists()

    def pointer(self) -> Pointer:
        try:
            return Pointer.model_validate_json(self.location.read(POINTER))
        except (FileNotFoundError, NotADirectoryError):
            if self.versions():
                raise NotFound(
                    f"{self.location} has lost its {POINTER}. Build it again to recover that."
                ) from None
            raise NotFound(
                f"There is no bundle at {self.location}. "
                f"Make one with `wordsight build PICTURES --bundle {self.location}`."
            ) from None
        except ValidationError:
            raise damaged(str(self.location), f"{POINTER} cannot be read") from None

    def open(self, stamp: str | None = None) -> Version:
        """The current version, or the one that a `Version.stamp` names."""
        pointer = Pointer.from_stamp(stamp) if stamp else self.pointer()
        manifest = self._manifest(pointer.version)
        self.location.forget_all_but(file.object for file in manifest.files.values())
        return Version(self.location, pointer, manifest)

    def removed(self) -> Removals:
        return Removals.read(self.location, self.pointer().removals if self.exists() else None)

    def versions(self) -> list[str]:
        return sorted(path.stem for path in self.root.glob("versions/[0-9]*.json"))

    def mend(self) -> None:
        """Restore what can be restored without a build. Every write starts with this."""
        if not self.location.is_url and os.access(self.root, os.W_OK):
            with self._holding_pointer():
                pass

    @contextmanager
    def writing(self, *, create: bool = False, amend: bool = False) -> Iterator[Draft]:
        """Hold the writer's lock, and publish the draft if the block ends without an error.

        With `create`, the bundle may be new, or its current manifest unreadable.
        With `amend`, the draft stands in for the current version, so a rollback passes over that.
        """
        if create and not self.location.is_url:
            self._claim_folder()
        with self._lock(WRITER_LOCK, create):
            base = None
            if self.exists() or self.versions():
                self.mend()
                base = self._newest_readable() if create else self.open()
            draft = Draft(self.location, base)
            yield draft
            self._publish(draft, amend)

    def rollback(self) -> str:
        """Point at the version that the current one replaced. Removals stay."""
        with self._holding_pointer() as pointer:
            if not (parent := self._parent(pointer.version)):
                raise InvalidInput(f"{self.location} keeps no version before {pointer.version}.")
            earlier = Pointer(version=parent, removals=pointer.removals)
            self.open(earlier.stamp).verify()
            self._point(earlier)
            return earlier.stamp

    def change_removals(self, *, remove: Iterable[str] = (), restore: Iterable[str] = ()) -> None:
        """Add and withdraw marks, which `wordsight.bundle.removals` describes."""
        self.change_marks(lambda marks: marks.union(remove).difference(restore))

    def change_marks(self, change: Callable[[Removals], Iterable[str]]) -> None:
        with self._holding_pointer() as pointer:
            marks = Removals(change(self.removed()))
            if (name := self._store_removals(marks)) != pointer.removals:
                (self.root / WRITER_LOCK).touch()
                self._point(Pointer(version=pointer.version, removals=name))

    def delete_versions(self, keep: int) -> Pruned:
        """Keep the current version and those that rollbacks would reach, `keep` in all."""
        is_copy = not (self.root / WRITER_LOCK).exists()
        with nullcontext() if is_copy else self._lock(WRITER_LOCK), self._holding_pointer() as at:
            kept = [at.version]
            while len(kept) < keep and (parent := self._parent(kept[-1])):
                kept.append(parent)
            # Beside a damaged version, an older one may be the only sound one.
            self.open().verify()
            used: set[str] = set()
            for version in kept:
                with suppress(BadBundle):
                    used.update(file.object for file in self._manifest(version).files.values())
            dropped = set(self.versions()).difference(kept)
            for version in dropped:
                (self.root / manifest_name(version)).unlink()
            unused = [path for path in (self.root / "objects").iterdir() if path.name not in used]
            freed = sum(path.stat().st_size for path in unused)
            for path in unused:
                path.unlink()
            shutil.rmtree(self.work, ignore_errors=True)
            return Pruned(len(dropped), freed)

    def _publish(self, draft: Draft, amend: bool) -> None:
        parent = draft.base.manifest.version if draft.base else None
        number = max((int(each.partition("-")[0]) for each in self.versions()), default=0) + 1
        manifest = Manifest(
            version=f"{number:06d}-00000000",
            parent=draft.base.manifest.parent if amend and draft.base else parent,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            files=dict(sorted(draft.files.items())),
            **draft.fields,
        )
        digest = content_digest(manifest.model_dump(mode="json"))
        flush(self.root / "objects")
        if parent and parent.endswith(digest):
            manifest.version = parent
        else:
            manifest.version = f"{number:06d}-{digest}"
            with atomic(self.root / manifest_name(manifest.version)) as partial:
                partial.write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        with self._lock("pointer.lock", create=True):
            before = mend(self.root) or (self._guess_pointer() if draft.base else None)
            removals = before.removals if before else None
            self._point(Pointer(version=manifest.version, removals=removals))

    def _point(self, pointer: Pointer) -> None:
        # A published copy gets no spare, since the next upload would leave that outdated.
        if (self.root / WRITER_LOCK).exists():
            keep_spare(self.root, pointer)
        write_pointer(self.root, pointer)

    def _store_removals(self, marks: Removals) -> str | None:
        if not marks:
            return None
        name = listing_id(listing := marks.listing())
        if not is_sound(path := self.root / removals_name(name)):
            with atomic(path) as partial:
                partial.write_bytes(listing)
        return name

    def _manifest(self, version: str) -> Manifest:
        title = f"Version {version} of {self.location}"
        try:
            return Manifest.parse(self.location.read(manifest_name(version)), title)
        except FileNotFoundError:
            raise damaged(title, "its manifest is missing") from None

    def _parent(self, version: str) -> str | None:
        """The version that this one replaced, if that is still kept."""
        try:
            parent = self._manifest(version).parent
        except BadBundle:
            parent = max((each for each in self.versions() if each < version), default=None)
        return parent if parent and parent < version and parent in self.versions() else None

    def _newest_readable(self) -> Version | None:
        version: str | None = self.pointer().version
        while version:
            try:
                return self.open(version)
            except NewerBundle:
                raise
            except BadBundle:
                log.warning("Version %s cannot be read. What was added in it is lost.", version)
                version = self._parent(version)
        return None

    def _claim_folder(self) -> None:
        """`prune` deletes inside a bundle, so a new one is never made among other files."""
        if self.root.is_file() or (
            self.root.is_dir()
            and not (self.exists() or (self.root / WRITER_LOCK).exists() or self.versions())
            and any(not path.name.startswith((".", "lost+found")) for path in self.root.iterdir())
        ):
            raise InvalidInput(
                f"{self.location} holds other files. Give --bundle a new or empty folder."
            )
        self.root.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def _holding_pointer(self) -> Iterator[Pointer]:
        """The pointer has its own lock, so that a removal need not wait for a long build."""
        with self._lock("pointer.lock"):
            yield mend(self.root) or self._guess_pointer()

    def _guess_pointer(self) -> Pointer:
        """With no spare either, take the newest version, and every removal that was ever made."""
        if not self.versions():
            return self.pointer()
        lists = filter(is_sound, self.root.glob("removals/*.txt"))
        marks = Removals(mark for path in lists for mark in path.read_text().split())
        pointer = Pointer(version=self.versions()[-1], removals=self._store_removals(marks))
        log.warning("%s was lost. It now names the newest version, and every removal.", POINTER)
        self._point(pointer)
        return pointer

    @contextmanager
    def _lock(self, name: str, create: bool = False) -> Iterator[None]:
        from filelock import FileLock, Timeout

        if self.location.is_url:
            raise InvalidInput(
                f"{self.location} is a read-only copy. Change a local bundle, then publish it."
            )
        if not create and not self.versions():
            self.pointer()
        (self.root / name).touch()
        lock = FileLock(self.root / name)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.warning("Waiting for another writer of %s to finish.", self.location)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
