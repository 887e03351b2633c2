import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordsight.errors import InvalidInput, LimitExceeded, NotFound
from wordsight.tables import read_table, read_words

ROWS = [("null", "1"), ("NA", "2"), ("nan", "3"), ("true", "4"), ("café", "5"), ("word", "6")]
BODY = "".join(f"{word},{count}\n" for word, count in ROWS)
CLEAN = "word,count\n" + BODY
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", ", "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "header case": " WORD ,count\n" + BODY,
    "blank rows": "\n,\n" + CLEAN.replace("\n", "\n\n,\n"),
    "title": "Stimuli\n" + CLEAN,
    "padded title": "Stimuli,\n" + CLEAN,
    "title with commas": "Stimuli, final, checked\n" + CLEAN.replace(",", ";"),
    "preamble": "Made by,someone\nOn,Monday\n\n" + CLEAN,
    "two header rows": "Stimulus,Norms\n" + CLEAN,
    "title and two header rows": "Study 1\nStimulus,Norms\n" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "comment": "# words, counts\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "margins": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "repeated header": CLEAN.replace("nan,", "word,count\nnan,"),
}


def opened(tmp_path, text, name="words.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / name, expect=["word"])


@pytest.mark.parametrize("name", ["words.csv", "WORDS.TSV", "export.txt"])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(form, name, tmp_path):
    table = opened(tmp_path, SAVED[form], name)
    assert (table.index("Word"), table.index("count")) == (0, 1)
    assert list(table) == ROWS == list(table)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("term,note\ncat,pet\nword,noun\n", 'no "word" column'),
        (b"word\n".decode().encode("utf-16-le"), "not UTF-8"),
        ("", "is empty"),
        ("\n,\n", "is empty"),
        ("term,count\n" + BODY, r'no "word" column \(found: term, count\)'),
        ("cat\ndog\nword\nfish\n", 'no "word" column'),
        ("word,Word\na,b\n", '2 "word" columns'),
        ('word,count\na,1\n"b,2\nc,3\n', "from line 3"),
        ('word\tcount\n"\t1\nb\t2\n"\t3\n', "from line 2"),
        ("word,count\na,1\nb,c,2\n", "Row 3 has cells outside"),
    ],
)
def test_a_table_that_cannot_be_read_for_sure_names_the_cause(text, cause, tmp_path):
    with pytest.raises(InvalidInput, match=cause):
        opened(tmp_path, text).column("word")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(NotFound, match=r"lost\.csv"):
        read_table(tmp_path / "lost.csv")
    with pytest.raises(InvalidInput, match="is a folder"):
        read_table(tmp_path)


def test_a_word_list_keeps_each_line_as_it_stands(tmp_path):
    words = ["null", "red, white", '"quoted', "word", "# hash", "007"]
    for header in ("", "Word\n"):
        (tmp_path / "list.txt").write_text(header + "\n\n".join(words))
        assert read_words(tmp_path / "list.txt") == words


def test_in_a_table_of_one_column_a_comma_is_text(tmp_path):
    table = opened(tmp_path, 'My words\nword\nred, white\n"a, b"\n')
    assert table.column("word") == ["red, white", "a, b"]


def test_unnamed_and_repeated_columns_are_kept(tmp_path):
    table = opened(tmp_path, ",word,x,x\n0,cat,a,b\n1,dog\n")
    assert table.columns == ["column_1", "word", "x", "x_4"]
    assert list(table) == [("0", "cat", "a", "b"), ("1", "dog", "", "")]


def test_json_lines_keep_their_types_and_a_bad_line_fails_alone(tmp_path):
    text = '{"word": "cat", "n": 1}\n\nnot json\n{"word": true, "tags": ["a"], "n": 2}\n'
    ((cells, faults),) = opened(tmp_path, text, "a.jsonl").batches(10)
    assert cells["n"].to_pylist() == [1, None, 2]
    assert faults == {1: "Line 3 is not a JSON object."}
    table = opened(tmp_path, text.replace("not json", ""), "a.jsonl")
    assert list(table) == [("cat", "1", ""), ("true", "2", '["a"]')]


def test_json_lines_may_hold_nan_and_long_ids(tmp_path):
    text = '{"x": NaN, "id": 9007199254740993}\n{"x": 1, "id": 0.5}'
    assert list(opened(tmp_path, text, "a.jsonl")) == [("nan", "9007199254740993"), ("1.0", "0.5")]


def test_parquet_reads_as_text(tmp_path):
    words = pa.array(["null", None]).dictionary_encode()
    pq.write_table(pa.table({"Word": words, "n": [1.5, 2]}), tmp_path / "a.parquet")
    assert list(read_table(tmp_path / "a.parquet")) == [("null", "1.5"), ("", "2.0")]


def test_a_workbook_is_read_from_the_sheet_that_has_the_column(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    day = datetime.date(2020, 2, 1)
    for row in (["Title"], [], ["Word", "n"], [True, 3], [], ["NA", "#N/A"], [7, day]):
        sheet.append([None, *row])
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", expect=["word"])
    assert list(table) == [("true", "3"), ("NA", "#N/A"), ("7", "2020-02-01")]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InvalidInput, match="several sheets"):
        read_table(tmp_path / "a.xlsx", expect=["word"])


@pytest.mark.parametrize("far", ["XFD6000", "XFD1048576"])
def test_a_stray_far_cell_is_named_as_the_cause_unless_its_sheet_is_hidden(far, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "word", "cat"
    notes = book.create_sheet("Notes")
    notes["A1"] = notes[far] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(LimitExceeded, match=r"sheet 'Notes'.*stray cell"):
        read_words(tmp_path / "a.xlsx")
    notes.sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    assert read_words(tmp_path / "a.xlsx") == ["cat"]
