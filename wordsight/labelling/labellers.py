"""The two sources of labels: the image encoder's own head, and a trained labeller."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wordsight import wordnet
from wordsight.bundle import Version
from wordsight.devices import Device
from wordsight.labelling.classifier import Classifier, linear, semantic_layer
from wordsight.labelling.ranking import Labels
from wordsight.vectors.arrays import Array, unit
from wordsight.vectors.ranking import highest

PERSON = "person"
# What release 0.1.0 stored for a concept whose every name is offensive.
UNNAMED = "unnamed"
# Fixed, so that a picture's words do not change with the k that is asked for.
LABELS_IN_A_MEANING = 10
# A head's meaning is named only by its likelier labels. A sentence encoder knows a rare word mostly
# by its spelling, so among all words the nearest to "tench" would be "tenon" and "tenrec".
LABELS_THAT_CAN_NAME_IT = 50


class Seen(NamedTuple):
    """What a source makes of one picture."""

    probabilities: Array  # (n_labels,)
    meaning: Array  # (d_text,)
    words: Sequence[str]
    cosines: Array  # (n_words,): each word's, to the meaning


class HeadSource:
    """A head has no semantic layer: a meaning is the weighted mean of the top labels' vectors."""

    name = "head"

    def __init__(self, version: Version, device: Device) -> None:
        concepts = version.head_concepts
        names = [
            wordnet.shown_name(concepts["wnid"][row].as_py()) if name == UNNAMED else name
            for row, name in enumerate(concepts["name"].to_pylist())
        ]
        named = zip(names, concepts["person"].to_pylist(), strict=True)
        self.labels = Labels([PERSON if person else name for name, person in named])
        assert version.head_weights is not None
        self._layer = device.put(version.head_weights), device.put(version.head_bias)
        self._device = device

        experience = version.words
        self._words, self._shown = experience["word"].to_pylist(), experience["shown"].to_pylist()
        self._language = version.word_vectors
        row_of = {word.casefold(): row for row, word in enumerate(self._words)}
        rows = np.array([row_of.get(name.casefold(), -1) for name in self.labels.names])
        # Only labels that are words of the experience have a vector.
        self._experienced = np.flatnonzero(rows >= 0)
        self._rows = rows[self._experienced]

    def read(self, features: Array) -> Iterator[Seen]:
        logits = self._device.get(linear(self._device.put(features), self._layer))
        for probabilities in self.labels.probabilities(logits):
            known = probabilities[self._experienced]
            top = highest(known, LABELS_THAT_CAN_NAME_IT)
            weights = known[top[:LABELS_IN_A_MEANING]]
            vectors = self._language[self._rows[top[:LABELS_IN_A_MEANING]]]
            meaning = weights / max(weights.sum(), np.float32(1e-30)) @ vectors
            rows = [row for row in dict.fromkeys(self._rows[top].tolist()) if self._shown[row]]
            words = [self._words[row] for row in rows]
            yield Seen(probabilities, meaning, words, self._language[rows] @ unit(meaning))


class TrainedSource:
    name = "labeller"

    def __init__(self, classifier: Classifier, device: Device) -> None:
        self.labels = Labels(classifier.labels)
        self._layers = [(device.put(weights), device.put(b)) for weights, b in classifier.layers]
        self._words, self._vectors = classifier.words, device.put(classifier.word_vectors)
        self._device = device

    def read(self, features: Array) -> Iterator[Seen]:
        put, get = self._device.put, self._device.get
        semantic = semantic_layer(put(features), self._layers)
        probabilities = self.labels.probabilities(get(linear(semantic, self._layers[-1])))
        meanings = get(semantic)
        cosines = get(put(unit(meanings)) @ self._vectors.T)
        for row, meaning in enumerate(meanings):
            yield Seen(probabilities[row], meaning, self._words, cosines[row])
