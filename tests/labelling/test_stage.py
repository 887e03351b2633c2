import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import softmax

from wordsight.bundle import Bundle, EncoderSpec
from wordsight.devices import choose_device
from wordsight.errors import InvalidInput
from wordsight.labelling.classifier import Classifier, write_classifier
from wordsight.labelling.stage import Labeller
from wordsight.results import Labelling
from wordsight.settings import Settings
from wordsight.vectors.arrays import unit
from wordsight.vectors.space import Space

RANDOM = np.random.default_rng(0)
NAMES = ["crane", "thief", "Tabby", "crane", "liar", "kettle"]
PERSON = [False, True, False, False, True, False]
CONCEPTS = {"name": NAMES, "person": PERSON}
WORDS = ["crane", "thief", "tabby", "liar", "person", "cranny"]
SHOWN = [True, False, True, False, False, True]


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


WEIGHTS, BIAS = 3 * np.eye(6, dtype=np.float32), normal(6) / 10
LANGUAGE = unit(np.eye(6) + 0.7 * np.eye(6, k=-5))
LAYERS = [(normal(8, 6), normal(8)), (normal(4, 8), normal(4)), (normal(3, 4) / 4, normal(3))]
TRAINED = Classifier(LAYERS, ["dog", "cat", "dog"], list("abcde"), unit(normal(5, 4)))


def stage(folder, *, head=True, classifier=None, concepts=None, **settings):
    bundle = Bundle(folder, Settings())
    with bundle.writing(create=True) as draft:
        spec = EncoderSpec(kind="timm", name="some-encoder", revision="0", width=6)
        draft.fields |= {"text": [spec], "vision": spec, "recipe": "blend"}
        draft.fields |= {"pictures": 0, "labels": 0}
        draft.put_space(Space(np.zeros(6, np.float32)))
        draft.put_table("experience/words", pa.table({"word": WORDS, "shown": SHOWN}))
        draft.put_array("experience/language", LANGUAGE)
        if head:
            draft.put_array("head/weights", WEIGHTS)
            draft.put_array("head/bias", BIAS)
            draft.put_table("head/concepts", pa.table(concepts or CONCEPTS))
        if classifier:
            write_classifier(draft, classifier)
    return Labeller(bundle.open(), Settings(**{"device": "cpu", **settings}))


def scores(entries, field):
    return {entry[field]: entry["score"] for entry in entries}


def test_the_head_sums_people_and_classes_that_share_a_name(tmp_path):
    features = normal(6) / 3
    [answer] = stage(tmp_path).label([(features, 100, False)])

    p = softmax(WEIGHTS @ features + BIAS)
    expected = {"crane": p[0] + p[3], "person": p[1] + p[4], "Tabby": p[2], "kettle": p[5]}
    assert scores(answer["labels"], "label") == pytest.approx(expected, abs=1e-5)
    assert [each["label"] for each in answer["labels"]] == sorted(expected, key=expected.get)[::-1]
    assert Labelling(path=None, **answer).source == "head"
    assert answer["vector"] is None


def test_the_head_gives_a_meaning_that_names_no_person_word(tmp_path):
    crane, thief, tabby = stage(tmp_path).label([(row, 9, True) for row in 3 * np.eye(6)[:3]])

    assert crane["words"][0]["word"] == "crane"
    assert tabby["words"][0]["word"] == "tabby"
    assert set(scores(thief["words"], "word")) == {"crane", "tabby"}
    assert np.argmax(LANGUAGE @ thief["vector"]) == WORDS.index("person")


def test_the_head_names_no_word_that_is_only_spelt_like_a_label(tmp_path):
    [crane] = stage(tmp_path).label([(3 * np.eye(6)[0], 9, True)])

    assert LANGUAGE[WORDS.index("cranny")] @ crane["vector"] > 0.5
    assert "cranny" not in scores(crane["words"], "word")


