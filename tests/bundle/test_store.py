import json
import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordsight
from harness.answers import Close
from wordsight.bundle import Bundle, Manifest
from wordsight.errors import BadBundle, InvalidInput, NewerBundle, NotFound
from wordsight.settings import Settings


@pytest.fixture
def store(own_bundle, settings):
    return Bundle(own_bundle, settings)


def publish(store, name, value=1):
    with store.writing() as draft:
        draft.put_array(name, np.array([value]))
    return store.pointer().version


def replace(path, data):
    path.unlink()
    path.write_bytes(data)


def test_an_unchanged_draft_makes_no_version(store):
    assert publish(store, "a") == publish(store, "a")
    assert len(store.versions()) == 2


def test_an_error_while_writing_publishes_nothing(store):
    before = store.pointer()
    with pytest.raises(ZeroDivisionError), store.writing() as draft:
        draft.put_array("a", np.array([1]))
        raise ZeroDivisionError
    assert store.pointer() == before


def test_two_writers_lose_nothing(store):
    writers = [threading.Thread(target=publish, args=(store, f"w{n}", n)) for n in range(4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [store.open().array(f"w{n}")[0] for n in range(4)] == [0, 1, 2, 3]


def test_rollback_walks_back_and_keeps_removals(store):
    first = store.pointer().version
    publish(store, "a")
    store.change_removals(remove=["f" * 24])
    store.rollback()
    assert (store.pointer().version, store.open().removed) == (first, {"f" * 24})
    with pytest.raises(InvalidInput, match="no version before"):
        store.rollback()


def test_prune_frees_only_what_kept_versions_do_not_use(store):
    publish(store, "a", 1)
    dropped = store.open().path("a")
    for value in (2, 3):
        publish(store, "a", value)
    assert store.delete_versions(keep=2)[0] == 2
    assert not dropped.exists()
    store.open().verify()
    assert store.open(store.rollback()).array("a")[0] == 2


def test_a_flipped_bit_is_refused_by_name_and_rollback_recovers(store):
    publish(store, "a")
    path = store.open().path("a")
    replace(path, path.read_bytes()[:-1] + b"\x01")
    with pytest.raises(BadBundle, match=r"damaged: a \(objects/"):
        store.open().array("a")
    store.open(store.rollback()).verify()


def test_a_newer_format_is_refused_and_never_overwritten(store):
    path = store.root / "versions" / f"{store.pointer().version}.json"
    path.write_text(json.dumps({"format": 99}))
    with pytest.raises(NewerBundle, match="Upgrade"):
        store.open()
    with pytest.raises(NewerBundle), store.writing(create=True):
        pass


json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=8) | st.just("../../etc/passwd"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@given(st.sampled_from(sorted(set(Manifest.model_fields) - {"created", "parent"})), json_values)
def test_any_edit_to_a_manifest_is_refused(bundle, settings, field, value):
    fields = Bundle(bundle, settings).open().manifest.model_dump(mode="json")
    if fields[field] != value:
        with pytest.raises(BadBundle):
            Manifest.parse(json.dumps(fields | {field: value}).encode(), "it")


@given(st.text(min_size=1) | st.just("../../x"))
def test_a_stamp_names_no_path(bundle, settings, stamp):
    with pytest.raises(InvalidInput):
        Bundle(bundle, settings).open(stamp)


def test_a_bundle_never_moves_in_with_other_files(tmp_path, settings):
    (tmp_path / "notes.txt").touch()
    with (
        pytest.raises(InvalidInput, match="other files"),
        Bundle(tmp_path, settings).writing(create=True),
    ):
        pass
    with pytest.raises(NotFound, match="no bundle at"):
        wordsight.load(tmp_path)


def test_a_published_copy_answers_alike_and_is_read_only(store, model, tmp_path):
    url = (tmp_path / "copy").as_uri()
    gone = model.predict("apple").results[0].matches[0].id
    store.change_removals(remove=[gone])
    assert wordsight.Gallery(store.root).publish(url) == store.pointer().stamp
    here, there = (wordsight.load(each).predict("apple") for each in (store.root, url))
    assert there == Close(here)
    with pytest.raises(InvalidInput, match="read-only"):
        Bundle(url, Settings(cache_dir=tmp_path)).rollback()


def test_publishing_never_overwrites_the_original(store, settings, tmp_path):
    wordsight.Gallery(store.root).publish(url := (tmp_path / "copy").as_uri())
    store.change_removals(remove=["f" * 24])
    with pytest.raises(InvalidInput, match="not a published copy"):
        wordsight.Gallery(url).publish(str(store.root))
    assert store.removed() == {"f" * 24}


def test_a_local_copy_lets_go_of_old_versions_and_can_fetch_them_again(store, tmp_path):
    url = (tmp_path / "copy").as_uri()
    remote = Bundle(url, Settings(cache_dir=tmp_path / "cache"))
    publish(store, "a", 1)
    wordsight.Gallery(store.root).publish(url)
    old = remote.open()
    outdated, shared = old.path("a"), old.path("space/mean")
    for path in (outdated, shared):
        os.utime(path, (0, 0))
    publish(store, "a", 2)
    wordsight.Gallery(store.root).publish(url)
    assert remote.open().array("a")[0] == 2
    assert shared.exists() and not outdated.exists()
    assert old.array("a")[0] == 1


def test_a_bundle_on_s3_follows_each_publish(s3, tmp_path):
    settings = Settings(cache_dir=tmp_path / "cache")
    store = Bundle(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "b"), settings)
    remote = Bundle(f"{s3}/gallery", settings)
    with pytest.raises(NotFound, match="no bundle at"):
        remote.open()
    for value in (1, 2):
        publish(store, "a", value)
        assert wordsight.Gallery(store.root).publish(f"{s3}/gallery") == remote.open().stamp
        assert remote.open().array("a")[0] == value
    remote.open().verify()
    assert remote.open().removed == store.removed()
