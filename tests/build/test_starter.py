"""The starter gallery's pictograms, their keywords, and what it answers."""

from collections import Counter

import pytest

import wordsight
from wordsight.build.pictograms import keywords, pictograms
from wordsight.build.starter import build_starter
from wordsight.bundle import Bundle
from wordsight.vectors.words import word_key
from wordsight.withholding import Withholding


def test_every_name_and_keyword_belongs_to_one_pictogram():
    names, further = pictograms(), keywords()
    labels = [*names, *(word for words in further.values() for word in words)]
    assert further.keys() <= names.keys()
    assert [word for word, count in Counter(map(word_key, labels)).items() if count > 1] == []


def test_no_keyword_is_a_withheld_word():
    rule = Withholding()
    assert [word for words in keywords().values() for word in words if rule.reason(word)] == []


@pytest.mark.slow
def test_the_starter_answers_as_a_flashcard_would(tmp_path, settings):
    wanted = {
        "sheep": "ewe",
        "medicine": "pill",
        "hug": "people hugging",
        "yes": "check mark button",
        "no": "cross mark",
        "calm": "relieved face",
        "to run": "person running",
        "doctors": "health worker",
        "Regenbogen": "rainbow",
    } | {name: name for name in list(pictograms())[::20]}
    build_starter(Bundle(tmp_path / "starter", settings), tmp_path / "pictures", settings)
    results = wordsight.load(tmp_path / "starter").predict(wanted, k=1).results
    assert [result.matches[0].label for result in results] == list(wanted.values())
