"""Wordsight reads timm's private data files. These tests compare that with timm's public API."""

import pytest
from timm.data import ImageNetInfo

from wordsight import wordnet

SUBSETS = ["imagenet-1k", "imagenet-12k", "imagenet-22k", "imagenet-21k-goog", "imagenet-21k-miil"]


@pytest.mark.parametrize("subset", SUBSETS)
def test_a_heads_concepts_are_those_that_timm_reports(subset):
    info = ImageNetInfo(subset)
    wnids = wordnet.head_wnids(info.num_classes())
    assert wnids == info.label_names()
    for wnid in wnids[::100]:
        described = f"{', '.join(wordnet.names(wnid))}: {wordnet.definition(wnid)}"
        assert described == info.label_name_to_description(wnid, detailed=True)


def test_every_concept_has_a_harmless_name():
    shown = set(map(wordnet.shown_name, wordnet.all_ids()))
    assert "unnamed" not in shown
    assert not any(map(wordnet.is_offensive, shown))
