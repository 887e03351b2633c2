import logging
import shutil
import tracemalloc
from pathlib import Path

import pytest
import xxhash

from wordsight.build.options import DEFAULT_TEXT
from wordsight.errors import Unavailable
from wordsight.storage.hub import locate, needed_files


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "encoder").mkdir()
    (tmp_path / "encoder/config.json").write_text("{}")
    (tmp_path / "encoder/model.safetensors").write_bytes(bytes(2**25))
    return tmp_path / "encoder"


def test_a_folder_is_hashed_in_pieces_to_the_revision_that_old_bundles_hold(folder):
    expected = xxhash.xxh3_128_hexdigest(b"{}" + bytes(2**25))
    tracemalloc.start()
    revision = locate(str(folder)).revision
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert revision == expected and peak < 2**23


def test_a_folder_is_read_again_only_once_it_has_changed(folder, tmp_path, monkeypatch):
    found = locate(str(folder), None, tmp_path / "cache")
    opened, open_file = [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: opened.append(path) or open_file(path, *a, **k)
    )
    assert locate(str(folder), found.revision, tmp_path / "cache") == found
    assert folder / "model.safetensors" not in opened
    (folder / "config.json").write_text("{ }")
    with pytest.raises(Unavailable, match="has changed"):
        locate(str(folder), found.revision, tmp_path / "cache")


@pytest.mark.parametrize(
    ("needed", "spare"),
    [
        (
            ["config.json", "model.safetensors", "2_Dense/model.safetensors"],
            ["open_clip_model.safetensors", "model.fp16.safetensors", "onnx/config.json", "a.bin"],
        ),
        (["model.safetensors"], ["model-00001-of-00002.safetensors"]),
        (["model-00001-of-00001.safetensors"], ["model.fp16-00001-of-00001.safetensors"]),
        (["another_name.safetensors"], []),
    ],
)
def test_weights_are_downloaded_in_one_form(needed, spare):
    assert needed_files(needed + spare) == needed


def test_a_model_that_another_library_cached_in_part_is_completed(
    tmp_path, monkeypatch, caplog, capfd
):
    from huggingface_hub import constants

    repository = locate(DEFAULT_TEXT).folder.parents[1]
    partial = shutil.ignore_patterns("trees", "modules.json")
    shutil.copytree(repository, tmp_path / repository.name, ignore=partial)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with caplog.at_level(logging.INFO, "wordsight"):
        folder = locate(DEFAULT_TEXT).folder
    assert folder.is_relative_to(tmp_path) and (folder / "modules.json").exists()
    assert f"Downloading {DEFAULT_TEXT} from Hugging Face: 1 MB." in caplog.messages
    assert "Fetching" not in capfd.readouterr().err
