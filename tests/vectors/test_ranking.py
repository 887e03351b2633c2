import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordsight.vectors.ranking import highest

SCORES = st.lists(st.floats(-1, 1, width=32) | st.just(-np.inf), max_size=30)


@given(SCORES, st.integers(1, 40), st.sets(st.integers(0, 30)))
def test_ranking_agrees_with_sorting(values, k, refused):
    order = sorted(range(len(values)), key=lambda place: -values[place])
    order = [place for place in order if values[place] > -np.inf]
    kept = [place for place in order if place not in refused]
    assert highest(np.float32(values), k) == order[:k]
    assert highest(np.float32(values), k, lambda place: place not in refused) == kept[:k]


def test_only_scores_near_the_top_are_asked_about():
    asked = []
    found = highest(-np.arange(10_000.0), 3, lambda place: asked.append(place) or place != 1)
    assert found == [0, 2, 3]
    assert max(asked) == 3
