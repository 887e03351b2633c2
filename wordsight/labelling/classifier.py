"""The trained labeller as plain arrays: its forward pass, and its place in a bundle."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from wordsight.bundle import Draft, Version
from wordsight.vectors.arrays import Array

# (weights (n_out, n_in), bias (n_out,)), as NumPy arrays or as torch tensors.
Layer = tuple[Any, Any]


class Classifier(NamedTuple):
    layers: list[Layer]  # the ReLU layers, the semantic layer, the label layer
    labels: list[str]  # one for each unit of the label layer; units may share a label
    words: list[str]
    word_vectors: Array  # (n_words, d_text): unit rows, in the semantic layer's space


def semantic_layer(features: Any, layers: Sequence[Layer]) -> Any:
    """Through every layer but the label layer: (n, d_vision) → (n, d_text)."""
    for layer in layers[:-2]:
        features = linear(features, layer).clip(min=0)
    return linear(features, layers[-2])


def linear(inputs: Any, layer: Layer) -> Any:
    weights, bias = layer
    return inputs @ weights.T + bias


def write_classifier(draft: Draft, classifier: Classifier) -> None:
    draft.drop_labeller()
    draft.labeller_weights = {str(n): layer[0] for n, layer in enumerate(classifier.layers)}
    draft.labeller_biases = {str(n): layer[1] for n, layer in enumerate(classifier.layers)}
    draft.labeller_labels = pa.table({"label": classifier.labels})
    draft.labeller_words = pa.table({"word": classifier.words})
    draft.labeller_word_vectors = classifier.word_vectors


def read_classifier(version: Version) -> Classifier | None:
    weights, biases = version.labeller_weights, version.labeller_biases
    if not weights:
        return None
    return Classifier(
        [(weights[str(n)], biases[str(n)]) for n in range(len(weights))],
        version.labeller_labels["label"].to_pylist(),
        version.labeller_words["word"].to_pylist(),
        version.labeller_word_vectors,
    )
