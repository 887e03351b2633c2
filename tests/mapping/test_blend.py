import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from tests.mapping.worlds import make_model, pictures_of, random_vectors
from wordsight import wordnet
from wordsight.devices import Device
from wordsight.errors import InvalidInput
from wordsight.mapping.memory import Memory, fit_memory
from wordsight.mapping.recipes import Blend
from wordsight.mapping.stage import Mapper
from wordsight.vectors.arrays import unit


def head_world(concepts=80):
    """A head whose concepts each have one name, with rows that no linear map could give."""
    wnids = [w for w in wordnet.head_wnids(1000) if len(wordnet.names(w)) == 1][:concepts]
    words = [wordnet.names(wnid)[0] for wnid in wnids]
    rows = np.random.default_rng(2).normal(size=(concepts, 64)).astype(np.float32)
    return wordnet.Head(rows, np.zeros(concepts, np.float32), wnids), words


def first_paths(model, words):
    return [result.matches[0].path for result in model.predict(words, k=1).results]


@pytest.fixture(scope="module")
def mapper(model):
    return Mapper(model.version, model.settings)


@pytest.fixture(scope="module")
def language(model):
    texts = ["jealousy", "fruit", "dog", "a red bus at night", "winter", "qwzx", "tench", "faces"]
    return np.array([result.vector for result in model.embed_text(texts).results], np.float32)


def test_a_memory_is_a_ridge_plus_kernel_regression_on_its_errors():
    random = np.random.default_rng(0)
    keys, values, words = (unit(random.normal(size=(n, 12))) for n in (30, 30, 5))
    words[0] = keys[7]
    arrays = fit_memory(keys, np.arange(30), values)[0]

    def kernel(a, b):
        return np.exp(2 * (a @ b - 1)) + 0.15 * np.exp((a @ b - 1) / 0.02)

    ridge = Ridge(1.0, fit_intercept=False).fit(keys, values)
    errors = KernelRidge(1e-3, kernel=kernel).fit(keys, values - ridge.predict(keys))
    predicted = Memory(arrays, keys, 48, Device())(words)[0]
    assert predicted == pytest.approx(ridge.predict(words) + errors.predict(words), abs=1e-4)
    assert predicted[0] == pytest.approx(values[7], abs=0.01)


def test_an_answer_never_jumps_when_neighbours_change():
    random = np.random.default_rng(0)
    keys, values = (unit(random.normal(size=(2000, 12))) for _ in range(2))
    memory = Memory(fit_memory(keys, np.arange(2000), values)[0], keys, 16, Device())
    start, end = unit(random.normal(size=(2, 12)))
    path = unit(start + np.linspace(0, 0.3, 3000)[:, None] * end)
    nearest = [set(np.argsort(keys @ word)[-16:]) for word in (path[0], path[-1])]
    assert len(nearest[0] - nearest[1]) >= 3
    assert np.abs(np.diff(memory(path)[0], axis=0)).max() < 0.003


@given(st.lists(st.integers(0, 7), min_size=1, max_size=40), st.floats(1e-6, 1e9))
def test_an_answer_depends_on_neither_its_batch_nor_its_length(mapper, language, rows, scale):
    together = mapper.map([(None, language[row] * np.float32(scale), False) for row in rows])
    ((alone, _, _),) = mapper.map([("any text", language[rows[-1]], False)])
    assert np.linalg.norm(together[-1][0] - alone) < 1e-3
    assert np.linalg.norm(alone) == pytest.approx(1, abs=1e-5)


def test_the_gpu_code_in_half_precision_agrees_with_numpy(model, language):
    import torch

    @dataclass(frozen=True)
    class HalfOnCpu(Device):
        def put(self, array):
            return torch.tensor(array).half()

    version = model.version
    exact, half = (
        Blend.load(version, device)(language) for device in (Device(), HalfOnCpu("cuda"))
    )
    assert np.linalg.norm(exact - half, axis=1).max() < 0.02
    assert np.abs((exact - half) @ version.space.hubs.T).max() < 0.005


