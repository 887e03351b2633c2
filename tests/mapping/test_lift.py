"""How the joint recipe follows a gallery's own labels."""

import json
import shutil

import pytest

import wordsight

# No model would guess most of these from the pictures.
LABELS = {
    "fruit/1.png": ["banana", "negotiate", "Aunt Edna"],
    "face/3.png": ["nap", "lawyer"],
    "vehicle/3.png": ["machine", "dog"],
}


def with_labels(labels, unlabelled, pictures, folder):
    lines = [json.dumps({"path": path, "labels": each}) for path, each in labels.items()]
    (folder / "labels.jsonl").write_text("\n".join(lines))
    bundle = shutil.copytree(unlabelled, folder / "bundle")
    wordsight.Gallery(bundle).build(pictures, labels=folder / "labels.jsonl")
    return wordsight.load(bundle)


@pytest.fixture(scope="module")
def labelled(joint_bundle, pictures, tmp_path_factory):
    return with_labels(LABELS, joint_bundle, pictures, tmp_path_factory.mktemp("labelled"))


def best(model, text, k):
    return [match.path for match in model.predict(text, k=k).results[0].matches]


def test_each_of_a_pictures_labels_puts_it_first(labelled):
    for path, labels in LABELS.items():
        assert [best(labelled, label, 1) for label in labels] == [[path]] * len(labels)


def test_another_form_of_a_label_follows_it(labelled):
    assert best(labelled, "to negotiate", 1) == ["fruit/1.png"]
    assert best(labelled, "lawyers", 1) == ["face/3.png"]


def test_the_text_ranks_the_pictures_after_the_labels_own(labelled):
    first, *rest = best(labelled, "dog", 4)
    assert (first, rest[0]) == ("vehicle/3.png", "animal/0.png")
    assert {path.split("/")[0] for path in rest} == {"animal"}


def test_a_label_on_every_picture_leaves_the_text_to_choose(joint_bundle, pictures, tmp_path):
    paths = [str(file.relative_to(pictures)) for file in pictures.rglob("*.png")]
    model = with_labels(dict.fromkeys(paths, ("tractor",)), joint_bundle, pictures, tmp_path)
    assert best(model, "tractor", 1) == ["vehicle/3.png"]
