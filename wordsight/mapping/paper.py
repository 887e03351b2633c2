"""The recipes of Günther, Petilli, Vergallito and Marelli: an SVD, then least squares."""

from collections.abc import Iterable, Mapping

import numpy as np

from wordsight.devices import Device
from wordsight.mapping.axes import principal_axes
from wordsight.vectors.arrays import Array, unit

DIMENSIONS = 300
EXEMPLARS = 20


class LinearMap:
    """v̂ = l M, on raw language vectors."""

    def __init__(self, arrays: Mapping[str, Array], device: Device) -> None:
        self._device = device
        # Only the direction counts, and this scale keeps half precision from overflowing.
        matrix = arrays["matrix"]
        self._matrix = device.put(matrix / np.abs(matrix).max() if device.is_cuda else matrix)

    def __call__(self, language: Array) -> Array:
        """(n, d_text) → (n, d_space), of length 1."""
        return unit(self._device.get(self._device.put(unit(language)) @ self._matrix))


def svd_basis(blocks: Iterable[Array], rows: int) -> Array:
    """The leading right singular vectors of the stacked blocks, uncentred: (d_vision, ≤ 300)."""
    return np.ascontiguousarray(principal_axes(blocks, rows)[1][:, :DIMENSIONS])


def least_squares(language: Array, visual: Array, counts: Array | None = None) -> Array:
    """M that minimises ‖L M − V‖, with no intercept: (d_text, d_space).

    A row that is the mean of several pictures, weighted by their count, gives the same M as one
    row for each picture. With fewer words than dimensions, M is the solution of least norm.
    """
    weights = np.ones((len(language), 1)) if counts is None else np.sqrt(counts)[:, None]
    # The vectors are float32, so smaller singular values are rounding error.
    solution = np.linalg.lstsq(language * weights.astype(np.float64), visual * weights, rcond=1e-6)
    return solution[0].astype(np.float32)
