"""Fitting each recipe to a gallery's experience, less what is held out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wordsight.arrays import Array
from wordsight.build.gallery import Gallery
from wordsight.build.options import BuildOptions
from wordsight.build.sources import head_source, label_members, label_source, mean_features
from wordsight.bundle import Recipe
from wordsight.errors import InvalidInput
from wordsight.mapping import paper
from wordsight.mapping.blend import fit_blend
from wordsight.mapping.experience import Rows, Source
from wordsight.space import Space
from wordsight.text.encoders import TextEncoders
from wordsight.wordnet import Head


@dataclass(frozen=True)
class Fitted:
    space: Space
    arrays: dict[str, Array]
    experience: list[Source]
    facts: dict[str, Any] = field(default_factory=dict)
    # The prototype recipe answers with these: concepts, and their unit vectors in the space.
    prototypes: tuple[Sequence[str], Array] | None = None


@dataclass(frozen=True)
class Learner:
    """Gathers the experience once, so that many fits can share it."""

    gallery: Gallery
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

    def blend(self, mean: Array, hold_out: Sequence[str] = (), also: Iterable[str] = ()) -> Fitted:
        """`hold_out` holds words, and `also` further concepts to leave out."""
        if not self.head and not self.members:
            raise InvalidInput(
                "This image encoder has no classifier head to learn words from, so the pictures "
                "need labels. Give them with --labels, or use the default encoder."
            )
        sources = [each for each in (self.from_head, self.from_labels) if each is not None]
        held = set(also).union(*(source.named(hold_out) for source in sources))
        head = self.from_head.without(held) if self.from_head else None
        labels = self.from_labels.without(held)
        if not head and not labels:
            raise InvalidInput(
                "No word is left to learn from: each is held out or unknown to the text encoders. "
                "Hold out fewer words, or choose other vectors with --text."
            )
        space, arrays = fit_blend(head, labels, mean, self.text.widths, self.options.seed)
        facts = {
            "head_concepts": len(np.unique(head.owners)) if head else 0,
            "label_concepts": len(np.unique(labels.owners)),
            "held_out_concepts": len(held),
            "labels_without_vector": self._without_vector(),
        }
        return Fitted(space, arrays, [each for each in (head, labels) if each], facts)

    def published(
        self, recipe: Recipe, hold_out: Sequence[str] = (), also: Iterable[str] = ()
    ) -> Fitted:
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
        space = Space(np.zeros(len(basis), dtype=np.float32), basis.astype(np.float32))
        matrix = paper.least_squares(source.language, source.visual @ basis, counts)
        facts = {
            "label_concepts": len(source),
            "held_out_concepts": len(held),
            "labels_without_vector": unknown,
            "labels_with_few_pictures": small,
        }
        # A held-out label teaches nothing, but its pictures can still be the answer.
        answers = (usable.concepts, space.place(usable.visual)) if recipe == "prototype" else None
        return Fitted(space, {"matrix": matrix}, [source], facts, answers)

    def commonest_names(self, source: Source) -> Source:
        """One pair a concept. Without static vectors to count by, its first name serves."""
        ranks = [self.text.frequency_rank(word) for word in source.words]
        order = np.lexsort(([np.inf if rank is None else rank for rank in ranks], source.owners))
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
        sizes = Counter(self.gallery.concepts)
        small = [concept for concept in self.members if sizes[concept] < least]
        if len(self.members) - len(small) < 2:
            raise InvalidInput(
                f"The {recipe} recipe needs two labels with at least {least:,} pictures each; "
                f"the largest of the {len(self.members):,} here has "
                f"{max(sizes[concept] for concept in self.members):,}. "
                "Lower the limit with --min-pictures, or use --recipe blend."
            )
        return small
