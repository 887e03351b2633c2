"""`train-labeller` and `study labelling`, on a real bundle."""

import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

import wordsight
from wordsight.build.labeller import train_labeller
from wordsight.build.targets import Targets
from wordsight.bundle import Bundle
from wordsight.bundle.collection import read_collection
from wordsight.cli import app
from wordsight.errors import InvalidInput
from wordsight.labelling import presets

WORDS = ["animal", "fruit", "vehicle", "face", "thing", "truck", "thief", "bitch"]


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    quick = presets.PRESETS["quick"]._replace(max_epochs=3)
    monkeypatch.setitem(presets.PRESETS, "quick", quick)


@pytest.fixture
def vectors(tmp_path):
    """Orthogonal vectors of length 2, except that the last three lie beside "vehicle"."""
    rows = 2 * np.eye(len(WORDS))
    rows[-3:] = rows[2] + rows[-3:] / 10
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(WORDS, rows, strict=True)]
    (tmp_path / "vectors.txt").write_text("\n".join(lines))
    return str(tmp_path / "vectors.txt")


@pytest.fixture
def groups(tmp_path):
    (tmp_path / "groups.csv").write_text("label,group\nfruit,thing\nvehicle,thing\n")
    return tmp_path / "groups.csv"


def run(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False).stdout


def labelled(bundle, picture, **options):
    return wordsight.load(bundle).label([picture], **options).results[0]


def keep_only(bundle, settings, counts):
    store = Bundle(bundle, settings)
    gallery = read_collection(store.open())
    for label, rows in gallery.members().items():
        ids = [gallery.ids[row] for row in rows]
        store.change_removals(remove=ids[counts.get(label, 0) :])


def test_a_trained_labeller_answers_until_it_is_rolled_back(own_bundle, pictures, settings):
    facts = json.loads(run("train-labeller", "--bundle", own_bundle, "--json"))
    answer = labelled(own_bundle, pictures / "fruit" / "1.png", vectors=True)

    assert (facts["labels"], facts["training_pictures"], facts["held_out_pictures"]) == (4, 24, 4)
    assert facts["accuracy"] >= 0.75
    assert facts["target_length"] > 3
    assert wordsight.load(own_bundle).info().labelling["accuracy"] == facts["accuracy"]
    assert (answer.source, answer.labels[0].label, len(answer.vector)) == ("labeller", "fruit", 384)
    assert sum(each.score for each in answer.labels) == pytest.approx(1, abs=1e-4)
    assert "fruit" in answer.words[0].word

    Bundle(own_bundle, settings).rollback()
    assert labelled(own_bundle, pictures / "fruit" / "1.png").source == "head"


@pytest.mark.parametrize("beta", [0, 1])
def test_words_name_what_no_label_covers_and_never_a_person_or_a_slur(
    own_bundle, pictures, vectors, groups, beta
):
    options = ["--targets", vectors, "--groups", groups, "--beta", beta]
    printed = run("train-labeller", "--bundle", own_bundle, *options)
    answer = labelled(own_bundle, pictures / "vehicle" / "0.png", k=20)

    assert "of mean length 2.00" in printed
    assert "Held-out accuracy" in printed
    assert answer.labels[0].label == "thing"
    assert {each.label for each in answer.labels} == {"thing", "animal", "face"}
    assert {each.word for each in answer.words[:2]} == {"vehicle", "truck"}
    assert not {"thief", "bitch"} & {each.word for each in answer.words}


def test_a_seed_gives_the_same_version(own_bundle, vectors):
    stamps = [train_labeller(own_bundle, targets=vectors, seed=seed).stamp for seed in (1, 1, 2)]
    assert stamps[0] == stamps[1] != stamps[2]


def test_a_target_is_the_whole_synonym_string_at_its_own_scale(bundle, settings):
    targets = Targets(None, Bundle(bundle, settings).open(), settings)
    by_id, by_names, by_first = targets.of(["n01440764", "tench, Tinca tinca", "tench"])

    assert by_id == pytest.approx(by_names, abs=1e-4)
    assert by_id != pytest.approx(by_first, abs=0.01)
    assert np.linalg.norm(by_id) > 3


@pytest.mark.parametrize(
    ("counts", "options", "reason"),
    [
        (None, {"preset": "paper"}, "trained on labels.*facebook/dinov2-small"),
        (None, {"beta": float("nan")}, "β must lie between"),
        (None, {"beta": -1}, "β must lie between"),
        ({"fruit": 6, "face": 6, "animal": 2}, {}, r'too few pictures: "animal" \(2\).*--skip'),
        ({"fruit": 1, "face": 1}, {"skip_scarce": True}, "2 of 2 labels have too few pictures"),
        ({"fruit": 6}, {}, 'only label is "fruit"'),
        ({}, {}, "no labelled pictures"),
    ],
)
def test_a_refusal_gives_its_reason_and_publishes_nothing(
    own_bundle, settings, counts, options, reason
):
    if counts is not None:
        keep_only(own_bundle, settings, counts)
    before = Bundle(own_bundle, settings).pointer()
    with pytest.raises(InvalidInput, match=reason):
        train_labeller(own_bundle, **options)
    assert Bundle(own_bundle, settings).pointer() == before


def test_scarce_labels_can_be_left_out(own_bundle, settings, vectors):
    keep_only(own_bundle, settings, {"fruit": 6, "face": 3, "animal": 2})
    version = train_labeller(own_bundle, targets=vectors, skip_scarce=True)
    assert version.table("labelling/labels")["label"].to_pylist() == ["face", "fruit"]


def test_a_label_without_a_target_is_named(own_bundle, tmp_path):
    (tmp_path / "few.txt").write_text("animal 1 0\nfruit 0 1\nface 1 1\n")
    with pytest.raises(InvalidInput, match='no vector for 1 of the labels, such as "vehicle"'):
        train_labeller(own_bundle, targets=str(tmp_path / "few.txt"))


def test_the_study_writes_a_table_two_figures_and_a_report(bundle, groups, tmp_path):
    out = tmp_path / "study"
    grid = ["--groups", groups, "--seeds", 2, "--beta", 0, "--beta", 5]
    printed = run("study", "labelling", "--bundle", bundle, "--out", out, *grid)

    with (out / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["experiment"], row["group_size"]) for row in rows] == 2 * (
        2 * [("fine", "")] + 2 * [("coarse", "2")]
    )
    assert float(rows[0]["distance"]) < float(rows[1]["distance"])
    assert "thing (2)" in printed
    assert "was trained on labels" in (out / "report.html").read_text()
    for name in ("figure-2.png", "figure-3.png"):
        assert (out / name).read_bytes().startswith(b"\x89PNG")


def test_the_study_encodes_a_source_with_a_self_supervised_encoder(pictures, tmp_path, monkeypatch):
    monkeypatch.setitem(presets.PRESETS, "paper", presets.PRESETS["quick"])
    grid = ["--preset", "paper", "--seeds", 1, "--beta", 1]
    printed = run("study", "labelling", pictures, "--out", tmp_path, *grid)

    page = (tmp_path / "report.html").read_text()
    assert "frozen features of facebook/dinov2-small" in page
    assert "Only Experiment 1 runs" in page
    assert "nan" not in printed.split("Wrote")[0]
    assert not (tmp_path / "figure-3.png").exists()
