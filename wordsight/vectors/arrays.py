"""The array type that travels between stages, and its one shared formula."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float32]


def unit(vectors: ArrayLike) -> Array:
    """Scale the last axis to length 1, in float32. A zero vector stays zero."""
    array = np.asarray(vectors, dtype=np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", array, array))[..., None]
    return array / np.maximum(lengths, np.float32(1e-12))
