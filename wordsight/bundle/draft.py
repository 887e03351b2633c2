"""The next version, while it is being written."""

import secrets
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wordsight.bundle.encoders import EncoderSpec
from wordsight.bundle.location import Location
from wordsight.bundle.manifest import StoredFile, file_digest
from wordsight.bundle.version import Files, Version
from wordsight.storage.files import flush, write_arrow
from wordsight.vectors.space import Space


class Draft(Files):
    """Starts as a copy of the current version, its `base`, if there is one.

    `fields` holds the manifest's own fields. Nothing shows to readers until the bundle publishes.
    """

    def __init__(self, location: Location, base: Version | None) -> None:
        super().__init__(location, dict(base.files) if base else {}, str(location))
        self.base = base
        self.fields: dict[str, Any] = {}
        if base:
            self.fields = base.manifest.model_dump(
                exclude={"format", "version", "parent", "created", "files"}
            )

    @property
    def text(self) -> list[EncoderSpec]:
        return [EncoderSpec.model_validate(spec) for spec in self.fields["text"]]

    @property
    def vision(self) -> EncoderSpec:
        return EncoderSpec.model_validate(self.fields["vision"])

    def drop(self, prefix: str) -> None:
        for name in list(self.names(prefix)):
            del self.files[name]

    def put(self, name: str, suffix: str, write: Callable[[Path], object]) -> None:
        """Store what `write` puts at the path that it is given."""
        objects = self.location.root / "objects"
        objects.mkdir(exist_ok=True)
        partial = objects / f".{secrets.token_hex(6)}.partial.{suffix}"
        try:
            write(partial)
            flush(partial)
            stored = StoredFile(
                object=f"{file_digest(partial)}.{suffix}", size=partial.stat().st_size
            )
            # Replacing an object of the same name also mends it, if it was damaged.
            partial.replace(objects / stored.object)
        finally:
            partial.unlink(missing_ok=True)
        self.files[name] = stored
        self._checked.add(stored.object)

    def put_file(self, name: str, source: Path) -> None:
        self.put(name, source.suffix[1:], lambda path: shutil.copyfile(source, path))

    def put_array(self, name: str, array: np.ndarray[Any, Any]) -> None:
        self.put(name, "npy", lambda path: np.save(path, array, allow_pickle=False))

    def put_table(self, name: str, table: pa.Table) -> None:
        self.put(name, "arrow", lambda path: write_arrow(table, path))

    def put_space(self, space: Space) -> None:
        self.drop("space/")
        for name, array in (("mean", space.mean), ("basis", space.basis), ("hubs", space.hubs)):
            if array is not None:
                self.put_array(f"space/{name}", array.astype(np.float32))
        self.fields |= {"space_width": space.width, "hub_weight": space.hub_weight}
