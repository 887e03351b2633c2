"""The recipes of Günther, Petilli, Vergallito and Marelli: an SVD, then least squares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wordsight.devices import Device
from wordsight.errors import InvalidInput
from wordsight.mapping.axes import principal_axes
from wordsight.mapping.experience import Experience, Source
from wordsight.mapping.material import Material
from wordsight.mapping.recipes.base import Fitted, Prototypes, Recipe, nothing_left
from wordsight.vectors.arrays import Array, unit
from wordsight.vectors.space import Space

DIMENSIONS = 300
EXEMPLARS = 20


class LinearMap(Recipe):
    """v̂ = l M, on raw language vectors."""

    def __init__(
        self, weights: Mapping[str, Array], words: Array, widths: Sequence[int], device: Device
    ) -> None:
        self._device = device
        # Only the direction counts, and this scale keeps half precision from overflowing.
        matrix = weights["matrix"]
        self._matrix = device.put(matrix / np.abs(matrix).max() if device.is_cuda else matrix)

    def __call__(self, language: Array) -> Array:
        return unit(self._device.get(self._device.put(unit(language)) @ self._matrix))


class Prototype(LinearMap, name="prototype"):
    """Learns each label's mean features, and answers with the nearest label's typical picture."""

    @classmethod
    def learn(cls, material: Material, held_out: set[str]) -> Fitted:
        usable, source, facts = _labels(cls.name, material, held_out)
        space, weights = _solve(source, [source.visual], len(source))
        # A held-out label teaches nothing, but its pictures can still be the answer.
        prototypes = Prototypes(usable.concepts, space.place(usable.visual))
        return Fitted(space, weights, Experience(None, source, material.widths), facts, prototypes)


class Exemplar(LinearMap, name="exemplar"):
    """Learns 20 pictures of each label, and answers with the nearest picture."""

    @classmethod
    def learn(cls, material: Material, held_out: set[str]) -> Fitted:
        _, source, facts = _labels(cls.name, material, held_out)
        groups = [material.members[concept][:EXEMPLARS] for concept in source.concepts]
        source = replace(source, visual=material.mean_features(groups))
        rows = np.sort(np.concatenate(groups))
        blocks = (material.gallery.features[rows[i : i + 4096]] for i in range(0, len(rows), 4096))
        space, weights = _solve(source, blocks, len(rows), [len(group) for group in groups])
        return Fitted(space, weights, Experience(None, source, material.widths), facts)


class LeastSquares(LinearMap):
    """The paper's method on the head's rows. Only `evaluate` uses it, as a baseline."""

    @classmethod
    def learn(cls, material: Material, held_out: set[str]) -> Fitted:
        if not material.from_head:
            raise InvalidInput(
                "least-squares learns from a classifier head; this encoder has none."
            )
        source = material.commonest_names(material.from_head.without(held_out))
        if not source:
            raise nothing_left()
        space, weights = _solve(source, [source.visual], len(source.visual))
        return Fitted(space, weights, Experience(source, None, material.widths), {})


def _solve(
    source: Source, blocks: Iterable[Array], rows: int, counts: Sequence[int] | int = 1
) -> tuple[Space, dict[str, Array]]:
    """The blocks' leading singular vectors, uncentred, and the M that minimises ‖L M − V‖ there.

    A row that is the mean of several pictures, weighted by their count, gives the same M as one
    row for each picture. With fewer words than dimensions, M is the solution of least norm.
    """
    basis = np.ascontiguousarray(principal_axes(blocks, rows)[1][:, :DIMENSIONS])
    scale = np.sqrt(np.reshape(counts, (-1, 1)))
    visual = source.visual[source.owners] @ basis
    # The vectors are float32, so smaller singular values are rounding error.
    matrix = np.linalg.lstsq(source.language * scale, visual * scale, rcond=1e-6)[0]
    return Space(np.zeros(len(basis), np.float32), basis), {"matrix": matrix.astype(np.float32)}


def _labels(
    recipe: str, material: Material, held_out: set[str]
) -> tuple[Source, Source, dict[str, Any]]:
    """The labels that can be answers, those of them to learn from, and what `info` says of them."""
    sizes = {concept: len(rows) for concept, rows in material.gallery.members().items()}
    if not sizes:
        raise InvalidInput(
            f"The {recipe} recipe learns from the gallery's labels, and there are none. "
            "Give them with --labels, or use --recipe blend."
        )
    small = [concept for concept, size in sizes.items() if size < material.min_pictures]
    if len(sizes) - len(small) < 2:
        raise InvalidInput(
            f"The {recipe} recipe needs two labels with at least {material.min_pictures:,} "
            f"pictures each; the largest of the {len(sizes):,} here has {max(sizes.values()):,}. "
            "Lower the limit with --min-pictures, or use --recipe blend."
        )
    unknown = material.labels_without_vector
    usable = material.from_labels.without({*small, *unknown})
    held = held_out.intersection(usable.concepts)
    source = material.commonest_names(usable.without(held))
    if len(source) < 2:
        raise InvalidInput(
            f"The {recipe} recipe needs two labels to learn from. {len(held):,} are held out, "
            f"and the text encoders know no name of {len(unknown):,}. Hold out fewer words, "
            "or choose other vectors with --text."
        )
    facts = {
        "label_concepts": len(source),
        "held_out_concepts": len(held),
        "labels_without_vector": unknown,
        "labels_with_few_pictures": small,
    }
    return usable, source, facts
