"""The one form that every kind of image encoder is brought to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wordsight import wordnet
from wordsight.bundle import EncoderSpec
from wordsight.devices import Device
from wordsight.vectors.arrays import Array
from wordsight.vision.views import Pixels, View

# (n, height, width, 3) → (n, spec.width). On a CPU it computes on the calling thread alone.
Forward = Callable[[Pixels], Array]

# Pictures in one pass. On a CPU, a few stay within a core's cache.
CPU_PASS, GPU_PASS = 2, 64


@dataclass(frozen=True)
class Network:
    spec: EncoderSpec
    view: View
    start: Callable[[View, Device], Forward]  # does the slow part of loading
    supervised: bool = False
    head: Callable[[], wordnet.Head | None] = lambda: None


def imagenet_head(weights: Array, bias: Array | None) -> wordnet.Head | None:
    """A classifier's rows, if they are as many as one of ImageNet's lists of concepts."""
    if not (wnids := wordnet.head_wnids(len(weights))):
        return None
    return wordnet.Head(weights, np.zeros_like(weights[:, 0]) if bias is None else bias, wnids)
