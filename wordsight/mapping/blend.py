"""The default recipe: what the encoder's head and the gallery's labels each say about a word."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wordsight.devices import Device
from wordsight.mapping.memory import Memory
from wordsight.vectors.arrays import Array, unit
from wordsight.vectors.words import balanced

HEAD_NEIGHBOURS, LABEL_NEIGHBOURS = 48, 24
# A head row alone tells its concept from every other, and says little of which look alike.
# This much of a smooth map of the word is added, to give that back.
GIST = 0.5
# A word as near as this to one of the gallery's labels is taken as that label.
LABEL_WIDTH, LABEL_GAIN = 0.02, 30.0
# Words at a time. Their scores and neighbours stay in the cache, and memory stays bounded.
CPU_CHUNK, GPU_CHUNK = 32, 2048


class Blend:
    def __init__(
        self, arrays: Mapping[str, Any], language: Array, widths: Sequence[int], device: Device
    ) -> None:
        """`language` holds the unit vectors of the experience's words."""
        self._widths = widths
        self._device = device
        keys = device.put(language)

        def memory(source: str, neighbours: int) -> Memory | None:
            own = {
                name.partition("/")[2]: arrays[name] for name in arrays if name.startswith(source)
            }
            return Memory(own, keys, neighbours, device) if own else None

        self._head = memory("head/", HEAD_NEIGHBOURS)
        self._labels = memory("labels/", LABEL_NEIGHBOURS)
        if self._head:
            self._gist, self._to_space = device.put(arrays["gist"]), device.put(arrays["to_space"])
        self._head_share = arrays["head_share"][0]

    def __call__(self, language: Array) -> Array:
        """Raw (n, d_text) → (n, d_space), of length 1."""
        words = balanced(language, self._widths)
        size = GPU_CHUNK if self._device.is_cuda else CPU_CHUNK
        parts = [self._mix(words[start : start + size]) for start in range(0, len(words), size)]
        return unit(np.vstack(parts))

    def from_head(self, words: Array) -> Array:
        assert self._head
        device = self._device
        placed = device.put(words)
        rows = self._head(placed)[0]
        sureness = np.linalg.norm(rows, axis=1, keepdims=True)
        rows = unit(rows) + GIST * sureness * unit(device.get(placed @ self._gist))
        return sureness * unit(device.get(device.put(rows) @ self._to_space))

    def from_labels(self, words: Array) -> tuple[Array, Array]:
        assert self._labels
        return self._labels(self._device.put(words))

    def _mix(self, words: Array) -> Array:
        if not self._labels:
            return self.from_head(words)
        predicted, nearest = self.from_labels(words)
        if not self._head:
            return predicted
        own = LABEL_GAIN * np.exp((nearest.clip(0.5, 1)[:, None] - 1) / LABEL_WIDTH)
        share = self._head_share
        return share * self.from_head(words) + (1 - share + own) * predicted
