"""The visual space: where predicted vectors and pictures meet."""

from dataclasses import dataclass

import numpy as np

from wordsight.vectors.arrays import Array, unit


@dataclass(frozen=True)
class Space:
    """Fitted with the mapping and frozen with it, so that added pictures land in the same space.

    A picture's score for a predicted vector is their cosine minus the picture's `penalty`.
    """

    mean: Array  # (d_vision,)
    basis: Array | None = None  # (d_vision, d): an SVD or a whitening
    # Sample queries of length 1, to measure hubness with. With a joint model, its part alone.
    hubs: Array | None = None
    hub_weight: float = 0.0
    hub_neighbours: int = 10
    # With a joint model, a picture is its image encoder's unit vector times this, and then the
    # joint model's unit vector.
    scale_beside_joint: float | None = None
    # Whole predicted vectors, to measure an index's recall with. The default is `hubs`.
    probes: Array | None = None

    @property
    def width(self) -> int:
        if self.probes is not None:
            return self.probes.shape[1]
        return len(self.mean) if self.basis is None else self.basis.shape[1]

    def place(self, features: Array) -> Array:
        """Raw features → unit vectors: (n, d_features) → (n, d_space)."""
        own, joint = np.split(np.asarray(features, dtype=np.float32), [len(self.mean)], axis=1)
        placed = unit(own - self.mean if self.basis is None else (own - self.mean) @ self.basis)
        if self.scale_beside_joint is None:
            return placed
        return unit(np.hstack([self.scale_beside_joint * placed, unit(joint)]))

    def penalty(self, placed: Array) -> Array:
        """Weighted hubness, the mean cosine to the nearest sample queries: (n, d_space) → (n,)."""
        penalties = np.zeros(len(placed), dtype=np.float32)
        if self.hubs is None or not self.hub_weight:
            return penalties
        count = min(self.hub_neighbours, len(self.hubs))
        for start in range(0, len(placed), 2048):
            cosines = placed[start : start + 2048, -self.hubs.shape[1] :] @ self.hubs.T
            nearest = np.partition(cosines, -count, axis=1)[:, -count:]
            penalties[start : start + 2048] = self.hub_weight * nearest.mean(axis=1)
        return penalties
