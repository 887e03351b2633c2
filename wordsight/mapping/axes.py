"""The principal axes of a set of vectors, and stretching a space along them."""

from collections.abc import Iterable

import numpy as np

from wordsight.vectors.arrays import Array


def principal_axes(blocks: Iterable[Array], rows: int) -> tuple[Array, Array]:
    """The uncentred SVD of the stacked blocks: squared singular values, descending, and axes.

    (rows, d) → (m,) and (d, m), where m = min(rows, d).
    """
    blocks = iter(blocks)
    first = np.asarray(next(blocks), dtype=np.float32)
    if rows <= first.shape[1]:
        _, values, axes = np.linalg.svd(np.vstack([first, *blocks]), full_matrices=False)
        return values**2, axes.T
    gram = (first.T @ first).astype(np.float64)
    for block in blocks:
        wide = np.asarray(block, dtype=np.float32)
        gram += wide.T @ wide
    squares, axes = np.linalg.eigh(gram)
    return squares[::-1].clip(min=0).astype(np.float32), axes[:, ::-1].astype(np.float32)


def covariance_powers(centred: Array, powers: Iterable[float], floor: float) -> list[Array]:
    """(C + floor × I)^power for each power, with covariance C scaled to a mean variance of 1."""
    squares, axes = principal_axes([centred], len(centred))
    variances = squares * len(axes) / max(float(squares.sum()), 1e-12)
    identity = np.eye(len(axes), dtype=np.float32)
    return [
        (axes * ((variances + floor) ** power - floor**power)) @ axes.T + floor**power * identity
        for power in powers
    ]
