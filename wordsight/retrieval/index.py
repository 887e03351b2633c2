"""The FAISS index: exact for a small gallery; approximate, compressed and mapped for a large one.

Each row is a picture's unit vector followed by minus its hubness penalty. A predicted vector has 1
in that place and a picture 0, so one inner product gives the final score of either kind of query.
"""

from pathlib import Path
from typing import Any

import numpy as np

from wordsight.vectors.arrays import Array, unit
from wordsight.vectors.space import Space

Rows = np.ndarray[Any, np.dtype[np.int64]]
Mask = np.ndarray[Any, np.dtype[np.bool_]]

# Candidates that a large index re-ranks, beyond ten for each row wanted.
RERANKED = 1000


def extended(vectors: Array, last: Array) -> Array:
    """(n, d), (n,) → (n, d + 1), padded with zeros to the multiple of 16 that SIMD code needs."""
    count, width = vectors.shape
    rows = np.zeros((count, (width + 16) // 16 * 16), dtype=np.float32)
    rows[:, :width], rows[:, width] = vectors, last
    return rows


def picture_rows(features: Array, space: Space) -> Array:
    """Raw features → rows of the index: (n, d_vision) → (n, d_index)."""
    placed = space.place(features)
    return extended(placed, -space.penalty(placed))


def query_rows(vectors: Array, space: Space, *, predicted: bool = True) -> Array:
    """Predicted vectors, or else raw features → what multiplies the index's rows into scores."""
    placed = unit(vectors) if predicted else space.place(vectors)
    return extended(placed, np.full(len(placed), predicted, dtype=np.float32))


class Index:
    def __init__(self, path: Path) -> None:
        import faiss

        self.faiss = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY)
        # Below this many numbers in a batch, FAISS reads the whole gallery once for each query.
        faiss.cvar.distance_compute_blas_threshold = 4 * self.faiss.d
        self.coarse = coarse_index(self.faiss)

    def search(self, queries: Array, k: int, allowed: Mask | None) -> tuple[Array, Rows]:
        """The best k allowed rows for each query, and their scores. Both are (n, k).

        k may not pass the number of allowed rows, so FAISS's −1 for "no result" never comes back.
        """
        if self.coarse is None:
            return search(self.faiss, queries, k, allowed)
        # Search more lists when a filter passes few rows, or when k is large.
        share = 1.0 if allowed is None else np.count_nonzero(allowed) / len(allowed)
        every = self.coarse.nlist
        lists = int(min(every, self.coarse.nprobe * max(1, k / 10) ** 0.25 / share))
        scores, rows = search(self.faiss, queries, k, allowed, lists)
        if (short := rows[:, -1] < 0).any():
            scores[short], rows[short] = search(self.faiss, queries[short], k, allowed, every)
        return scores, rows


def coarse_index(index: Any) -> Any:
    """The inverted lists of a large gallery's index, or None for an exact one."""
    import faiss

    return faiss.try_extract_index_ivf(index)


def search(
    index: Any, queries: Array, k: int, allowed: Mask | None, lists: int | None = None
) -> tuple[Array, Rows]:
    """A large index scans 4-bit codes in that many lists, and re-ranks the best by 8-bit ones."""
    import faiss

    # FAISS holds bare pointers to these objects, so keep references until the search ends.
    options = scan = faiss.SearchParametersIVF(nprobe=lists) if lists else faiss.SearchParameters()
    if allowed is not None:
        bits = np.packbits(allowed, bitorder="little")
        scan.sel = selector = faiss.IDSelectorBitmap(bits)  # noqa: F841
    if lists:
        factor = 10 + RERANKED / k
        options = faiss.IndexRefineSearchParameters(k_factor=factor, base_index_params=scan)
    return index.search(queries, k, params=options)
