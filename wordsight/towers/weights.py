"""A model's safetensors files, memory-mapped, so that only the rows in use are ever read."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wordsight.errors import InvalidInput
from wordsight.vectors.arrays import Array

# NumPy has no bfloat16, so its bits are read as integers.
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class Linear(NamedTuple):
    weight: Array  # (outputs, inputs)
    bias: Array | None = None


class Weights:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tensors: dict[str, np.ndarray[Any, Any]] = {}
        for path in [*folder.glob("model.safetensors")] or folder.glob("model-*.safetensors"):
            try:
                self._tensors |= _mapped(path)
            except (ValueError, KeyError, TypeError) as error:
                raise InvalidInput(
                    f"{path} is damaged or cut short. Delete it, and fetch the model again."
                ) from error

    def has(self, name: str) -> bool:
        return name in self._tensors

    def linear(self, name: str) -> Linear:
        """A module's weight, with its bias if it has one."""
        bias = f"{name}.bias"
        return Linear(self[f"{name}.weight"], self[bias] if self.has(bias) else None)

    def __getitem__(self, name: str) -> Array:
        return self.rows(name, ...)

    def rows(self, name: str, index: Any) -> Array:
        """Part of a tensor, in float32."""
        part = self._stored(name)[index]
        if part.dtype == np.uint16:
            return (part.astype(np.uint32) << 16).view(np.float32)
        return np.asarray(part, dtype=np.float32)

    def shape(self, name: str) -> tuple[int, ...]:
        return self._stored(name).shape

    def _stored(self, name: str) -> np.ndarray[Any, Any]:
        if name not in self._tensors:
            raise InvalidInput(f"The model in {self._folder} lacks the weights {name}.")
        return self._tensors[name]


def _mapped(path: Path) -> dict[str, np.ndarray[Any, Any]]:
    """The format is the header's length in 8 bytes, the header in JSON, and then the tensors."""
    file = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    return {
        name: np.frombuffer(
            file, _DTYPES[each["dtype"]], math.prod(each["shape"]), start + each["data_offsets"][0]
        ).reshape(each["shape"])
        for name, each in json.loads(file[8:start].tobytes()).items()
        if each.get("dtype") in _DTYPES
    }
