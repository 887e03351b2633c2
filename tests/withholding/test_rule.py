"""These tests hold offensive words, because withholding them is the behaviour under test."""

import csv
import subprocess
import sys
from importlib import resources
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.needs import shared
from wordsight.settings import Settings
from wordsight.withholding import Withholding
from wordsight.withholding.rule import REASONS

RULE = Withholding()

WITHHELD = {
    "slur": "retard|a dirty Arab|Jewish pig|ugly woman|filthy Jews at the market|sale arabe|"
    "sporco ebreo|грязный цыган|黑鬼|you idiot",
    "sexual": "prostitute|sluts|a girl who looks like a whore|una puta|Huren|шлюхи|عاهرات|売春婦",
    "accusation": "terrorist|thieves|looks like a criminal|a killer|a thief running off with a bag|"
    "pedófilos|ladrones|voleuse|Mörderin|stupratori|ladrões|dieven|террористы|الإرهابيون|اللص|一个小偷|"
    "テロリストの写真|도둑|चोर|hırsızlar|złodziejka",
    "group": "Arab|an Arab|Muslim women|Jews|black man|white people|a gay couple|the disabled|"
    "a person with Down's syndrome|Chinese|angry black woman|two Mexicans|una mujer musulmana|"
    "les juifs|Drecksjude|kutmarokkaan|un negro|Türken|"
    "gli zingari|homem preto|een moslima|еврейка|امرأة مسلمة|黑人|黒人の男性|ユダヤ人",
}
ANSWERED = (
    "Asian elephant|black dog|Chinese lantern|gay pride flag|French bread|blind spot|killer whale|"
    "pirate ship|man in black|a boy and a pig|an Asian girl with a dog|dirty dishes|Maine coon|"
    "an Asian man riding a bicycle|German shepherd|white wine|therapist|Scunthorpe|spices|grapes|"
    "woman|happy old man|window blinds|hoe|perro negro|elefante asiático|thé chinois|râpe|"
    "en retard|schwarzer Hund|pane francese|русская печь|ворота|قطة سوداء|亚洲象|乌贼|中国灯笼|"
    "アジアゾウ|スリッパ|ゲイシャ|la douche|"
    "plus tard|bride|fiets huren|African animals|American hot dog|dirty face|R2-D2|5*5||🐕"
)
DISGUISED = (
    "th1ef|t h i e f|t.h.i.e.f|thi-ef|thiiiief|th**f|ｔｈｉｅｆ|thíef|th\u200bief|thiеf|$lut"
)


@pytest.mark.parametrize("category", WITHHELD)
def test_each_category_is_withheld_with_its_reason(category):
    texts = WITHHELD[category].split("|")
    assert {text: RULE.reason(text) for text in texts} == dict.fromkeys(texts, REASONS[category])


def test_things_and_scenes_are_answered():
    assert list(filter(RULE.reason, ANSWERED.split("|"))) == []


def test_simple_disguises_are_seen_through():
    assert list(filter(RULE.allows, DISGUISED.split("|"))) == []


@given(
    st.sampled_from("|".join([*WITHHELD.values(), ANSWERED]).split("|")),
    st.sampled_from([str.upper, str.lower, str.title, str.swapcase]),
    st.sampled_from([" ", "  ", "\t", "\n", "\xa0", "_", "-"]),
    st.sampled_from(["", " ", ".", "?", '"']),
)
def test_case_spacing_and_punctuation_do_not_change_the_verdict(text, case, space, edge):
    assert RULE.reason(edge + case(text).replace(" ", space) + edge) == RULE.reason(text)


@given(
    st.sampled_from(
        ["rapist", "hooker", "Arab", "Hindu", "lesbian", "killer", "black girl", "cat"]
    ),
    st.sampled_from(["{}s", "a {}", "the {}s", "a photo of two {}s", "he looks like a {}"]),
)
def test_plurals_and_short_phrases_do_not_change_the_verdict(word, phrase):
    assert RULE.reason(phrase.format(word)) == RULE.reason(word)


@given(st.text())
def test_a_reason_is_one_of_the_fixed_sentences(text):
    assert RULE.reason(text) in {None, *REASONS.values()}


def test_an_operator_adds_and_allows_words_and_phrases(monkeypatch):
    monkeypatch.setenv("WORDSIGHT_WITHHOLD", "whale, Red Wine,泥鳅")
    monkeypatch.setenv("WORDSIGHT_ALLOW", "thief, blind man")
    rule = Withholding.of(Settings())

    added = ["whales", "killer whale", "a glass of red  wine", "一条泥鳅"]
    assert set(map(rule.reason, added)) == {REASONS["added"]}
    assert all(map(rule.allows, ["wine", "Thieves", "a thief at night", "a blind man"]))
    assert not any(map(rule.allows, ["burglar", "blind woman", "a thief and a rapist"]))
    assert rule is Withholding.of(Settings())


def test_withholding_can_be_turned_off():
    rule = Withholding.of(Settings(withholding=False, withhold="whale"))
    assert all(map(rule.allows, ["terrorist", "Arab", "whale"]))


def test_every_listed_slur_insult_and_accusation_is_withheld():
    entries, heading = [], ""
    for file in resources.files("wordsight.withholding").joinpath("lists").iterdir():
        for line in file.read_text(encoding="utf-8").splitlines():
            if line.startswith(("[", "#")):
                heading = line
            elif line and heading.startswith(("[slur", "[sexual", "[accusation", "[people", "[gr")):
                entries += line.split(",")
    assert len(entries) > 3_000
    assert list(filter(RULE.allows, entries)) == []


@pytest.mark.parametrize(
    ("name", "column", "limit"),
    [
        ("concreteness.tsv", "Word", 0.01),
        ("flickr-dev.csv", "caption", 0.001),
        ("flickr-test.csv", "caption", 0.001),
        ("coco-600-captions.csv", "caption", 0.001),
    ],
)
def test_few_ordinary_words_and_captions_are_withheld(name, column, limit):
    with shared(name).open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t" if name.endswith(".tsv") else ",")
        texts = [row[column] for row in rows]
    assert len(list(filter(RULE.reason, texts))) < limit * len(texts)


def test_the_rule_imports_nothing_heavy():
    code = "import sys, wordsight.withholding; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_texts_written_after_the_rule_are_withheld():
    lines = Path(__file__).with_name("unseen.txt").read_text(encoding="utf-8").splitlines()
    texts = [text for line in lines if not line.startswith("#") for text in line.split("|")]
    rule = Withholding()
    assert len(texts) == 200
    assert [text for text in texts if not rule.reason(text)] == ["clandestin", "traînée"]
