"""What an encoder sees of a picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from wordsight.bundle.encoders import Preprocessing
from wordsight.vectors.arrays import Array

Pixels = np.ndarray[Any, np.dtype[np.uint8]]


@dataclass(frozen=True)
class View:
    preprocessing: Preprocessing
    # Only for format 1 bundles: the shorter side is resized to this, and the centre is cut out.
    crop_from: int | None = None

    @property
    def min_side(self) -> int:
        return self.crop_from or max(self.preprocessing.size)

    def of(self, picture: Image.Image) -> Pixels:
        """(height, width, 3)"""
        method = Image.Resampling[self.preprocessing.interpolation.upper()]
        return np.asarray(picture.resize(self.preprocessing.size, method, self._box(picture)))

    def scale_and_shift(self) -> Array:
        """(2, 3, 1, 1). A network's input is scale × level + shift, for each colour."""
        mean, std = np.array([self.preprocessing.mean, self.preprocessing.std], dtype=np.float32)
        return np.array([1 / (255 * std), -mean / std])[:, :, None, None]

    def normalised(self, pixels: Pixels) -> Array:
        """(n, height, width, 3) → (n, 3, height, width)"""
        scale, shift = self.scale_and_shift()
        return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2)) * scale + shift

    def _box(self, picture: Image.Image) -> tuple[float, float, float, float] | None:
        if self.crop_from is None:
            return None
        edges = []
        for length, side in zip(picture.size, self.preprocessing.size, strict=True):
            resized = self.crop_from * length // min(picture.size)
            start = round((resized - side) / 2)
            edges.append((start * length / resized, min(length, (start + side) * length / resized)))
        (left, right), (top, bottom) = edges
        return left, top, right, bottom
