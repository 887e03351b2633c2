"""Running an image network in torch, on a GPU or on one thread of a CPU."""

import math
import threading
from collections.abc import Callable

import torch

from wordsight.devices import Device
from wordsight.devices.graphs import Graphed
from wordsight.vectors.arrays import Array
from wordsight.vision.network import GPU_PASS
from wordsight.vision.views import Pixels, View

_thread_count_lock = threading.Lock()


class TorchForward:
    def __init__(
        self, network: Callable[[torch.Tensor], torch.Tensor], view: View, device: Device
    ) -> None:
        """`network` is on the device already, and takes normalised (n, 3, height, width)."""
        self._network, self._dtype = network, device.dtype
        self._scale, self._shift = torch.tensor(view.scale_and_shift(), device=device.name)
        largest = GPU_PASS * 3 * math.prod(view.preprocessing.size)
        self._graphed = Graphed(self._features, largest) if device.is_cuda else None

    def __call__(self, pixels: Pixels) -> Array:
        if self._graphed is None:
            _keep_torch_to_one_thread()
        return (self._graphed or self._features)(torch.from_numpy(pixels)).float().numpy()

    @torch.inference_mode()
    def _features(self, pixels: torch.Tensor) -> torch.Tensor:
        normalised = torch.addcmul(self._shift, pixels.permute(0, 3, 1, 2), self._scale)
        return self._network(normalised.to(self._dtype))


def _keep_torch_to_one_thread() -> None:
    """Limit torch to one thread when this thread calls it, and leave other threads as they are.

    `set_num_threads` also changes the default for threads that have not used torch yet. A
    short-lived thread sets that default back.
    """
    with _thread_count_lock:
        if (default := torch.get_num_threads()) > 1:
            torch.set_num_threads(1)
            restore = threading.Thread(target=torch.set_num_threads, args=(default,))
            restore.start()
            restore.join()
