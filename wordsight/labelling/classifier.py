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
    draft.drop("labelling/")
    for depth, (weights, bias) in enumerate(classifier.layers):
        draft.put_array(f"labelling/weights/{depth}", weights)
        draft.put_array(f"labelling/bias/{depth}", bias)
    draft.put_table("labelling/labels", pa.table({"label": classifier.labels}))
    draft.put_table("labelling/words", pa.table({"word": classifier.words}))
    draft.put_array("labelling/word_vectors", classifier.word_vectors)


def read_classifier(version: Version) -> Classifier | None:
    depths = range(len(list(version.names("labelling/weights/"))))
    if not depths:
        return None
    return Classifier(
        [
            (version.array(f"labelling/weights/{depth}"), version.array(f"labelling/bias/{depth}"))
            for depth in depths
        ],
        version.table("labelling/labels")["label"].to_pylist(),
        version.table("labelling/words")["word"].to_pylist(),
        version.array("labelling/word_vectors"),
    )
