"""The next version, while it is being written."""

import secrets
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordsight import wordnet
from wordsight.bundle import contents
from wordsight.bundle.contents import Contents, part_name
from wordsight.bundle.encoders import EncoderSpec
from wordsight.bundle.location import Location
from wordsight.bundle.manifest import StoredFile, file_digest, is_intact
from wordsight.bundle.version import Version
from wordsight.errors import BadBundle
from wordsight.storage.files import flush, write_arrow
from wordsight.vectors.space import Space


class Damage(NamedTuple):
    """What was found damaged in the version that a draft started from."""

    files: list[str]
    text: bool  # static word vectors
    labeller: bool
    listing: bool  # the pictures' paths and labels


class Draft(Contents):
    """Starts as a copy of the current version, its `base`, if there is one.

    `fields` holds the manifest's own fields. Readers see nothing until the bundle publishes it.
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
    def text(self) -> list[EncoderSpec]:  # type: ignore[override]
        return [EncoderSpec.model_validate(spec) for spec in self.fields["text"]]

    @property
    def vision(self) -> EncoderSpec:  # type: ignore[override]
        return EncoderSpec.model_validate(self.fields["vision"])

    @property
    def joint(self) -> EncoderSpec | None:  # type: ignore[override]
        spec = self.fields.get("joint")
        return EncoderSpec.model_validate(spec) if spec else None

    def drop(self, prefix: str | tuple[str, ...]) -> None:
        for name in list(self.names(prefix)):
            del self.files[name]

    def drop_fit(self) -> None:
        self.drop(contents.FITTED)

    def drop_pictures(self) -> None:
        self.drop((contents.GALLERY, *contents.FITTED))

    def drop_part(self, number: int) -> None:
        self.drop(part_name(number))

    def drop_text(self) -> None:
        self.drop(contents.TEXT)

    def drop_labeller(self) -> None:
        self.drop(contents.LABELLER)
        self.fields["labelling"] = {}

    def drop_damaged(self) -> Damage:
        """Check every file. Drop the damaged ones, and those that are of no use without them."""
        names = []
        for name in sorted(self.files):
            try:
                self.path(name)
            except BadBundle:
                names.append(name)
        self.drop(tuple(names))

        def among(*prefixes: str) -> bool:
            return any(name.startswith(prefixes) for name in names)

        if among(contents.PICTURES):
            self.drop_pictures()
        if among(contents.GALLERY, *contents.FITTED):
            self.drop_fit()
        if among(contents.HEAD):
            self.put_head(None)
        if among(contents.LABELLER):
            self.drop_labeller()
        listing = among(contents.PICTURES, contents.COPIES)
        return Damage(names, among(contents.TEXT), among(contents.LABELLER), listing)

    def put(self, name: str, suffix: str, write: Callable[[Path], object]) -> None:
        """Store what `write` puts at the path that it is given."""
        objects = self.location.root / "objects"
        objects.mkdir(exist_ok=True)
        partial = objects / f".{secrets.token_hex(6)}.partial.{suffix}"
        try:
            write(partial)
            name_on_disk = f"{file_digest(partial)}.{suffix}"
            stored = StoredFile(object=name_on_disk, size=partial.stat().st_size)
            # Servers map objects into memory, and on NFS, replacing a mapped file kills them.
            if not is_intact(objects / stored.object):
                flush(partial)
                partial.replace(objects / stored.object)
        finally:
            partial.unlink(missing_ok=True)
        self.files[name] = stored
        self._checked.add(stored.object)

    def put_array(self, name: str, array: np.ndarray[Any, Any]) -> None:
        self.put(name, "npy", lambda path: np.save(path, array, allow_pickle=False))

    def put_table(self, name: str, table: pa.Table) -> None:
        self.put(name, "arrow", lambda path: write_arrow(table, path))

    def put_part(self, number: int, part: pa.Table) -> None:
        self.put_table(part_name(number), part)

    def put_index(self, write: Callable[[Path], object]) -> None:
        self.put(contents.INDEX, "faiss", write)

    def put_options(self, document: str) -> None:
        self.put(contents.OPTIONS, "json", lambda path: path.write_text(document, encoding="ascii"))

    def put_static_file(self, position: int, kind: str, source: Path) -> None:
        name = f"{contents.TEXT}{position}/{kind}"
        self.put(name, source.suffix[1:], lambda path: shutil.copyfile(source, path))

    def put_space(self, space: Space) -> None:
        self.drop("space/")
        for field, name in contents.SPACE_ARRAYS.items():
            if (array := getattr(space, field)) is not None:
                self.put_array(name, array.astype(np.float32))
        self.fields |= {field: getattr(space, field) for field in contents.SPACE_NUMBERS}
        self.fields["space_width"] = space.width

    def put_head(self, head: wordnet.Head | None) -> None:
        self.drop(contents.HEAD)
        if head:
            self.head_weights, self.head_bias = head.weights, head.bias
            concepts = {
                "wnid": head.wnids,
                "name": [wordnet.shown_name(wnid) for wnid in head.wnids],
                "person": [wnid in wordnet.person_ids() for wnid in head.wnids],
            }
            self.head_concepts = pa.table(concepts)
