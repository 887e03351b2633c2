"""The joint recipe on a gallery whose labels each have one picture."""

import json
import shutil

import numpy as np
import pytest

import wordsight
from wordsight.devices import Device
from wordsight.mapping.recipes.joint import Joint

# No model would guess these from the pictures.
LABELS = {
    "fruit/1.png": ["banana", "negotiate", "Aunt Edna"],
    "face/3.png": ["nap", "lawyer"],
    "vehicle/3.png": ["machine", "dog"],
}


@pytest.fixture(scope="module")
def labelled(joint_bundle, pictures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lone")
    lines = [json.dumps({"path": path, "labels": labels}) for path, labels in LABELS.items()]
    (folder / "labels.jsonl").write_text("\n".join(lines))
    bundle = shutil.copytree(joint_bundle, folder / "bundle")
    wordsight.Gallery(bundle).build(pictures, labels=folder / "labels.jsonl")
    return wordsight.load(bundle)


def paths(model, text, k):
    return [match.path for match in model.predict(text, k=k).results[0].matches]


def test_each_of_a_pictures_labels_puts_it_first(labelled):
    for path, labels in LABELS.items():
        assert [paths(labelled, label, 1) for label in labels] == [[path]] * len(labels)


def test_another_form_of_a_label_follows_it(labelled):
    assert paths(labelled, "to negotiate", 1) == ["fruit/1.png"]
    assert paths(labelled, "lawyers", 1) == ["face/3.png"]


def test_the_text_ranks_the_pictures_after_the_labels_own(labelled):
    assert paths(labelled, "dog", 2) == ["vehicle/3.png", "animal/0.png"]


def test_a_bundle_without_label_constants_keeps_the_ones_it_was_built_with(labelled):
    version = labelled.version
    language = np.array([each.vector for each in labelled.embed_text(["dog", "lawyers"]).results])

    def predicted(*label_constants):
        constants = np.array([*version.weights["constants"][:4], *label_constants])
        weights = {**version.weights, "constants": constants}
        return Joint(weights, version.word_vectors, [384], Device())(language.astype(np.float32))

    assert np.array_equal(predicted(), predicted(30, 0.02))
