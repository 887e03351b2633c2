"""Learning a bundle's map, and storing it with the experience that explains it."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from wordsight import wordnet
from wordsight.arrays import Array
from wordsight.build.gallery import Gallery
from wordsight.build.options import BuildOptions
from wordsight.build.recipes import Learner
from wordsight.build.sources import embed_all
from wordsight.bundle import Draft
from wordsight.errors import InvalidInput
from wordsight.mapping.experience import Source
from wordsight.mapping.grounding import VOCABULARY_LIMIT
from wordsight.mapping.stage import WEIGHTS
from wordsight.mapping.words import balanced, word_hashes
from wordsight.settings import Settings
from wordsight.space import Space
from wordsight.text.encoders import TextEncoders

log = logging.getLogger(__name__)

MEAN_SAMPLE = 20_000


def learn(
    draft: Draft,
    gallery: Gallery,
    text: TextEncoders,
    vision: Any,
    options: BuildOptions,
    settings: Settings,
) -> Space:
    head = vision.head() if options.recipe == "blend" else None
    learner = Learner(gallery, head, text, options, settings.cache_dir)
    if options.recipe == "blend":
        fitted = learner.blend(_gallery_mean(gallery, options.seed), options.hold_out)
    else:
        fitted = learner.published(options.recipe, options.hold_out)
    _list_dropped(fitted.facts["labels_without_vector"], "the text encoders know no name of them")
    _list_dropped(
        fitted.facts.get("labels_with_few_pictures", []),
        f"they have fewer than {options.min_pictures:,} pictures (see --min-pictures)",
    )
    draft.drop("mapping/")
    draft.put_space(fitted.space)
    for name, array in fitted.arrays.items():
        draft.put_array(WEIGHTS + name, array)
    if fitted.prototypes:
        concepts, prototypes = fitted.prototypes
        draft.put_array("space/prototypes", prototypes)
        draft.put_table("space/concepts", pa.table({"concept": concepts}))
    words = _put_experience(draft, fitted.experience, text.widths)
    size = _put_vocabulary(draft, words, text, options.vocabulary, settings)
    draft.fields["mapping"] = {"words": len(words), "vocabulary": size, **fitted.facts}
    return fitted.space


def _gallery_mean(gallery: Gallery, seed: int) -> Array:
    count = len(gallery.features)
    rows = np.sort(np.random.default_rng(seed).permutation(count)[:MEAN_SAMPLE])
    return gallery.features[rows].sum(axis=0, dtype=np.float32) / (len(rows) + 4)


def _list_dropped(labels: Sequence[str], reason: str) -> None:
    if labels:
        more = f" and {len(labels) - 20:,} more (see `wordsight info --json`)" * (len(labels) > 20)
        listed = ", ".join(map(repr, labels[:20]))
        log.warning("Not learnt from, because %s: %s%s.", reason, listed, more)


def _put_experience(draft: Draft, sources: Sequence[Source], widths: Sequence[int]) -> list[str]:
    """Store each distinct word once, in order of hash, and return the words."""
    pairs = [word for source in sources for word in source.words]
    hashes, first, inverse = np.unique(word_hashes(pairs), return_index=True, return_inverse=True)
    persons = wordnet.person_ids()
    hidden = np.array(
        [source.concepts[owner] in persons for source in sources for owner in source.owners]
    )
    shown = np.bincount(inverse, hidden) == 0
    words = [pairs[row] for row in first]
    language = np.vstack([source.language for source in sources])[first]
    draft.put_table("experience/words", pa.table({"word": words, "shown": shown}))
    draft.put_array("experience/language", balanced(language, widths))
    draft.put_array("mapping/hashes", hashes)
    return words


def _put_vocabulary(
    draft: Draft, words: Sequence[str], text: TextEncoders, given: Sequence[str], settings: Settings
) -> int:
    """Store which of the vocabulary's words are experienced, and return its size."""
    if given:
        hashes, first = np.unique(word_hashes(given), return_index=True)
        language = embed_all([given[row] for row in first], text, settings.cache_dir)
        known = language.any(axis=1)
        experienced = np.flatnonzero(np.isin(hashes[known], word_hashes(words)))
        if not len(experienced):
            raise InvalidInput(
                "None of the vocabulary's words is in the experience, so nothing could be ranked. "
                "Give --vocabulary a list of a language's common words."
            )
        draft.put_array("mapping/vocabulary", balanced(language[known], text.widths))
        size = int(known.sum())
    else:
        kinds = [spec.kind for spec in text.specs]
        if "static" not in kinds:
            return 0
        size = min(len(draft.array(f"text/{kinds.index('static')}/vectors")), VOCABULARY_LIMIT)
        rows = map(text.frequency_rank, words)
        experienced = np.unique([row for row in rows if row is not None and row < size])
    draft.put_array("mapping/experienced", experienced.astype(np.int64))
    return size
