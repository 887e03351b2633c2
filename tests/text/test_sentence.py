import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight.build.options import DEFAULT_TEXT
from wordsight.errors import InvalidInput, Unavailable
from wordsight.settings import Settings
from wordsight.storage.hub import locate
from wordsight.text.sentence import SentenceEncoder

TEXTS = ["jealousy", "a dog", "crème brûlée", "the long way round " * 30, "x " * 500, "Tench"]


@pytest.fixture(scope="module")
def encoder(settings):
    return SentenceEncoder(DEFAULT_TEXT, settings)


def test_vectors_match_sentence_transformers(encoder):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(str(locate(DEFAULT_TEXT).folder), device="cpu").encode(TEXTS)
    np.testing.assert_allclose(encoder.embed(TEXTS), expected, atol=2e-3)


@given(st.lists(st.text("abcz é🙂", max_size=40), max_size=40))
def test_a_vector_never_depends_on_its_batch(encoder, texts):
    alone = [encoder.embed([text])[0] for text in texts]
    np.testing.assert_allclose(encoder.embed(texts), np.reshape(alone, (-1, 384)), atol=1e-3)


def test_the_normalising_step_can_be_bypassed(encoder):
    assert np.linalg.norm(encoder.embed(["dog"], normalise=False)) > 2


def test_a_local_folder_that_changed_is_refused(tmp_path):
    folder = shutil.copytree(locate(DEFAULT_TEXT).folder, tmp_path / "encoder")
    revision = locate(str(folder)).revision
    assert locate(str(folder), revision).folder == folder
    (folder / "config.json").write_text("{}")
    with pytest.raises(Unavailable, match="has changed"):
        locate(str(folder), revision)


def test_a_model_whose_vectors_would_differ_is_refused(tmp_path):
    folder = shutil.copytree(locate(DEFAULT_TEXT).folder, tmp_path / "encoder")
    prompted = '{"prompts": {"query": "query: "}, "default_prompt_name": "query"}'
    (folder / "config_sentence_transformers.json").write_text(prompted)
    with pytest.raises(InvalidInput, match="default prompt"):
        SentenceEncoder(str(folder), Settings(cache_dir=tmp_path / "cache"))


def test_a_model_that_another_library_cached_in_part_is_completed(tmp_path, monkeypatch):
    from huggingface_hub import constants

    repository = locate(DEFAULT_TEXT).folder.parents[1]
    partial = shutil.ignore_patterns("trees", "modules.json")
    shutil.copytree(repository, tmp_path / repository.name, ignore=partial)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    folder = locate(DEFAULT_TEXT).folder
    assert folder.is_relative_to(tmp_path) and (folder / "modules.json").exists()
