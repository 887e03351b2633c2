"""CUDA graphs. A small batch spends its time launching kernels, and a graph launches them once."""

import threading
from collections.abc import Callable

import torch

_MOST_GRAPHS = 128


class Graphed:
    """A network over batches, replayed from one graph for each shape.

    A batch is padded to a power of two, so that shapes are few. One of more than `largest` input
    numbers keeps the GPU busy anyway, and runs as it is.
    """

    def __init__(self, network: Callable[..., torch.Tensor], largest: int) -> None:
        self._network = network
        self._largest = largest
        self._graphs: dict[
            object, tuple[torch.cuda.CUDAGraph, list[torch.Tensor], torch.Tensor]
        ] = {}
        self._memory = torch.cuda.graph_pool_handle()
        self._lock = threading.Lock()

    @torch.inference_mode()
    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        """Inputs and output lie on the CPU."""
        count = len(inputs[0])
        shape = (1 << (count - 1).bit_length(), *inputs[0].shape[1:])
        with self._lock:
            crowded = len(self._graphs) >= _MOST_GRAPHS and shape not in self._graphs
            if inputs[0].numel() > self._largest or crowded:
                return self._network(*(each.cuda() for each in inputs)).cpu()
            if shape not in self._graphs:
                self._graphs[shape] = self._capture(
                    [each[:1].cuda().expand(shape).contiguous() for each in inputs]
                )
            graph, slots, output = self._graphs[shape]
            for slot, each in zip(slots, inputs, strict=True):
                slot[:count].copy_(each)
            graph.replay()
            return output[:count].cpu()

    def _capture(
        self, slots: list[torch.Tensor]
    ) -> tuple[torch.cuda.CUDAGraph, list[torch.Tensor], torch.Tensor]:
        self._network(*slots)  # libraries set themselves up in a first call
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._memory, capture_error_mode="thread_local"):
            output = self._network(*slots)
        return graph, slots, output
