"""The FAISS index: exact for a small gallery; approximate, compressed and mapped for a large one.

Each row is a picture's unit vector followed by minus its hubness penalty. A predicted vector has 1
in that place and a picture 0, so one inner product gives the final score of either kind of query.
"""

from pathlib import Path
from typing import Any

import numpy as np

from wordsight.arrays import Array

Rows = np.ndarray[Any, np.dtype[np.int64]]
Mask = np.ndarray[Any, np.dtype[np.bool_]]


def extended(vectors: Array, last: Array) -> Array:
    """(n, d), (n,) → (n, d + 1), padded with zeros to the multiple of 16 that SIMD code needs."""
    count, width = vectors.shape
    rows = np.zeros((count, (width + 16) // 16 * 16), dtype=np.float32)
    rows[:, :width], rows[:, width] = vectors, last
    return rows


class Index:
    def __init__(self, path: Path) -> None:
        import faiss

        self.faiss = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY)
        # Below this many numbers in a batch, FAISS reads the whole gallery once for each query.
        faiss.cvar.distance_compute_blas_threshold = 4 * self.faiss.d
        self.is_exact = not isinstance(self.faiss, faiss.IndexIVF)

    def search(self, queries: Array, k: int, allowed: Mask | None) -> tuple[Array, Rows]:
        """The best k allowed rows for each query, and their scores. Both are (n, k).

        k may not pass the number of allowed rows, so FAISS's −1 for "no result" never comes back.
        """
        if self.is_exact:
            return self._search(queries, k, allowed)
        # The fewer rows a filter lets through, and the more are wanted, the more lists it takes.
        share = 1.0 if allowed is None else np.count_nonzero(allowed) / len(allowed)
        lists = int(min(self.faiss.nlist, self.faiss.nprobe * max(1, k / 10) ** 0.25 / share))
        scores, rows = self._search(queries, k, allowed, lists)
        if (short := rows[:, -1] < 0).any():
            scores[short], rows[short] = self._search(queries[short], k, allowed, self.faiss.nlist)
        return scores, rows

    def _search(
        self, queries: Array, k: int, allowed: Mask | None, lists: int | None = None
    ) -> tuple[Array, Rows]:
        import faiss

        options = faiss.SearchParametersIVF(nprobe=lists) if lists else faiss.SearchParameters()
        if allowed is not None:
            bits = np.packbits(allowed, bitorder="little")
            options.sel = selector = faiss.IDSelectorBitmap(bits)  # noqa: F841 (keeps it alive)
        return self.faiss.search(queries, k, params=options)
