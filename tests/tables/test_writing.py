import csv
import datetime
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight.errors import InvalidInput, LimitExceeded
from wordsight.tables import check_writable, read_table, write_batches, write_rows

TEXT = st.text(st.sampled_from("aé ,;\"'\n\r\t=+-@1😀"), max_size=6)


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_a_formula_is_defused_and_a_number_is_not(tmp_path):
    formulas = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    harmless = ["-0.36", "+1e-5", "-1,5", "-", "a=b"]
    write_rows(tmp_path / "a.csv", [{"=name": cell, "n": -1.5} for cell in formulas + harmless])
    header, *rows = csv_rows(tmp_path / "a.csv")
    assert header == ["'=name", "n"]
    assert rows == [[cell, "-1.5"] for cell in [f"'{each}" for each in formulas] + harmless]


@given(st.lists(TEXT, min_size=1, max_size=5))
def test_any_text_survives_each_format(tmp_path, texts):
    rows = [{"n": number, "word": text} for number, text in enumerate(texts)]
    for suffix in ("csv", "xlsx", "jsonl", "parquet"):
        write_rows(tmp_path / f"a.{suffix}", rows)
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == rows
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines())) == rows
    for (_, cell), text in zip(csv_rows(tmp_path / "a.csv")[1:], texts, strict=True):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip().startswith(("=", "@"))
    assert [word for _, word in read_table(tmp_path / "a.xlsx", expect=["word"])] == texts
    again = read_table(tmp_path / "a.csv", expect=["word"]).column("word")
    assert again == [row[1].strip() for row in csv_rows(tmp_path / "a.csv")[1:]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def batches():
        yield pa.record_batch({"a": [1]})
        raise InvalidInput("stop")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(InvalidInput):
        write_batches(tmp_path / "a.csv", pa.schema({"a": pa.int64()}), batches())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"must end in one of \.csv"):
        write_rows(tmp_path / "a.ods", [{"a": 1}])


def test_a_workbook_keeps_text_as_text_and_numbers_exact(tmp_path):
    row = {"=a": "=1+1", "b": "007", "c": "crème", "d": -0.25, "e": True, "f": 2**60 + 1}
    write_rows(tmp_path / "a.xlsx", [row | {"g": float("nan"), "h": None}])
    header, cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert [cell.value for cell in header] == [*row, "g", "h"]
    assert [c.value for c in cells] == [
        "=1+1",
        "007",
        "crème",
        -0.25,
        True,
        str(2**60 + 1),
        "nan",
        None,
    ]
    assert "f" not in {cell.data_type for cell in header + cells}
    assert [path.name for path in tmp_path.iterdir()] == ["a.xlsx"]


def test_what_a_sheet_cannot_hold_is_refused_and_not_cut(tmp_path):
    with pytest.raises(LimitExceeded, match="1,048,575 rows"):
        check_writable(tmp_path / "a.xlsx", 2**20)
    with pytest.raises(LimitExceeded, match='row 2 has more in "word"'):
        write_rows(tmp_path / "a.xlsx", [{"word": "a" * 32_768}])
    assert not list(tmp_path.iterdir())


def test_numbers_and_dates_that_were_read_as_text_can_be_summed_and_sorted(tmp_path):
    cells = ["12", "-0.25", "1.50", "1e-07", "2024-02-29", "2023-02-29", "1" * 16, "0." + "1" * 20]
    write_rows(tmp_path / "a.xlsx", [{"cell": cell} for cell in cells])
    _, *written = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    values = [12, -0.25, 1.5, 1e-7, datetime.datetime(2024, 2, 29), *cells[-3:]]
    assert [cell.value for cell in written] == values
    assert written[2].number_format == "0.00"
