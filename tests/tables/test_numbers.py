import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight.errors import InvalidInput
from wordsight.tables import numbers

LANGUAGES = [str.maketrans(",.", marks) for marks in (",.", ".,", " ,", "\u202f,")]


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from(LANGUAGES))
def test_each_way_of_writing_a_number_gives_it(cents, language):
    cells = [f"{each / 100:,.2f}".translate(language) for each in cents]
    assert numbers(cells, "x").tolist() == [each / 100 for each in cents]


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["4,125", "3"], "ratings", [4.125, 3]),
        (["4.125", "3"], "ratings", [4.125, 3]),
        (["4,125", "3"], "counts", [4125, 3]),
        (["4,125", "0,5"], None, [4.125, 0.5]),
        (["4,125", "0.5"], None, [4125, 0.5]),
        (["4.125", "NA", "", "−２"], None, [4.125, np.nan, np.nan, -2]),
    ],
)
def test_other_cells_or_the_kind_of_column_settle_a_mark(cells, kind, expected):
    np.testing.assert_array_equal(numbers(cells, "x", kind), expected)


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["4,125", "3"], None, "comma may mark thousands"),
        (["4.125", "3"], "counts", "point may mark thousands"),
        (["4,5", "3.5"], "ratings", "one decimal mark"),
        (["4,125", "3.5"], "ratings", "one decimal mark"),
        (["4.125", "3,5"], "ratings", "one decimal mark"),
        (["high"], None, "'high', which is not a number"),
    ],
)
def test_a_doubtful_column_is_refused_by_its_cell(cells, kind, message):
    with pytest.raises(InvalidInput, match=message):
        numbers(cells, "x", kind)
