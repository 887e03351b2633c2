"""Gathering the experience: the names of the head's concepts and of the gallery's labels."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xxhash

from wordsight import wordnet
from wordsight.build.collection import Collection
from wordsight.display.progress import progress
from wordsight.mapping.experience import Rows, Source
from wordsight.storage.files import atomic
from wordsight.text.encoders import TextEncoders
from wordsight.vectors.arrays import Array

log = logging.getLogger(__name__)

# Fewer texts than this are embedded again sooner than they are worth keeping.
WORTH_CACHING = 1_000


def head_source(head: wordnet.Head, text: TextEncoders, cache_dir: Path) -> Source:
    return _source(list(head.wnids), np.asarray(head.weights, dtype=np.float32), text, cache_dir)


def label_source(
    gallery: Collection, members: dict[str, Rows], text: TextEncoders, cache_dir: Path
) -> Source:
    """Each label's names, paired with the mean features of its member pictures."""
    return _source(list(members), mean_features(gallery, list(members.values())), text, cache_dir)


def label_members(gallery: Collection, limit: int, seed: int) -> dict[str, Rows]:
    """At most `limit` pictures of each label, in a random order that no other label affects."""
    members = gallery.members()
    for concept, pictures in members.items():
        if len(pictures) > 1:
            own = xxhash.xxh32_intdigest(concept.encode(errors="replace"))
            members[concept] = np.random.default_rng([seed, own]).permutation(pictures)[:limit]
    return members


def mean_features(gallery: Collection, groups: Sequence[Rows]) -> Array:
    """(n_groups, d_vision)"""
    means = np.empty((len(groups), gallery.features.shape[1]), dtype=np.float32)
    for mean, rows in zip(means, groups, strict=True):
        mean[:] = gallery.features[np.sort(rows)].mean(axis=0, dtype=np.float64)
    return means


def embed_all(texts: Sequence[str], text: TextEncoders, cache_dir: Path) -> Array:
    """Raw language vectors. A long list is kept on disk, under its encoders' revisions."""
    if len(texts) < WORTH_CACHING:
        return text.embed(texts) if texts else np.zeros((0, sum(text.widths)), dtype=np.float32)
    encoders = [f"{spec.kind} {spec.revision} {spec.width}" for spec in text.specs]
    key = xxhash.xxh3_128_hexdigest("\n".join([*encoders, *texts]).encode(errors="replace"))
    path = cache_dir / "experience" / f"{key}.npy"
    try:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError):
        log.info("Reading %s words. This happens once.", f"{len(texts):,}")
    distinct, inverse = np.unique(np.array(texts, dtype=object), return_inverse=True)
    vectors = np.empty((len(distinct), sum(text.widths)), dtype=np.float32)
    with progress("Reading words", len(distinct)) as advance:
        for start in range(0, len(distinct), 2048):
            block = distinct[start : start + 2048].tolist()
            vectors[start : start + 2048] = text.embed(block)
            advance(len(block))
    vectors = vectors[inverse]
    with atomic(path) as partial, partial.open("wb") as file:
        np.save(file, vectors, allow_pickle=False)
    return vectors


def _source(concepts: list[str], visual: Array, text: TextEncoders, cache_dir: Path) -> Source:
    names = [wordnet.names(concept) for concept in concepts]
    owners = np.repeat(np.arange(len(names)), [len(each) for each in names])
    words = [name for each in names for name in each]
    source = Source(concepts, names, visual, owners, words, embed_all(words, text, cache_dir))
    known = source.language.any(axis=1)
    return source if known.all() else source.pairs(np.flatnonzero(known))
