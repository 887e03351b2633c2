"""The visual space: where predicted vectors and pictures meet."""

from dataclasses import dataclass

import numpy as np

from wordsight.vectors.arrays import Array, unit

HUB_NEIGHBOURS = 10


@dataclass(frozen=True)
class Space:
    """Fitted with the mapping and frozen with it, so that added pictures land in the same space.

    A picture's score for a predicted vector is their cosine minus the picture's `penalty`.
    """

    mean: Array  # (d_vision,)
    basis: Array | None = None  # (d_vision, d_space): an SVD or a whitening
    hubs: Array | None = None  # (n_sample, d_space): mapped words, of length 1
    hub_weight: float = 0.0

    @property
    def width(self) -> int:
        return len(self.mean) if self.basis is None else self.basis.shape[1]

    def place(self, features: Array) -> Array:
        """Raw features → unit vectors: (n, d_vision) → (n, d_space)."""
        centred = np.asarray(features, dtype=np.float32) - self.mean
        return unit(centred if self.basis is None else centred @ self.basis)

    def penalty(self, placed: Array) -> Array:
        """Weighted hubness, the mean cosine to the nearest mapped words: (n, d_space) → (n,)."""
        penalties = np.zeros(len(placed), dtype=np.float32)
        if self.hubs is None or not self.hub_weight:
            return penalties
        count = min(HUB_NEIGHBOURS, len(self.hubs))
        for start in range(0, len(placed), 2048):
            cosines = placed[start : start + 2048] @ self.hubs.T
            nearest = np.partition(cosines, -count, axis=1)[:, -count:]
            penalties[start : start + 2048] = self.hub_weight * nearest.mean(axis=1)
        return penalties
