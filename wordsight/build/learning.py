"""Learning a bundle's map, and storing it with the experience that explains it."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wordsight import wordnet
from wordsight.build.collection import Collection, read_head
from wordsight.build.experience import embed_all
from wordsight.build.options import BuildOptions
from wordsight.build.recipes import Learner
from wordsight.bundle import Draft
from wordsight.display.lists import some
from wordsight.errors import InvalidInput
from wordsight.mapping.experience import Experience
from wordsight.mapping.grounding import VOCABULARY_LIMIT
from wordsight.mapping.stage import WEIGHTS
from wordsight.settings import Settings
from wordsight.text.encoders import TextEncoders
from wordsight.vectors.space import Space
from wordsight.vectors.words import balanced, word_hashes

log = logging.getLogger(__name__)


def learn(
    draft: Draft,
    gallery: Collection,
    text: TextEncoders,
    options: BuildOptions,
    settings: Settings,
) -> Space:
    head = read_head(draft) if options.recipe == "blend" else None
    learner = Learner(gallery, head, text, options, settings.cache_dir)
    fitted = learner.fit(options.recipe, options.hold_out)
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
    _put_experience(draft, fitted.experience)
    words = fitted.experience.words
    size = _put_vocabulary(draft, words, text, options.vocabulary, settings)
    draft.fields["mapping"] = {"words": len(words), "vocabulary": size, **fitted.facts}
    return fitted.space


def _list_dropped(labels: Sequence[str], reason: str) -> None:
    if labels:
        listed = some([repr(label) for label in labels])
        log.warning("Not learnt from, because %s: %s. `info --json` lists them.", reason, listed)


def _put_experience(draft: Draft, experience: Experience) -> None:
    words = {"word": experience.words, "shown": _shown(experience)}
    draft.put_table("experience/words", pa.table(words))
    draft.put_array("experience/language", experience.language)
    draft.put_array("mapping/hashes", experience.hashes)


def _shown(experience: Experience) -> NDArray[np.bool_]:
    """False for any name of one of WordNet's persons, and for its slurs. Users' own words show."""
    hidden, own = np.zeros((2, len(experience.words)), dtype=bool)
    # Even where the person concept itself is held out, or the encoder's head lacks it.
    hidden |= np.isin(experience.hashes, word_hashes(wordnet.person_names()))
    hidden |= np.fromiter(map(wordnet.is_offensive, experience.words), dtype=bool)
    if labels := experience.labels:
        given = np.array([not wordnet.is_wnid(concept) for concept in labels.concepts])
        own[experience.rows(labels)[given[labels.owners]]] = True
    return own | ~hidden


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