def test_mapping_on_a_cpu_imports_neither_torch_nor_scipy(bundle):
    script = (
        "import sys, wordsight; wordsight.load(sys.argv[1]).map([[1.0] * 384]);"
        "assert not {'torch', 'scipy'} & set(sys.modules)"
    )
    on_cpu = os.environ | {"WORDSIGHT_DEVICE": "cpu"}
    subprocess.run([sys.executable, "-c", script, str(bundle)], check=True, env=on_cpu)


def test_the_head_gives_words_to_pictures_within_a_label(model):
    words = ["cow", "banana", "bicycle", "tractor", "strawberry", "pineapple"]
    paths = ["animal/3", "fruit/1", "vehicle/4", "vehicle/3", "fruit/3", "fruit/5"]
    found = first_paths(model, words)
    assert sum(a == f"{b}.png" for a, b in zip(found, paths, strict=True)) >= 5


def test_an_unlabelled_gallery_learns_from_the_head(tmp_path):
    head, words = head_world()
    model = make_model(tmp_path, random_vectors(words), head.weights, [None] * 80, head)
    assert first_paths(model, words) == [f"{row}.png" for row in range(80)]


def test_a_label_finds_its_own_picture_even_where_the_head_disagrees(tmp_path):
    head, words = head_world()
    model = make_model(tmp_path, random_vectors(words), head.weights[::-1], words, head)
    assert first_paths(model, words) == [f"{row}.png" for row in range(80)]


@pytest.mark.parametrize("better", ["head", "labels"])
def test_the_source_that_predicts_held_out_labels_gets_the_larger_share(tmp_path, better):
    head, words = head_world(200)
    vectors = random_vectors(words)
    features = head.weights
    if better == "labels":
        features, _ = pictures_of(vectors, dict.fromkeys(words, 1), 64, noise=1.0)
    share = make_model(tmp_path, vectors, features, words, head).info().mapping["head_share"]
    assert share >= 0.5 if better == "head" else share < 0.5


def test_a_gallery_of_one_picture_tells_its_word_from_others(tmp_path):
    head, words = head_world()
    model = make_model(tmp_path, random_vectors(words), head.weights[[5]], [None], head)
    scores = [result.matches[0].score for result in model.predict(words).results]
    assert np.argmax(scores) == 5


def test_one_labelled_picture_needs_no_head(tmp_path):
    model = make_model(tmp_path, random_vectors(["cat", "dog"]), [[1, 2, 3]], ["cat"])
    assert model.predict("cat").results[0].matches[0].score == pytest.approx(1 - 0.6)


def test_holding_out_a_synonym_removes_its_concept_from_both_sources(tmp_path):
    head, words = head_world(20)
    vectors = random_vectors([*words, "sofa", "couch", "lounge"])
    wider = wordnet.Head(head_world(21)[0].weights, np.zeros(21), [*head.wnids, "n04256520"])
    labels = [*words[:5], "n04256520"]
    held = make_model(tmp_path / "a", vectors, head.weights[:6], labels, wider, hold_out=["CouCH"])
    never = make_model(tmp_path / "b", vectors, head.weights[:6], [*words[:5], None], head)

    first, second = (each.predict("sofa", vectors=True).results[0] for each in (held, never))
    assert not first.seen
    # Only the reference mean, a fact of the encoder, differs.
    assert np.dot(first.vector, second.vector) > 0.999
    for name in ("experience/language", "mapping/weights/head/values", "mapping/weights/gist"):
        assert np.array_equal(held.version.array(name), never.version.array(name))


def test_refusals_name_the_way_out(tmp_path):
    vectors = random_vectors(["cat", "dog"])
    with pytest.raises(InvalidInput, match=r"no classifier head.*--labels"):
        make_model(tmp_path, vectors, np.eye(2), [None, None])
    with pytest.raises(InvalidInput, match="No word is left"):
        make_model(tmp_path, vectors, np.eye(2), ["cat", "qzx"], hold_out=["cat"])
