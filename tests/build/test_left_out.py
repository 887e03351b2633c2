"""The options that say what a source leaves out, and the summary of it."""

import wordsight
from tests import commands
from tests.galleries import matches, write
from tests.pictures.packed import legacy_zip, zipped


def test_globs_are_remembered_need_no_leave_to_delete_and_can_be_cleared(gallery, photos, folder):
    write(photos, {"more.zip": zipped({"cat/6.jpg": (photos / "cat/0.jpg").read_bytes() + b"6"})})
    gallery.build(photos)
    report = gallery.build(photos, exclude=["dog", "fox/*", "*.zip", "3.jpg"])
    assert (report.gone, set(matches(folder))) == (6, {"cat/0.jpg"})
    assert report.left_out == {"folders that --exclude names": 1, "files that --exclude names": 4}
    assert gallery.build(photos).pictures == 1
    assert gallery.add(write(folder.parent / "new", {"dog/8.jpg": 8, "cat/9.jpg": 9})).new == 1
    assert gallery.build(photos, exclude="").pictures == 8


def test_a_glob_that_matches_nothing_is_named(gallery, photos, caplog):
    gallery.build(photos, exclude=["photos/cat", "dog"])
    assert [r.args for r in caplog.records if "--exclude" in r.message] == [("photos/cat",)]


def test_a_zips_code_page_is_remembered(gallery, photos, folder):
    write(photos, {"old.zip": legacy_zip("кошка/1.png", "cp866")})
    gallery.build(photos, zip_encoding="cp866")
    gallery.build(photos)
    assert set(matches(folder, labels="кошка")) == {"old/кошка/1.png"}


def test_each_label_of_a_list_finds_its_picture(photos, folder, tiny):
    rows = (
        b'{"path": "cat/0.jpg", "labels": ["cat", "fox"]}\n{"path": "dog/1.jpg", "labels": ["dog"]}'
    )
    wordsight.Gallery(folder).build(write(photos, {"a.jsonl": rows}) / "a.jsonl", **tiny)
    found = [set(matches(folder, labels=label)) for label in ("cat", "fox", "dog")]
    assert found == [{"cat/0.jpg"}, {"cat/0.jpg"}, {"dog/1.jpg"}]


def test_the_command_counts_by_kind_what_it_did_not_read(gallery, photos, folder):
    write(photos, {"#recycle/7.jpg": 7, "a.jxl": b"\xff\x0a", "b.psd": b"8BPS", "c.PSD": b"8BPS"})
    done = commands.wordsight("build", photos, "--bundle", folder, "--exclude", "fox")
    assert done.stdout.splitlines()[1:] == [
        "Unreadable: .jxl files (1).",
        "Left out: folders that --exclude names (1), recycle bins and snapshots (1), "
        ".psd files (2).",
    ]
