"""Each picture's paths, labels, thumbnail and features, and which pictures pass a filter."""

import json
import unicodedata
from collections.abc import Iterable
from copy import copy
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from wordsight import wordnet
from wordsight.bundle import Version
from wordsight.bundle.parts import part_features
from wordsight.errors import NotFound, Outcome
from wordsight.retrieval.index import Mask, Rows
from wordsight.vectors.arrays import Array

_NO_SUCH_ID = "The gallery has no picture with that id."


class Selection(NamedTuple):
    """The pictures that a query may return."""

    allowed: Mask | None  # None for all of them
    size: int
    # Picture → file, where the picture's first file is removed or filtered out and another passes.
    copies: dict[int, int]

    def within(self, mask: Mask) -> "Selection":
        allowed = mask if self.allowed is None else mask & self.allowed
        return Selection(allowed, int(np.count_nonzero(allowed)), self.copies)


class Catalogue:
    """Row n is picture n's first file. Further files of the same pictures follow those rows."""

    def __init__(self, version: Version) -> None:
        self._pictures, self._files = version.pictures, version.listed_files
        self._columns = [self._files[name] for name in ("id", "path", "label", "extra")]
        self._ids, self._rows = version.sorted_ids, version.sorted_id_rows
        self.describe = lru_cache(maxsize=32_768)(self._describe)
        self._part = lru_cache(maxsize=256)(version.part)
        self._apply(version.present_files)

    def following(self, version: Version) -> Self:
        """The same catalogue under another list of removals."""
        catalogue = copy(self)
        catalogue._apply(version.present_files)
        return catalogue

    def _apply(self, present_files: Mask) -> None:
        self._present_files = present_files
        self.select = lru_cache(maxsize=32)(self._select)
        self._present = self.select((), "")

    def row(self, picture_id: str, selection: Selection) -> int | None:
        """The picture's row, if the selection has it."""
        (row,) = self._find([picture_id])
        return row if row is None or selection.allowed is None or selection.allowed[row] else None

    def without(self, selection: Selection, rows: list[int]) -> Selection:
        if not rows:
            return selection
        mask = np.ones(len(self._pictures), dtype=bool)
        mask[rows] = False
        return selection.within(mask)

    def labelled(self, selection: Selection, label: str, path_prefix: str) -> Selection:
        """Those of the selection that have the label."""
        own = self.select((label, label.replace(" ", "_")), path_prefix)
        both = selection if own.allowed is None else selection.within(own.allowed)
        return both._replace(copies=selection.copies | own.copies)

    def thumbnail(self, picture_id: str) -> Outcome[bytes]:
        if (row := self.row(picture_id, self._present)) is None:
            return NotFound(_NO_SUCH_ID)
        part, place = self._place(row)
        return part["thumbnail"][place].as_py()

    def features(self, picture_id: str) -> Outcome[Array]:
        row = self.row(picture_id, self._present)
        return NotFound(_NO_SUCH_ID) if row is None else self.features_at(row)

    def features_at(self, row: int) -> Array:
        part, place = self._place(row)
        return part_features(part)[place].astype(np.float32)

    def label_numbers(self, selection: Selection) -> Rows:
        """A number for each picture's label. An unlabelled picture has a number to itself."""
        numbers = self._label_numbers[: len(self._pictures)].copy()
        numbers[list(selection.copies)] = self._label_numbers[list(selection.copies.values())]
        return numbers

    @cached_property
    def _label_numbers(self) -> Rows:
        encoded = self._files["label"].combine_chunks().dictionary_encode()
        numbers = np.from_dlpack(encoded.indices.fill_null(-1)).astype(np.int64)
        return np.where(numbers < 0, -1 - np.arange(len(numbers)), numbers)

    def _describe(self, file: int) -> dict[str, Any]:
        """A `Match`, less its score."""
        picture_id, path, label, extra = (column[file].as_py() for column in self._columns)
        if label == "unnamed":  # format 1 stored this for a few WordNet ids
            label = wordnet.shown_name(self._files["concept"][file].as_py())
        return {
            "id": picture_id,
            "path": path,
            "label": label,
            "extra": extra and json.loads(extra),
        }

    def _select(self, labels: tuple[str, ...], path_prefix: str) -> Selection:
        passed, count = self._present_files, len(self._pictures)
        if labels or path_prefix:
            passed = passed & self._passing(labels, path_prefix)
        allowed, copies = passed[:count].copy(), {}
        if not allowed.all():
            files = (count + np.flatnonzero(passed[count:])).tolist()
            ids = [self._files["id"][file].as_py() for file in files]
            for file, row in zip(files, self._find(ids), strict=True):
                if row is not None and not allowed[row]:
                    allowed[row], copies[row] = True, file
        size = int(np.count_nonzero(allowed))
        return Selection(None if size == count else allowed, size, copies)

    def _passing(self, labels: tuple[str, ...], path_prefix: str) -> Mask:
        import pyarrow.compute as pc

        # An accent is one character as people type it, and two in names from macOS.
        forms = {path_prefix, *(unicodedata.normalize(f, path_prefix) for f in ("NFC", "NFD"))}
        passed = reduce(pc.or_, (pc.starts_with(self._files["path"], form) for form in forms))
        if labels:
            wanted = pc.utf8_lower(pa.array(labels))
            shown, given = (
                pc.is_in(pc.utf8_lower(self._files[name]), wanted) for name in ("label", "concept")
            )
            passed = pc.and_(passed, pc.or_(shown, given))
        return passed.combine_chunks().to_numpy(zero_copy_only=False)

    def _find(self, ids: Iterable[str]) -> list[int | None]:
        keys = [picture_id.encode() for picture_id in ids]
        # Cut to the stored width, or NumPy would widen a copy of every stored id.
        places = self._ids.searchsorted(np.array(keys, self._ids.dtype)).clip(
            max=len(self._ids) - 1
        )
        return [
            int(self._rows[place]) if self._ids[place] == key else None
            for key, place in zip(keys, places, strict=True)
        ]

    def _place(self, row: int) -> tuple[pa.Table, int]:
        return self._part(self._pictures["part"][row].as_py()), self._pictures["row"][row].as_py()
