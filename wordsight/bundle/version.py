"""One immutable version, opened for reading."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wordsight.bundle.location import Location
from wordsight.bundle.manifest import Manifest, Pointer, StoredFile, damaged, file_digest
from wordsight.errors import BadBundle
from wordsight.results import Encoder, Info
from wordsight.storage.files import read_arrow
from wordsight.vectors.space import Space


class Files:
    """Named files, each checked against its checksum when it is first used."""

    def __init__(self, location: Location, files: dict[str, StoredFile], title: str) -> None:
        self.location = location
        self.files = files
        self.title = title
        self._checked: set[str] = set()

    def has(self, name: str) -> bool:
        return name in self.files

    def names(self, prefix: str) -> Iterator[str]:
        return (name for name in sorted(self.files) if name.startswith(prefix))

    def path(self, name: str) -> Path:
        if name not in self.files:
            raise damaged(self.title, f"it lists no {name}")
        stored = self.files[name].object
        try:
            path = self.location.fetch(f"objects/{stored}")
            path.stat()
            if stored not in self._checked and file_digest(path) != path.stem:
                if self.location.is_url:
                    path.unlink()
                raise damaged(self.title, f"{name} (objects/{stored}) does not match its checksum")
        except FileNotFoundError:
            if self.is_pruned():
                raise BadBundle(f"{self.title} was pruned while in use. Start again.") from None
            raise damaged(self.title, f"{name} (objects/{stored}) is missing") from None
        self._checked.add(stored)
        return path

    def is_pruned(self) -> bool:
        return False

    def array(self, name: str) -> np.ndarray[Any, Any]:
        """A read-only, memory-mapped array."""
        return np.asarray(np.load(self.path(name), mmap_mode="r", allow_pickle=False))

    def table(self, name: str) -> pa.Table:
        """A memory-mapped Arrow table."""
        return read_arrow(self.path(name))

    def verify(self) -> None:
        """Check every file now."""
        for name in self.files:
            self.path(name)


class Version(Files):
    def __init__(
        self, location: Location, pointer: Pointer, manifest: Manifest, removed: frozenset[str]
    ) -> None:
        super().__init__(location, manifest.files, f"Version {pointer.version} of {location}")
        self.stamp = pointer.stamp
        self.manifest = manifest
        self.removed = removed
        self.text, self.vision = manifest.text, manifest.vision

    def is_pruned(self) -> bool:
        manifest = self.location.root / "versions" / f"{self.manifest.version}.json"
        return not (self.location.is_url or manifest.exists())

    @cached_property
    def space(self) -> Space:
        def part(name: str) -> np.ndarray[Any, Any] | None:
            return self.array(name) if self.has(name) else None

        return Space(
            self.array("space/mean"),
            part("space/basis"),
            part("space/hubs"),
            self.manifest.hub_weight,
        )

    def info(self, devices: dict[str, str]) -> Info:
        manifest = self.manifest
        pictures = manifest.pictures
        if self.removed:
            ids = self.table("gallery/pictures")["id"].to_pylist()
            pictures -= len(self.removed.intersection(ids))
        return Info(
            **manifest.model_dump(
                include={"format", "created", "labels", "recipe", "credit"}
                | {"mapping", "retrieval", "labelling"}
            ),
            version=self.stamp,
            pictures=pictures,
            text_encoders=[Encoder(**spec.model_dump()) for spec in manifest.text],
            image_encoder=Encoder(**manifest.vision.model_dump()),
            devices=devices,
        )
