"""Fitting each recipe to a gallery's experience, less what is held out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wordsight.build.collection import Collection
from wordsight.build.experience import head_source, label_members, label_source, mean_features
from wordsight.build.options import BuildOptions
from wordsight.devices import Device
from wordsight.display.choices import Recipe
from wordsight.errors import InvalidInput
from wordsight.mapping import paper
from wordsight.mapping.blend_fit import fit_blend, fit_space
from wordsight.mapping.experience import Experience, Rows, Source
from wordsight.mapping.stage import make_map
from wordsight.text.encoders import TextEncoders
from wordsight.vectors.arrays import Array
from wordsight.vectors.space import Space
from wordsight.wordnet import Head

SPACE_SAMPLE = 20_000
HUB_SAMPLE = 1_000


@dataclass(frozen=True)
class Fitted:
    space: Space
    arrays: dict[str, Array]
    map: Callable[[Array], Array]
    experience: Experience
    facts: dict[str, Any]
    # The prototype recipe answers with these: concepts, and their unit vectors in the space.
    prototypes: tuple[Sequence[str], Array] | None


@dataclass(frozen=True)
class Learner:
    """Gathers the experience once, so that many fits can share it."""

    gallery: Collection
    head: Head | None
    text: TextEncoders
    options: BuildOptions
    cache_dir: Path

    @cached_property
    def members(self) -> dict[str, Rows]:
        return label_members(self.gallery, self.options.max_pictures, self.options.seed)

    @cached_property
    def from_labels(self) -> Source:
        return label_source(self.gallery, self.members, self.text, self.cache_dir)

    @cached_property
    def from_head(self) -> Source | None:
        return head_source(self.head, self.text, self.cache_dir) if self.head else None

    @cached_property
    def _blend_space(self) -> tuple[Space, Array]:
        features = self.gallery.features
        sample = features[self._sample(len(features), SPACE_SAMPLE)].astype(np.float32)
        return fit_space(sample, self.head.weights if self.head else None)

    def fit(self, recipe: Recipe, words: Sequence[str] = (), also: Iterable[str] = ()) -> Fitted:
        """Hold out every concept that one of `words` names, and `also` these concepts."""
        return (
            self._blend(words, also) if recipe == "blend" else self._published(recipe, words, also)
        )

    def held_out(self, words: Sequence[str]) -> set[str]:
        """The concepts, of the head and of the gallery, that have one of the words as a name."""
        head = self.from_head.named(words) if self.from_head else set()
        return head | self.from_labels.named(words)

    def least_squares(self, words: Sequence[str] = (), also: Iterable[str] = ()) -> Fitted:
        """The paper's method on the head's rows, to compare blend with. No bundle stores it."""
        if not self.from_head:
            raise InvalidInput(
                "least-squares learns from a classifier head; this encoder has none."
            )
        source = self.commonest_names(self.from_head.without(self.held_out(words).union(also)))
        if not source:
            raise _nothing_left()
        basis = paper.svd_basis([source.visual], len(source.visual))
        matrix = paper.least_squares(source.language, source.visual[source.owners] @ basis)
        space = Space(np.zeros(len(basis), dtype=np.float32), basis)
        experience = Experience(source, None, self.text.widths)
        return self._fitted("exemplar", space, {"matrix": matrix}, experience, {})

    def _blend(self, hold_out: Sequence[str], also: Iterable[str]) -> Fitted:
        if not self.head and not self.members:
            raise InvalidInput(
                "This image encoder has no classifier head to learn words from, so the pictures "
                "need labels. Give them with --labels, or use the default encoder."
            )
        held = self.held_out(hold_out).union(also)
        head = self.from_head.without(held) if self.from_head else None
        labels = self.from_labels.without(held)
        if not head and not labels:
            raise _nothing_left()
        widths = self.text.widths
        experience = Experience(head, labels, widths)
        space, arrays = fit_blend(experience, *self._blend_space, widths, self.options.seed)
        facts = {
            "head_concepts": len(np.unique(head.owners)) if head else 0,
            "label_concepts": len(np.unique(labels.owners)),
            "head_share": round(float(arrays["head_share"][0]), 2),
            "held_out_concepts": len(held),
            "labels_without_vector": self._without_vector(),
        }
        return self._fitted("blend", space, arrays, experience, facts)

    def _published(self, recipe: Recipe, hold_out: Sequence[str], also: Iterable[str]) -> Fitted:
        """The prototype or the exemplar recipe."""
        small = self._too_small(recipe)
        unknown = self._without_vector()
        usable = self.from_labels.without({*small, *unknown})
        held = usable.named(hold_out) | set(also).intersection(usable.concepts)
        source = self.commonest_names(usable.without(held))
        if len(source) < 2:
            raise InvalidInput(
                f"The {recipe} recipe needs two labels to learn from. {len(held):,} are held out, "
                f"and the text encoders know no name of {len(unknown):,}. Hold out fewer words, "
                "or choose other vectors with --text."
            )
        counts = None
        if recipe == "prototype":
            basis = paper.svd_basis([source.visual], len(source))
        else:
            groups = [self.members[concept][: paper.EXEMPLARS] for concept in source.concepts]
            rows = np.sort(np.concatenate(groups))
            blocks = (self.gallery.features[rows[i : i + 4096]] for i in range(0, len(rows), 4096))
            basis = paper.svd_basis(blocks, len(rows))
            source = replace(source, visual=mean_features(self.gallery, groups))
            counts = np.array([len(group) for group in groups], dtype=np.float32)
        space = Space(np.zeros(len(basis), dtype=np.float32), basis)
        matrix = paper.least_squares(source.language, source.visual @ basis, counts)
        facts = {
            "label_concepts": len(source),
            "held_out_concepts": len(held),
            "labels_without_vector": unknown,
            "labels_with_few_pictures": small,
        }
        # A held-out label teaches nothing, but its pictures can still be the answer.
        answers = (usable.concepts, space.place(usable.visual)) if recipe == "prototype" else None
        experience = Experience(None, source, self.text.widths)
        return self._fitted(recipe, space, {"matrix": matrix}, experience, facts, answers)

    def _fitted(
        self,
        recipe: Recipe,
        space: Space,
        arrays: dict[str, Array],
        experience: Experience,
        facts: dict[str, Any],
        prototypes: tuple[Sequence[str], Array] | None = None,
    ) -> Fitted:
        language = experience.language
        function = make_map(recipe, arrays, language, self.text.widths, Device())
        hubs = function(language[self._sample(len(language), HUB_SAMPLE)])
        return Fitted(replace(space, hubs=hubs), arrays, function, experience, facts, prototypes)

    def _sample(self, count: int, size: int) -> Rows:
        return np.sort(np.random.default_rng(self.options.seed).permutation(count)[:size])

    def commonest_names(self, source: Source) -> Source:
        """One pair a concept. Without static vectors to count by, its first name serves."""
        ranks = [self.text.frequency_rank(word) for word in source.words]
        rarity = np.array([np.inf if rank is None else rank for rank in ranks])
        order = np.lexsort((rarity, source.owners))
        return source.pairs(order[np.unique(source.owners[order], return_index=True)[1]])

    def _without_vector(self) -> list[str]:
        source = self.from_labels
        rows = np.setdiff1d(np.arange(len(source.concepts)), source.owners)
        return [source.concepts[row] for row in rows]

    def _too_small(self, recipe: Recipe) -> list[str]:
        if not self.members:
            raise InvalidInput(
                f"The {recipe} recipe learns from the gallery's labels, and there are none. "
                "Give them with --labels, or use --recipe blend."
            )
        least = self.options.min_pictures
        sizes = {concept: len(rows) for concept, rows in self.gallery.members().items()}
        small = [concept for concept in self.members if sizes[concept] < least]
        if len(self.members) - len(small) < 2:
            raise InvalidInput(
                f"The {recipe} recipe needs two labels with at least {least:,} pictures each; "
                f"the largest of the {len(self.members):,} here has "
                f"{max(sizes.values()):,}. "
                "Lower the limit with --min-pictures, or use --recipe blend."
            )
        return small


def _nothing_left() -> InvalidInput:
    return InvalidInput(
        "No word is left to learn from: each is held out or unknown to the text encoders. "
        "Hold out fewer words, or choose other vectors with --text."
    )
