import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

from wordsight.studies.labelling import measures

SEEDS = st.integers(0, 10_000)


@given(SEEDS, st.integers(3, 30))
def test_rsa_matches_scipy(seed, count):
    vectors, targets = np.random.default_rng(seed).normal(1, 1, size=(2, count, 7))
    expected = spearmanr(pdist(vectors, "cosine"), pdist(targets, "cosine")).statistic
    assert measures.rsa(vectors, targets) == pytest.approx(expected, abs=1e-9)


@given(SEEDS, st.integers(2, 9))
def test_the_distance_and_the_ratio_match_scipy_without_the_diagonal(seed, size):
    random = np.random.default_rng(seed)
    vectors, order = random.normal(3, 1, size=(10, 5)), random.permutation(10)
    inside, outside = vectors[order[:size]], vectors[order[size:]]
    matrix = measures.distances(vectors)

    assert measures.mean_distance(matrix) == pytest.approx(pdist(vectors).mean())
    expected = pdist(inside).mean() / cdist(inside, outside).mean()
    assert measures.ratio(matrix, order[:size].tolist()) == pytest.approx(expected)


@given(SEEDS)
def test_tied_values_share_their_rank(seed):
    first, second = np.random.default_rng(seed).integers(4, size=(2, 40))
    assert measures.spearman(first, second) == pytest.approx(spearmanr(first, second).statistic)


def test_a_class_vector_is_the_mean_of_its_pictures():
    semantic = np.array([[1, 0], [0, 4], [3, 2], [5, 5]], np.float32)
    vectors = measures.class_vectors(semantic, np.array([1, 0, 1, 2]))
    assert vectors.tolist() == [[0, 4], [2, 1], [5, 5]]
