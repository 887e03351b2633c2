"""One immutable version, opened for reading."""

from collections.abc import Hashable
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from wordsight.bundle.contents import READ_BY, SPACE_ARRAYS, SPACE_NUMBERS, Contents, StageName
from wordsight.bundle.location import Location
from wordsight.bundle.manifest import Manifest, Pointer, manifest_name
from wordsight.bundle.removals import Hashes, Mask, Removals, path_hash
from wordsight.results import Encoder, Info
from wordsight.vectors.space import Space


class Version(Contents):
    """A manifest's files, together with one list of removals."""

    def __init__(self, location: Location, pointer: Pointer, manifest: Manifest) -> None:
        super().__init__(location, manifest.files, f"Version {pointer.version} of {location}")
        self.pointer = pointer
        self.manifest = manifest
        self.text, self.vision, self.joint = manifest.text, manifest.vision, manifest.joint
        self._listing = _Listing()

    @property
    def stamp(self) -> str:
        return self.pointer.stamp

    def with_removals_of(self, pointer: Pointer) -> Self:
        """This version under another pointer's removals. It reads no file, so it cannot fail."""
        if pointer.removals == self.pointer.removals:
            return self
        version = copy(self)
        version.pointer = Pointer(version=self.pointer.version, removals=pointer.removals)
        for outdated in ("removed", "present_files"):
            vars(version).pop(outdated, None)
        return version

    def for_stage(self, stage: StageName) -> Self:
        """This version with only the files that a stage may read."""
        version = copy(self)
        version.files = {name: self.files[name] for name in self.names(READ_BY[stage])}
        return version

    def stage_key(self, stage: StageName) -> Hashable:
        """Equal for two versions from which the stage would load the same, removals aside."""
        manifest = self.manifest
        files = tuple((name, self.files[name].object) for name in self.names(READ_BY[stage]))
        encoders = {"text": tuple(self.text), "vision": self.vision}
        numbers = [getattr(manifest, field) for field in SPACE_NUMBERS]
        everything = (*encoders.values(), manifest.recipe, *numbers)
        return files, self.joint, encoders.get(stage, everything)

    def is_pruned(self) -> bool:
        manifest = self.location.root / manifest_name(self.manifest.version)
        return not (self.location.is_url or manifest.exists())

    @cached_property
    def removed(self) -> Removals:
        return Removals.read(self.location, self.pointer.removals)

    @property
    def listed_files(self) -> pa.Table:
        if self._listing.files is None:
            self._listing.files = super().listed_files
        return self._listing.files

    @cached_property
    def present_files(self) -> Mask:
        """For each row of `listed_files`, whether it has not been removed."""
        return self.removed.spared(self.listed_files, lambda: self._listing.path_hashes)

    def present(self, *columns: str) -> pa.Table:
        """These columns of the files that have not been removed."""
        return self.listed_files.select(columns).filter(self.present_files)

    @cached_property
    def space(self) -> Space:
        fields = self.manifest.model_dump(include=set(SPACE_NUMBERS))
        fields |= {
            field: self.array(name) for field, name in SPACE_ARRAYS.items() if self.has(name)
        }
        return Space(**fields)

    def info(self, devices: dict[str, str]) -> Info:
        manifest = self.manifest
        pictures = manifest.pictures
        if self.removed:
            pictures = len(self.present("id")["id"].unique())
        return Info(
            **manifest.model_dump(
                include={"format", "created", "labels", "recipe", "credit"}
                | {"mapping", "retrieval", "labelling"}
            ),
            version=self.stamp,
            pictures=pictures,
            text_encoders=[Encoder(**spec.model_dump()) for spec in manifest.text],
            image_encoder=Encoder(**manifest.vision.model_dump()),
            joint_model=self.joint and Encoder(**self.joint.model_dump()),
            devices=devices,
        )


class _Listing:
    """The list of files, mapped once and shared by a version under all its lists of removals."""

    files: pa.Table = None

    @cached_property
    def path_hashes(self) -> Hashes:
        return np.fromiter(map(path_hash, self.files["path"].to_pylist()), np.uint64)
