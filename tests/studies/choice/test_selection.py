import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from wordsight.studies.choice.pairs import controls
from wordsight.studies.choice.selection import binned, deal, factorial


def correlated(count, seed=0):
    return np.random.default_rng(seed).multivariate_normal([0, 0], [[1, 0.53], [0.53, 1]], count).T


def test_bins_take_two_correlated_measures_apart():
    first, second = correlated(3080)
    rows = binned(first, second, 10, 4, np.random.default_rng(0)).rows
    assert 371 <= len(rows) == len(set(rows)) <= 400
    assert abs(np.corrcoef(first[rows], second[rows])[0, 1]) < 0.2


@settings(max_examples=8)
@given(st.integers(1, 300), st.integers(2, 5), st.integers(1, 4))
def test_a_cell_is_short_only_when_it_has_no_more_words(count, bins, size):
    first, second = correlated(count, seed=count)
    selection = binned(first, second, bins, size, np.random.default_rng(0))
    there = np.histogram2d(first, second, selection.edges)[0].ravel()
    assert [len(rows) for rows in selection.cells.values()] == np.minimum(there, size).tolist()
    assert len(selection.shortfalls) == (there < size).sum()


def test_the_near_groups_are_matched_and_the_maximum_has_most():
    rng = np.random.default_rng(0)
    concrete = rng.random(3000) < 0.5
    neighbours = rng.negative_binomial(1, np.where(concrete, 0.25, 0.55))
    selection = factorial(concrete, neighbours, 23, rng)
    cells = {name: np.sort(neighbours[rows]) for name, rows in selection.cells.items()}
    assert len(set(selection.rows)) == 5 * 23 and not selection.shortfalls
    assert all(
        (concrete[rows] == name.startswith("concrete")).all()
        for name, rows in selection.cells.items()
    )
    assert cells["abstract/far"].max() == cells["concrete/far"].max() == 0
    assert cells["abstract/near"].tolist() == sorted(neighbours[~concrete])[-23:]
    assert cells["concrete/maximum"].tolist() == sorted(neighbours[concrete])[-23:]
    assert cells["concrete/near"].tolist() == cells["abstract/near"].tolist()


def test_a_short_condition_says_why():
    concrete = np.array([False, False, False, True, True, True])
    selection = factorial(concrete, np.array([0, 0, 3, 4, 5, 6]), 2, np.random.default_rng(0))
    assert selection.shortfalls == [
        ("abstract/near", 1, "no other abstract word has a visual neighbour"),
        ("concrete/far", 0, "every other concrete word has a visual neighbour"),
        ("concrete/near", 1, selection.shortfalls[2][2]),
    ]


def test_lists_are_as_even_as_the_papers():
    assert np.bincount(deal(371, 3, np.random.default_rng(0))).tolist() == [0, 124, 124, 123]


@given(st.integers(2, 30), st.lists(st.integers(0, 29), min_size=1))
def test_a_control_is_never_its_words_prediction_nor_repeated_without_need(size, rows):
    gallery = [f"id{n}" for n in range(size)]
    predicted = [gallery[row % size] for row in rows]
    chosen = controls(gallery, predicted, np.random.default_rng(0))
    assert all(a != b for a, b in zip(chosen, predicted, strict=True))
    if spare := set(gallery).difference(predicted):
        assert spare.issuperset(chosen) and len(set(chosen)) == min(len(spare), len(rows))
