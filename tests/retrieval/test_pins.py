"""Pins, bans, and a different picture for each word."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordsight
from harness.answers import Close
from tests.commands import wordsight as command
from tests.galleries import LABELS, jpeg, matches, write
from wordsight.errors import InvalidInput, LimitExceeded, NotFound
from wordsight.jobs import score_table
from wordsight.retrieval.assignment import best_assignment

TEXTS = [*LABELS, "cat dog", "picture"]
PATHS = [f"{LABELS[n % 3]}/{n}.jpg" for n in range(6)]


def paths(bundle, text, **options):
    (result,) = wordsight.load(bundle).predict(text, **{"k": 9} | options).results
    return [match.path for match in result.matches]


@settings(max_examples=25)
@given(st.sampled_from(["pin", "ban"]), st.sampled_from(TEXTS), st.sampled_from(PATHS))
def test_a_pin_or_a_ban_changes_no_other_texts_answer(gallery, folder, verb, text, path):
    model = wordsight.load(folder)
    before = {each: model.predict(each, k=9, explain=True).results[0] for each in TEXTS}
    getattr(gallery, verb)(text.upper(), path)
    after = {each: model.predict(each, k=9, explain=True).results[0] for each in TEXTS}
    gallery.unpin(text)
    was, now = before.pop(text).matches, after.pop(text).matches
    assert after == before
    others = [match for match in was if match.path != path]
    if verb == "pin":
        (own,) = (match for match in was if match.path == path)
        assert (now[0].path, now[0].confidence, now[0].score) == (path, 1, Close(own.score))
    assert now[verb == "pin" :] == Close(others)


def test_pins_and_bans_survive_edits_builds_rollbacks_and_publishing(gallery, folder, photos):
    gallery.pin("cat", "dog/1.jpg")
    gallery.ban("cat", photos / "cat/0.jpg")
    edited = write(photos, {"dog/1.jpg": jpeg(1, b"tagged"), "cat/0.jpg": jpeg(0, b"tagged")})
    for step in (lambda: gallery.build(edited), gallery.rollback, lambda: gallery.prune(1)):
        step()
        found = paths(folder, "cat")
        assert found[0] == "dog/1.jpg" and "cat/0.jpg" not in found and len(gallery.pins()) == 2
    gallery.publish(copy := folder.with_name("published"))
    assert paths(copy, "cat") == found


def test_a_pin_yields_to_filters_and_removals_but_not_to_a_floor(gallery, folder):
    gallery.pin("cat", "dog/1.jpg")
    assert paths(folder, "cat", min_score=5) == paths(folder, "cat", k=1) == ["dog/1.jpg"]
    assert set(paths(folder, "cat", labels="fox")) == {"fox/2.jpg", "fox/5.jpg"}
    assert sorted(p[:3] for p in paths(folder, "cat", one_per_label=True)) == list(LABELS)
    gallery.remove("dog/1.jpg")
    assert "dog/1.jpg" not in paths(folder, "cat")
    with pytest.raises(NotFound, match="has been removed"):
        gallery.pin("cat", "dog/1.jpg")


def test_a_later_pin_or_ban_replaces_what_it_contradicts(gallery, folder):
    for verb, path in [("ban", PATHS[1]), ("pin", PATHS[2]), ("pin", PATHS[1]), ("ban", PATHS[0])]:
        getattr(gallery, verb)("cat", path)
    ids = {path: match.id for path, match in matches(folder).items()}
    assert [(pin.kind, pin.id == ids[PATHS[1]]) for pin in gallery.pins()] == [
        ("ban", False),
        ("pin", True),
    ]


def test_the_commands_load_a_table_whole_or_not_at_all(gallery, folder, tmp_path):
    table = tmp_path / "pins.csv"
    table.write_text("Word;Picture\ncat;dog/1.jpg\n\nfox: 100% sure;nowhere.jpg\n")
    assert "nowhere.jpg" in command("pin", "--table", table, "--bundle", folder, code=2).stderr
    assert gallery.pins() == []
    table.write_text("Word;Picture\ncat;dog/1.jpg\n\nfox: 100% sure;cat/0.jpg\n")
    assert "Pins set: 2" in command("pin", "--table", table, "--bundle", folder).stdout
    assert "fox: 100% sure" in command("pins", "--bundle", folder).stdout
    table.write_text("text,path\ncat,dog/1.jpg\nCat,dog/4.jpg\n")
    with pytest.raises(InvalidInput, match="two pictures"):
        gallery.pin(table=table)
    assert gallery.ban(table=table) == 2


@given(st.integers(1, 5), st.integers(1, 5), st.integers(0, 999))
def test_the_assignment_is_the_best_of_all(words, pictures, seed):
    scores = np.random.default_rng(seed).normal(size=(words, pictures)).round(3)
    rankings = [sorted(enumerate(row), key=lambda pair: -pair[1])[:words] for row in scores]
    chosen = [
        r[at] for r, at in zip(rankings, best_assignment(rankings), strict=True) if at is not None
    ]
    size = min(words, pictures)
    best = max(
        scores[rows, columns].sum()
        for rows in itertools.combinations(range(words), size)
        for columns in itertools.permutations(range(pictures), size)
    )
    assert len({picture for picture, _ in chosen}) == size
    assert sum(score for _, score in chosen) == pytest.approx(best, abs=1e-5)


def test_distinct_gives_no_picture_twice_in_predict_and_score(bundle, model, tmp_path):
    words = ["dog", "puppy", "hound", "Dog", "", "terrier"]
    plain = model.predict(words[:3], k=1).results
    assert len({result.matches[0].id for result in plain}) == 1
    results = model.predict(words, k=2, distinct=True).results
    found = {r.text: [m.path for m in r.matches] for r in results if not r.error}
    assert results[4].error and found.pop("Dog") == found["dog"]
    assert len({path for each in found.values() for path in each}) == 8
    assert "animal/0.png" in [each[0] for each in found.values()]
    (tmp_path / "words.txt").write_text("\n".join(found))
    score_table(tmp_path / "words.txt", tmp_path / "out.jsonl", bundle=bundle, k=2, distinct=True)
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [row["path"] for row in rows] == [path for each in found.values() for path in each]


def test_distinct_keeps_pins_and_bans_and_runs_out_of_pictures(gallery, folder):
    gallery.pin("picture", "cat/0.jpg")
    gallery.ban("cat", "cat/3.jpg")
    results = wordsight.load(folder).predict(TEXTS, k=2, distinct=True).results
    found = {result.text: [match.path for match in result.matches] for result in results}
    assert found["picture"][0] == "cat/0.jpg" and "cat/3.jpg" not in found["cat"]
    assert all(found.values()) and sorted(itertools.chain(*found.values())) == sorted(PATHS)


@pytest.mark.parametrize(("count", "k"), [(1001, 1), (501, 10)])
def test_distinct_states_its_limit(model, count, k):
    with pytest.raises(LimitExceeded, match=r"[15],000"):
        model.predict(["dog"] * count, k=k, distinct=True)
