"""The two sources of labels: the image encoder's own head, and a trained labeller.

Each turns raw features (n, d_vision) into label probabilities (n, n_labels) and meanings
(n, d_text), which lie in the space of its `words`.
"""

import numpy as np

from wordsight.arrays import Array
from wordsight.bundle import Version
from wordsight.devices import Device
from wordsight.labelling.classifier import Classifier, linear, semantic_layer
from wordsight.labelling.ranking import Labels, Words, highest

PERSON = "person"
# Fixed, so that a picture's words do not change with the k that is asked for.
LABELS_IN_A_MEANING = 10


class HeadSource:
    """A head has no semantic layer: a meaning is the weighted mean of the top labels' vectors."""

    name = "head"

    def __init__(self, version: Version, device: Device) -> None:
        concepts = version.table("head/concepts")
        named = zip(concepts["name"].to_pylist(), concepts["person"].to_pylist(), strict=True)
        self.labels = Labels([PERSON if person else name for name, person in named])
        self._layer = (
            device.put(version.array("head/weights")),
            device.put(version.array("head/bias")),
        )
        self._device = device

        experience = version.table("experience/words")
        words = experience["word"].to_pylist()
        self._language = version.array("experience/language")
        shown = np.flatnonzero(experience["shown"].to_pylist())
        self.words = Words(words, self._language, shown, device)
        rows = {word.casefold(): row for row, word in enumerate(words)}
        self._rows = np.array([rows.get(name.casefold(), -1) for name in self.labels.names])
        self._experienced = np.flatnonzero(self._rows >= 0)

    def read(self, features: Array) -> tuple[Array, Array]:
        logits = self._device.get(linear(self._device.put(features), self._layer))
        probabilities = self.labels.probabilities(logits)
        return probabilities, np.array([self._meaning(row) for row in probabilities])

    def _meaning(self, probabilities: Array) -> Array:
        """Only labels that are words of the experience have a vector. With none, it is zero."""
        top = self._experienced[highest(probabilities[self._experienced], LABELS_IN_A_MEANING)]
        weights = probabilities[top] / max(probabilities[top].sum(), np.float32(1e-30))
        return weights @ self._language[self._rows[top]]


class TrainedSource:
    name = "labeller"

    def __init__(self, classifier: Classifier, device: Device) -> None:
        self.labels = Labels(classifier.labels)
        every_word = np.arange(len(classifier.words))
        self.words = Words(classifier.words, classifier.word_vectors, every_word, device)
        self._layers = [(device.put(weights), device.put(b)) for weights, b in classifier.layers]
        self._device = device

    def read(self, features: Array) -> tuple[Array, Array]:
        semantic = semantic_layer(self._device.put(features), self._layers)
        logits = self._device.get(linear(semantic, self._layers[-1]))
        return self.labels.probabilities(logits), self._device.get(semantic)
