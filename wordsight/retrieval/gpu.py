"""Search on a GPU: with faiss-gpu where it is installed, otherwise exactly, with torch."""

import threading
from typing import Any

import numpy as np

from wordsight.arrays import Array
from wordsight.devices import Device
from wordsight.retrieval.index import Index, Mask, Rows

_FAISS_GPU_MAX = 2048  # for k, and for the lists searched
_SCORES_AT_ONCE = 2**30


def on_gpu(index: Index, device: Device) -> "FaissGpuIndex | TorchIndex":
    import faiss

    if faiss.get_num_gpus() > 0:
        return FaissGpuIndex(index)
    return TorchIndex(index.faiss.reconstruct_n(0, index.faiss.ntotal), device)


class TorchIndex:
    def __init__(self, rows: Array, device: Device) -> None:
        self._device = device
        self._rows = device.put(rows)

    def search(self, queries: Array, k: int, allowed: Mask | None) -> tuple[Array, Rows]:
        import torch

        barred = None if allowed is None else torch.from_numpy(~allowed).to(self._rows.device)
        scores, rows = [], []
        for batch in self._device.put(queries).split(max(1, _SCORES_AT_ONCE // len(self._rows))):
            products = batch @ self._rows.T
            if barred is not None:
                products.masked_fill_(barred, -torch.inf)
            best = products.topk(k)
            scores.append(self._device.get(best.values))
            rows.append(best.indices.cpu().numpy())
        return np.concatenate(scores), np.concatenate(rows)


class FaissGpuIndex:
    """faiss-gpu takes no filter, so it over-fetches, and leaves the rest to the CPU's index."""

    def __init__(self, index: Index) -> None:
        import faiss

        options = faiss.GpuClonerOptions()
        options.useFloat16 = True
        self._cpu = index
        self._resources = faiss.StandardGpuResources()
        self._gpu: Any = faiss.index_cpu_to_gpu(self._resources, 0, index.faiss, options)
        if not index.is_exact:
            self._gpu.nprobe = min(index.faiss.nprobe, _FAISS_GPU_MAX)
        self._lock = threading.Lock()  # a GPU index is not thread-safe

    def search(self, queries: Array, k: int, allowed: Mask | None) -> tuple[Array, Rows]:
        fetch = k if allowed is None else k + len(allowed) - np.count_nonzero(allowed)
        if fetch <= _FAISS_GPU_MAX:
            with self._lock:
                scores, rows = self._gpu.search(queries, int(fetch))
            if (rows >= 0).all():
                if allowed is None:
                    return scores, rows
                kept = np.argsort(~allowed[rows], axis=1, kind="stable")[:, :k]
                return np.take_along_axis(scores, kept, 1), np.take_along_axis(rows, kept, 1)
        return self._cpu.search(queries, k, allowed)
