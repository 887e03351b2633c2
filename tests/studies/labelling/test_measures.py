from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight.studies.labelling import measures

SEEDS = st.integers(0, 10_000)


@given(SEEDS, st.integers(3, 30))
def test_rsa_correlates_the_ranks_of_all_pairs_cosines(seed, count):
    def ranks(rows):
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return np.argsort(np.argsort([a @ b for a, b in combinations(rows, 2)]))

    vectors, targets = np.random.default_rng(seed).normal(1, 1, size=(2, count, 7))
    expected = np.corrcoef(ranks(vectors), ranks(targets))[0, 1]
    assert measures.rsa(vectors, targets) == pytest.approx(expected, abs=1e-9)


@given(SEEDS, st.integers(2, 9))
def test_the_distance_and_the_ratio_count_only_pairs_of_different_classes(seed, size):
    def mean(pairs):
        return np.mean([np.linalg.norm(a - b) for a, b in pairs])

    random = np.random.default_rng(seed)
    vectors, order = random.normal(3, 1, size=(10, 5)), random.permutation(10)
    inside, outside = vectors[order[:size]], vectors[order[size:]]

    assert measures.mean_distance(vectors) == pytest.approx(mean(combinations(vectors, 2)))
    expected = mean(combinations(inside, 2)) / mean(product(inside, outside))
    assert measures.ratio(vectors, order[:size].tolist()) == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_tied_values_share_their_rank_and_a_constant_has_no_correlation():
    expected = np.corrcoef([1.5, 1.5, 3, 4], [1, 3, 2, 4])[0, 1]
    assert measures.spearman([0, 0, 5, 9], [1, 7, 2, 8]) == pytest.approx(expected)
    assert np.isnan([measures.spearman([1, 2], [3, 3]), measures.spearman([1], [3])]).all()


def test_a_class_vector_is_the_mean_of_its_pictures():
    semantic = np.array([[1, 0], [0, 4], [3, 2], [5, 5]], np.float32)
    vectors = measures.class_vectors(semantic, np.array([1, 0, 1, 2]))
    assert vectors.tolist() == [[0, 4], [2, 1], [5, 5]]