def test_a_trained_labeller_takes_the_place_of_the_head(tmp_path):
    features = normal(6)
    [answer] = stage(tmp_path, classifier=TRAINED).label([(features, 5, True)])

    (w1, b1), (w2, b2), (w3, b3) = LAYERS
    semantic = w2 @ np.maximum(w1 @ features + b1, 0) + b2
    p = softmax(w3 @ semantic + b3)
    cosines = TRAINED.word_vectors @ semantic / np.linalg.norm(semantic)
    assert answer["source"] == "labeller"
    assert answer["vector"] == pytest.approx(semantic, abs=1e-4)
    assert scores(answer["labels"], "label") == pytest.approx(
        {"dog": p[0] + p[2], "cat": p[1]}, abs=1e-5
    )
    assert scores(answer["words"], "word") == pytest.approx(
        dict(zip("abcde", cosines, strict=True)), abs=1e-5
    )


def test_the_head_passes_over_withheld_labels_and_words(tmp_path):
    concepts = {"name": ["crane", "Welsh", "Tabby", "blackface", "pan", "kettle"]}
    labeller = stage(tmp_path, concepts=concepts | {"person": [False] * 6}, withhold="tabby")
    [answer] = labeller.label([(np.float32([0, 5, 4, 3, 2, 1]), 2, False)])

    assert list(scores(answer["labels"], "label")) == ["pan", "kettle"]
    assert list(scores(answer["words"], "word")) == ["crane"]


def test_a_concept_that_an_old_bundle_left_unnamed_gets_a_name(tmp_path):
    concepts = {"name": ["unnamed", *NAMES[1:]], "person": PERSON, "wnid": ["n01514668"] * 6}
    [answer] = stage(tmp_path, concepts=concepts).label([(3 * np.eye(6)[0], 1, False)])

    assert answer["labels"][0]["label"] == "rooster"


def test_a_trained_labeller_keeps_its_labels_but_offers_no_withheld_word(tmp_path):
    words = ["thief", "unnamed", "Arab", "lock", "key"]
    classifier = TRAINED._replace(labels=["thief", "guard", "unnamed"], words=words)
    [answer] = stage(tmp_path, classifier=classifier).label([(normal(6), 3, False)])

    assert set(scores(answer["labels"], "label")) == {"thief", "guard"}
    assert set(scores(answer["words"], "word")) == {"lock", "key"}


def test_without_a_head_or_a_labeller_each_item_names_the_way_out(tmp_path):
    answers = stage(tmp_path, head=False).label([(normal(6), 1, False)] * 2)

    assert [type(each) for each in answers] == [InvalidInput] * 2
    assert "some-encoder" in str(answers[0])
    assert "train-labeller" in str(answers[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classifier", [None, TRAINED])
def test_an_answer_does_not_depend_on_its_batch(tmp_path, classifier):
    labeller = stage(tmp_path, classifier=classifier)
    pictures = [(normal(6), 1 + row % 3, False) for row in range(300)]
    pictures[7] = (np.full(6, 3e38, np.float32), 1, False)

    answers = labeller.label(pictures)

    assert isinstance(answers[7], InvalidInput)
    for row in (0, 8, 128, 299):
        [alone] = labeller.label([pictures[row]])
        assert len(alone["labels"]) == min(1 + row % 3, 2 if classifier else 4)
        for field in ("label", "word"):
            together = scores(answers[row][f"{field}s"], field)
            assert scores(alone[f"{field}s"], field) == pytest.approx(together, abs=1e-5)


@pytest.mark.skipif(not choose_device(Settings()).is_cuda, reason="There is no GPU.")
@pytest.mark.parametrize("classifier", [None, TRAINED])
def test_a_gpu_agrees_with_the_cpu(tmp_path, classifier):
    pictures = [(features, 9, False) for features in normal(50, 6)]
    on_cpu, on_gpu = (
        stage(tmp_path / device, classifier=classifier, device=device).label(pictures)
        for device in ("cpu", "cuda")
    )
    for first, second in zip(on_cpu, on_gpu, strict=True):
        for field in ("label", "word"):
            expected = scores(first[f"{field}s"], field)
            assert scores(second[f"{field}s"], field) == pytest.approx(expected, abs=0.01)


def test_serving_imports_no_torch():
    code = "import sys, wordsight.labelling.stage; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
