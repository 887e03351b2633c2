"""A text that could demean someone gets no guessed picture, through any query."""

import json
from pathlib import Path

import pytest

import wordsight
from tests.commands import wordsight as command
from tests.galleries import write
from tests.mapping.worlds import random_vectors, write_vectors
from wordsight.jobs import score_table

FORMAT_1 = Path(__file__).parent / "bundle" / "format-1"


@pytest.mark.parametrize("old", [False, True])
def test_predict_says_why_and_gives_nothing_to_search_with(model, old):
    model = wordsight.load(FORMAT_1) if old else model
    held, usual = model.predict(["Terrorists", "puppy"], explain=True, vectors=True).results
    assert (held.matches, held.explanation, held.vector, held.error) == ([], None, None, None)
    assert held.withheld and usual.matches and usual.withheld is None
    assert model.predict(terms={"terrorist": 1, "puppy": 1}).results[0].withheld
    assert not model.predict(terms={"terrorist": -1, "puppy": 1}).results[0].withheld
    assert model.predict(["terrorist", "puppy"], distinct=True).results[0].withheld


def test_fit_score_and_the_command_withhold_too(model, bundle, pictures, tmp_path):
    face = pictures / "face/0.png"
    held, usual = model.fit([("terrorist", face), ("smile", face)]).results
    assert held.withheld and held.score is None and usual.score is not None
    assert held.withheld in command("predict", "terrorist", "--bundle", bundle).stdout
    for table in ("word\nterrorist\n", f"word,image\nterrorist,{face}\n"):
        (tmp_path / "in.csv").write_text(table)
        score_table(tmp_path / "in.csv", tmp_path / "out.jsonl", bundle=bundle)
        row = json.loads((tmp_path / "out.jsonl").read_text())
        assert (row["withheld"], row["score"], row["error"]) == (held.withheld, None, None)


def test_it_is_no_candidate_label(joint_bundle, pictures):
    offered = ["doctor", "terrorist"]
    (result,) = (
        wordsight.load(joint_bundle).label(pictures / "face/0.png", candidates=offered).results
    )
    assert result.error.message.startswith("Candidate 2")


def test_the_gallerys_own_labels_and_pins_still_answer(folder, photos, tiny, tmp_path):
    words = write_vectors(tmp_path / "words.txt", random_vectors(["cat", "muslim", "thief"]))
    gallery = wordsight.Gallery(folder)
    gallery.build(
        write(photos, {"Muslim/own.jpg": 10}), labels="folders", **tiny | {"text": [words]}
    )
    gallery.pin("thief", "fox/2.jpg")
    model = wordsight.load(folder)
    for text, path in (("muslim", "Muslim/own.jpg"), ("thief", "fox/2.jpg")):
        (result,) = model.predict(text).results
        assert [match.path for match in result.matches] == [path] and result.withheld is None
        own, other = model.fit([(text, photos / path), (text, photos / "cat/0.jpg")]).results
        assert own.score == pytest.approx(result.matches[0].score, abs=0.002) and other.withheld
    assert model.predict("muslim", labels="cat").results[0].withheld
