"""Attributes that stand for stored files: reading one maps the file, and assigning stores it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from wordsight.bundle.files import Files

if TYPE_CHECKING:
    from wordsight.bundle.draft import Draft

T = TypeVar("T")
AnyArray = np.ndarray[Any, Any]


@dataclass
class ArraySlot:
    name: str

    def __get__(self, files: Files, owner: type) -> AnyArray:
        return files.array(self.name)

    def __set__(self, draft: "Draft", array: AnyArray) -> None:
        draft.put_array(self.name, array)


@dataclass
class TableSlot:
    name: str

    def __get__(self, files: Files, owner: type) -> pa.Table:
        return files.table(self.name)

    def __set__(self, draft: "Draft", table: pa.Table) -> None:
        draft.put_table(self.name, table)


@dataclass
class OptionalSlot(Generic[T]):
    """None stands for a file that the bundle does not have."""

    slot: ArraySlot | TableSlot

    def __get__(self, files: Files, owner: type) -> T | None:
        return self.slot.__get__(files, owner) if files.has(self.slot.name) else None  # type: ignore[return-value]

    def __set__(self, draft: "Draft", value: T | None) -> None:
        draft.files.pop(self.slot.name, None)
        if value is not None:
            self.slot.__set__(draft, value)  # type: ignore[arg-type]


@dataclass
class ArraysSlot:
    """Any number of arrays, by the part of their names that follows the prefix."""

    prefix: str

    def __get__(self, files: Files, owner: type) -> dict[str, AnyArray]:
        return {n.removeprefix(self.prefix): files.array(n) for n in files.names(self.prefix)}

    def __set__(self, draft: "Draft", arrays: Mapping[str, AnyArray]) -> None:
        draft.drop(self.prefix)
        for name, array in arrays.items():
            draft.put_array(self.prefix + name, array)
