"""Pictures → raw features."""

import threading
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
import torch
from PIL import Image

from wordsight import wordnet
from wordsight.bundle import EncoderSpec
from wordsight.devices import choose_device
from wordsight.devices.graphs import Graphed
from wordsight.devices.threads import Threads
from wordsight.errors import Outcome, WordsightError
from wordsight.pictures.decode import decode
from wordsight.settings import Settings
from wordsight.vectors.arrays import Array
from wordsight.vision.networks import Network, load_network
from wordsight.vision.shortcuts import suit_cpu_bfloat16

T = TypeVar("T")
Crop = np.ndarray[Any, np.dtype[np.uint8]]

# Pictures in one pass. On a CPU, a few stay within a core's cache.
CPU_PASS, GPU_PASS = 4, 64

# Versions that did not change the encoder share one copy of it.
_loaded: WeakValueDictionary[object, "Encoder"] = WeakValueDictionary()
_thread_count_lock = threading.Lock()


class Encoder:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.spec = network.spec
        self.supervised = network.supervised
        self.min_side = network.resize
        self._network = network
        self._max_pixels = settings.max_picture_pixels
        self._device = device = choose_device(settings)
        self._dtype = device.dtype
        self._module = network.module.eval().requires_grad_(False).to(device.name, self._dtype)
        if self._dtype == torch.bfloat16:
            suit_cpu_bfloat16(self._module)
        mean, std = torch.tensor([network.mean, network.std], device=device.name)[:, :, None, None]
        self._scale, self._shift = 1 / (255 * std), -mean / std
        self._run: Callable[[torch.Tensor], torch.Tensor] = self._features
        if device.is_cuda:
            self._run = Graphed(self._features, largest=GPU_PASS * 3 * network.side**2)
        # A pass for each core beats all cores in one pass: no thread waits for another.
        self._pool = Threads(device.threads, "encoder", _keep_torch_to_one_thread)

    def head(self) -> wordnet.Head | None:
        classifier = self._network.classifier
        if classifier is None or not (wnids := wordnet.head_wnids(classifier.out_features)):
            return None
        weights = classifier.weight.detach().numpy()
        if classifier.bias is None:
            return wordnet.Head(weights, np.zeros(len(weights), dtype=np.float32), wnids)
        return wordnet.Head(weights, classifier.bias.detach().numpy(), wnids)

    def decode(self, data: bytes) -> Image.Image:
        """A file as a picture just large enough for this encoder."""
        return decode(data, min_side=self.min_side, max_pixels=self._max_pixels)

    def encode(self, items: Sequence[T], load: Callable[[T], Image.Image]) -> list[Outcome[Array]]:
        """The features of each item's picture. `load` runs in threads, and may raise."""

        def crop(item: T) -> Outcome[Crop]:
            try:
                return self._crop(load(item))
            except WordsightError as error:
                return error.with_traceback(None)

        if self._device.is_cuda:
            # The threads decode the next pictures while the GPU takes these.
            crops = self._pool.map(crop, items)
            passes = iter(lambda: list(islice(crops, GPU_PASS)), [])
            return [outcome for part in passes for outcome in self._pass(part)]
        size = max(1, min(CPU_PASS, len(items) // self._device.threads))
        done = self._pool.map(lambda part: self._pass(list(map(crop, part))), _split(items, size))
        return [outcome for outcomes in done for outcome in outcomes]

    def _crop(self, picture: Image.Image) -> Crop:
        """Resize and crop the centre in one step, so that a panorama costs no more."""
        side, resize = self._network.side, self._network.resize
        edges = []
        for length in picture.size:
            resized = resize * length // min(picture.size)
            start = round((resized - side) / 2)
            edges.append((start * length / resized, min(length, (start + side) * length / resized)))
        (left, right), (top, bottom) = edges
        method = Image.Resampling[self._network.interpolation.upper()]
        return np.asarray(picture.resize((side, side), method, (left, top, right, bottom)))

    def _pass(self, crops: Sequence[Outcome[Crop]]) -> list[Outcome[Array]]:
        sound = [crop for crop in crops if not isinstance(crop, WordsightError)]
        features = iter(self.forward(np.stack(sound)) if sound else ())
        return [crop if isinstance(crop, WordsightError) else next(features) for crop in crops]

    def forward(self, crops: Crop) -> Array:
        """(n, side, side, 3) → (n, width)"""
        return self._run(torch.from_numpy(crops)).float().numpy()

    @torch.inference_mode()
    def _features(self, crops: torch.Tensor) -> torch.Tensor:
        pixels = torch.addcmul(self._shift, crops.permute(0, 3, 1, 2), self._scale)
        return self._module(pixels.to(self._dtype))


def load_encoder(encoder: str | EncoderSpec, settings: Settings) -> Encoder:
    if isinstance(encoder, str):
        loaded = Encoder(load_network(encoder), settings)
        return _loaded.setdefault((loaded.spec, settings), loaded)
    loaded = _loaded.get((encoder, settings)) or Encoder(
        load_network(encoder.name, encoder.revision), settings
    )
    return _loaded.setdefault((encoder, settings), loaded)


def _keep_torch_to_one_thread() -> None:
    """For the calling thread alone.

    torch also makes the count the default of every later thread, the caller's own among them, so
    a thread that does nothing else sets that back.
    """
    with _thread_count_lock:
        restore = threading.Thread(target=torch.set_num_threads, args=(torch.get_num_threads(),))
        torch.set_num_threads(1)
        restore.start()
        restore.join()


def _split(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
