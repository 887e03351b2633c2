"""The default recipe: a ridge map of the word, plus the experience of the words near it."""

from collections.abc import Mapping, Sequence

import numpy as np

from wordsight.arrays import Array, unit
from wordsight.devices import Device
from wordsight.mapping.experience import Source
from wordsight.mapping.words import balanced
from wordsight.space import Space


class Blend:
    def __init__(self, arrays: Mapping[str, Array], widths: Sequence[int], device: Device) -> None:
        self._widths = widths
        self._device = device
        self._arrays = {name: device.put(arrays[name]) for name in ("matrix", "keys", "values")}

    def __call__(self, language: Array) -> Array:
        device, arrays = self._device, self._arrays
        words = device.put(balanced(language, self._widths))
        cosines = words @ arrays["keys"].T
        weights = device.xp.exp((cosines - device.xp.amax(cosines, 1)[:, None]) / 0.06)
        near = device.get(weights @ arrays["values"])
        return unit(unit(device.get(words @ arrays["matrix"])) + unit(near))


def fit_blend(
    head: Source | None, labels: Source | None, mean: Array, widths: Sequence[int], seed: int
) -> tuple[Space, dict[str, Array]]:
    sources = [(head, head.visual.mean(axis=0))] if head else []
    sources += [(labels, mean)] if labels else []
    keys = np.vstack([balanced(source.language, widths) for source, _ in sources])
    values = np.vstack([unit(source.visual - centre)[source.owners] for source, centre in sources])
    matrix = np.linalg.solve(keys.T @ keys + np.eye(keys.shape[1], dtype="f4"), keys.T @ values)
    arrays = {"matrix": matrix, "keys": keys, "values": values}
    sample = np.random.default_rng(seed).permutation(len(keys))[:1000]
    return Space(mean, None, Blend(arrays, widths, Device())(keys[sample]), 0.5), arrays
