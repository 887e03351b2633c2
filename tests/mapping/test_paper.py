import numpy as np
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import cosine_similarity

from tests.mapping.worlds import gallery_of, make_model, pictures_of, random_vectors
from wordsight.errors import InvalidInput
from wordsight.mapping.material import label_members

NEW = [f"new{n}" for n in range(12)]
SOFA = "n04256520"  # sofa, couch, lounge


def world(labels, each, width=24, text_width=16):
    words = [f"word{n:03}" for n in range(labels)]
    vectors = random_vectors(words + NEW, text_width)
    return words, vectors, *pictures_of(vectors, dict.fromkeys(words, each), width)


def independent(language, visual, queries):
    """The paper's steps in scikit-learn: the SVD, and each query's prediction."""
    svd = TruncatedSVD(min(300, *visual.shape), n_oversamples=400, random_state=0).fit(visual)
    regression = LinearRegression(fit_intercept=False).fit(language, svd.transform(visual))
    return svd, regression.predict(queries)


def firsts(model, words):
    matches = [result.matches[0] for result in model.predict(words, k=1).results]
    return [int(m.path.removesuffix(".png")) for m in matches], [m.score for m in matches]


@pytest.mark.parametrize(("labels", "text_width"), [(330, 16), (20, 50)])
def test_prototype_matches_scikit_learn(tmp_path, labels, text_width):
    words, vectors, features, concepts = world(labels, 4, 320, text_width)
    model = make_model(tmp_path, vectors, features, concepts, recipe="prototype", min_pictures=4)

    pictures = features.astype(float).reshape(labels, 4, -1)
    prototypes = pictures.mean(axis=1)
    language, queries = (np.array([vectors[w] for w in each], float) for each in (words, NEW))
    svd, predicted = independent(language, prototypes, queries)
    cosines = cosine_similarity(predicted, svd.transform(prototypes))
    expected = [
        4 * label
        + cosine_similarity(
            svd.transform(pictures[label]), svd.transform(prototypes[[label]])
        ).argmax()
        for label in cosines.argmax(axis=1)
    ]
    rows, scores = firsts(model, NEW)
    assert model.version.manifest.space_width == min(300, labels)
    assert rows == expected
    assert scores == pytest.approx(cosines.max(axis=1), abs=1e-3)


def test_exemplar_matches_scikit_learn(tmp_path):
    words, vectors, _, _ = world(30, 1)
    counts = {word: 10 + number for number, word in enumerate(words)}
    features, concepts = pictures_of(vectors, counts, 320)
    options = {"recipe": "exemplar", "min_pictures": 10, "seed": 3}
    model = make_model(tmp_path, vectors, features, concepts, **options)

    members = label_members(gallery_of(features, concepts), 200, seed=3)
    rows = np.concatenate([each[:20] for each in members.values()])
    assert len(set(rows)) == sum(min(count, 20) for count in counts.values())
    language = np.array([vectors[concepts[row]] for row in rows], float)
    queries = np.array([vectors[word] for word in NEW], float)
    svd, predicted = independent(language, features[rows].astype(float), queries)
    cosines = cosine_similarity(predicted, svd.transform(features.astype(float)))
    found, scores = firsts(model, NEW)
    assert found == cosines.argmax(axis=1).tolist()
    assert scores == pytest.approx(cosines.max(axis=1), abs=1e-3)


def test_a_large_label_is_sampled_by_the_seed_whatever_other_labels_there_are():
    def sample(concepts, seed):
        return label_members(gallery_of(None, concepts), 200, seed)["b"].tolist()

    first = sample(["b"] * 250, 0)
    assert len(set(first)) == 200
    assert first == sample(["b"] * 250 + ["a"] * 9, 0) != sample(["b"] * 250, 1)


def test_the_commonest_synonym_is_the_word_and_dropped_labels_are_listed(tmp_path, caplog):
    vectors = random_vectors(["couch", "cat", "rare", "sofa"])
    features, _ = pictures_of(vectors, {"cat": 10})
    labels = [SOFA] * 3 + ["cat"] * 3 + ["qzx"] * 3 + ["rare"]
    model = make_model(tmp_path, vectors, features, labels, recipe="prototype", min_pictures=3)

    results = model.predict(["couch", "cat", "sofa", "rare"]).results
    assert [result.seen for result in results] == [True, True, False, False]
    facts = model.info().mapping
    assert facts["labels_without_vector"] == ["qzx"]
    assert facts["labels_with_few_pictures"] == ["rare"]
    assert "'qzx'" in caplog.text
    assert "'rare'" in caplog.text


@pytest.mark.parametrize("recipe", ["prototype", "exemplar"])
def test_a_held_out_label_has_no_part_in_the_fit(tmp_path, recipe):
    _, vectors, features, labels = world(20, 25)
    options = {"recipe": recipe, "min_pictures": 25}
    held = make_model(tmp_path / "a", vectors, features, labels, hold_out=["WORD019"], **options)
    never = make_model(tmp_path / "b", vectors, features[:-25], labels[:-25], **options)

    first, second = (each.predict("word019", vectors=True).results[0] for each in (held, never))
    assert not first.seen
    assert first.vector == pytest.approx(second.vector, abs=1e-5)
    assert first.matches[0].label == "word019"


def test_refusals_name_the_way_out(tmp_path):
    words, vectors, features, labels = world(3, 99)
    with pytest.raises(InvalidInput, match=r"at least 100 pictures.*has 99.*--min-pictures"):
        make_model(tmp_path, vectors, features, labels, recipe="prototype")
    with pytest.raises(InvalidInput, match="--labels"):
        make_model(tmp_path, vectors, features, [None] * len(labels), recipe="exemplar")
    with pytest.raises(InvalidInput, match="3 are held out"):
        make_model(
            tmp_path, vectors, features, labels, recipe="exemplar", min_pictures=9, hold_out=words
        )
