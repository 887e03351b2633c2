"""One contract, for the model in this process and for the client's four forms."""

import io
import pickle
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas
import pytest
import wordsight_client
from PIL import Image, ImageSequence

import wordsight.errors
import wordsight.requests
from harness.answers import Close
from tests.clients.forms import FORMS, connected


@pytest.fixture(scope="module", params=["model", *FORMS])
def form(request):
    return request.param


@pytest.fixture(scope="module")
def api(form, model, server):
    if form == "model":
        yield model
    else:
        with connected(form, server) as client:
            yield client


@pytest.fixture
def errors(form):
    return wordsight.errors if form == "model" else wordsight_client


@pytest.fixture
def by_id(form):
    kind = wordsight.requests.Picture if form == "model" else wordsight_client.Picture
    return lambda picture_id: kind(id=picture_id)


@pytest.fixture
def banana(pictures):
    return pictures / "fruit" / "1.png"


def scores(result):
    return {match.path: match.score for match in result.matches}


def test_a_word_gets_ranked_pictures_of_the_gallery(api, model, pictures):
    response = api.predict("banana", k=24)
    [result] = response.results
    assert (response.version, result.text, result.error) == (model.version.stamp, "banana", None)
    assert (result.explanation, result.vector) == (None, None)
    assert list(scores(result).values()) == sorted(scores(result).values(), reverse=True)
    assert scores(result) == Close(scores(model.predict("banana", k=24).results[0]))
    for match in result.matches:
        assert match.id == sha256((pictures / match.path).read_bytes()).hexdigest()[:24]
        assert (match.label, match.extra, match.url) == (match.path.split("/")[0], None, None)


def test_seen_and_the_explanation_say_what_a_guess_leans_on(api):
    known, unknown = api.predict(["fruit", "jealousy"], explain=True).results
    assert (known.seen, unknown.seen) == (True, False)
    assert any("fruit" in near.word for near in known.explanation.nearest_words)
    assert unknown.explanation.mean_similarity < unknown.explanation.nearest_similarity < 0.99


def test_a_failed_text_spares_the_others(api, errors):
    empty, sound, long = api.predict(iter(["", "café 🍌", "x" * 1001])).results
    assert (empty.text, empty.matches, empty.seen) == ("", None, None)
    assert type(empty.error.exception()) is errors.InvalidInput
    assert (sound.text, len(sound.matches)) == ("café 🍌", 5)
    assert type(long.error.exception()) is errors.LimitExceeded


def test_terms_are_summed(api):
    [summed] = api.predict(terms={"horse": 1, "brown": -0.5}).results
    assert summed.text == "horse - 0.5 × brown"
    assert scores(summed) != Close(scores(api.predict("horse").results[0]))


def test_filters_narrow_the_matches(api):
    def matches(**options):
        return api.predict("dog", k=24, **options).results[0].matches

    assert [match.label for match in matches(labels="fruit")] == ["fruit"] * 6
    assert len(matches(labels=("fruit", "face"), min_score=None)) == 12
    assert [match.path for match in matches(path_prefix="face/2")] == ["face/2.png"]
    assert len(matches(one_per_label=True, labels=None)) == 4
    assert matches(min_score=9) == []


def test_a_list_past_the_request_limit_keeps_its_order(api):
    texts = ["dog", "bus", "apple"] * 334
    assert [result.text for result in api.predict(texts, k=1).results] == texts


def test_an_empty_list_gets_an_empty_answer(api, model):
    for response in (api.predict([]), api.label([]), api.fit([]), api.map([])):
        assert (response.version, response.results) == (model.version.stamp, [])


def test_a_picture_goes_in_as_a_path_bytes_an_image_or_an_id(api, by_id, banana):
    data = banana.read_bytes()
    given = [banana, str(banana), data, Image.open(banana), by_id(sha256(data).hexdigest()[:24])]
    results = api.similar(given, k=24).results
    assert [result.path for result in results] == [str(banana), str(banana), None, None, None]
    for result in results:
        assert result.matches[0].path == "fruit/1.png"
        assert scores(result) == Close(scores(results[0]))


def test_a_bad_picture_spares_the_others(api, banana, tmp_path):
    absent, junk, sound = api.label([tmp_path / "absent.png", b"junk", banana], k=3).results
    assert (absent.error.code, absent.path) == ("unreadable_picture", str(tmp_path / "absent.png"))
    assert (junk.error.code, junk.labels) == ("unreadable_picture", None)
    assert (sound.source, len(sound.labels), len(sound.words)) == ("head", 3, 3)
    assert sound.labels[0].score >= sound.labels[1].score > 0


def test_pairs_are_scored(api, banana, tmp_path):
    same, other = api.compare([("dog", "dog"), ("dog", "bus")]).results
    assert other.score < same.score == Close(1)
    absent, fit = api.fit([("banana", tmp_path / "absent"), ("banana", banana)]).results
    assert (absent.score, absent.error.code) == (None, "unreadable_picture")
    ranked = scores(api.predict("banana", k=24).results[0])
    assert fit.score == Close(ranked["fruit/1.png"])


def test_a_missing_value_fails_only_its_own_item(api, banana):
    def codes(response):
        return [result.error and result.error.code for result in response.results]

    words = pandas.Series(["dog", None, "caf\udce9"], dtype=object)
    assert codes(api.predict(words)) == [None, "invalid_input", "invalid_input"]
    assert [result.text for result in api.predict(words).results] == ["dog", "None", "caf?"]
    assert codes(api.embed_text([float("nan"), "dog"])) == ["invalid_input", None]
    pairs = [("dog", None), ("cup", "mug"), "ox", ("a", "b", "c")]
    assert codes(api.compare(pairs)) == ["invalid_input", None, "invalid_input", "invalid_input"]
    assert codes(api.fit([("dog", None), ("dog", banana)])) == ["invalid_input", None]
    with Image.open(banana) as closed:
        pass
    assert codes(api.label([42, closed, banana])) == ["invalid_input", "unreadable_picture", None]


def test_a_character_that_no_text_or_path_can_hold_fails_only_its_own_item(api, banana):
    def failed(response):
        return [result.error is not None for result in response.results]

    odd = ["\ud800dog", "dog\udfff"]
    for ask in (api.predict, api.embed_text):
        assert failed(ask([*odd, "a\0dog", "dog"])) == [True, True, False, False]
    assert failed(api.compare([("dog", odd[0]), odd, ("cup", "mug")])) == [True, True, False]
    pictures = [*odd, "a\0b", Path("a\0b"), "x" * 5000, Image.new("RGB", (0, 0)), banana]
    for ask in (api.similar, api.label, api.embed_image):
        assert failed(ask(pictures)) == [True] * 6 + [False]
    assert failed(api.fit([("dog", picture) for picture in pictures])) == [True] * 6 + [False]


@pytest.mark.parametrize("kind", ["rest", "grpc"])
def test_an_id_that_cannot_be_sent_fails_only_its_own_item(kind, server, banana):
    odd = [wordsight_client.Picture(id=each) for each in ("\ud800", "0" * 65, 7)]
    with connected(kind, server) as client:
        results = client.similar([*odd, banana]).results
    assert [result.error and result.error.code for result in results] == [
        *["invalid_input"] * 3,
        None,
    ]


def test_one_pair_vector_or_open_file_is_one_item(api, banana):
    assert api.compare(["ox", "ax"]) == Close(api.compare([("ox", "ax")]))
    with banana.open("rb") as file:
        assert api.fit(("banana", file)) == Close(api.fit([("banana", banana)]))
    [alike] = api.similar(io.BytesIO(banana.read_bytes())).results
    assert alike.matches[0].path == "fruit/1.png"
    vector = api.embed_text("dog").results[0].vector
    assert api.map(vector) == Close(api.map([vector])) == api.map(np.array(vector))


def test_each_frame_of_an_animation_gets_its_own_answer(api, pictures):
    paths, file = ["fruit/1.png", "vehicle/0.png"], io.BytesIO()
    first, second = (Image.open(pictures / path) for path in paths)
    first.save(file, "TIFF", save_all=True, append_images=[second])
    found = api.similar(ImageSequence.Iterator(Image.open(file))).results
    assert [result.matches[0].path for result in found] == paths


def test_a_response_can_cross_between_processes(api):
    response = api.predict("dog", terms=pandas.Series(dtype=float))
    assert pickle.loads(pickle.dumps(response)) == response


def test_the_services_in_turn_give_what_a_whole_query_gives(api, banana):
    [whole] = api.predict("tractor", k=24, vectors=True).results
    [mapped] = api.map(np.array([api.embed_text("tractor").results[0].vector])).results
    assert mapped.vector == Close(whole.vector)
    [found] = api.search([mapped.vector], k=24).results
    assert scores(found) == Close(scores(whole))
    features = api.embed_image(banana).results[0].vector
    assert api.search([features], kind="features").results[0].matches[0].path == "fruit/1.png"


def test_a_match_has_a_thumbnail(api, errors):
    match = api.predict("dog").results[0].matches[0]
    assert Image.open(io.BytesIO(api.thumbnail(match.id))).format == "JPEG"
    for unknown in ("0" * 24, "../info", ".."):
        with pytest.raises(errors.NotFound):
            api.thumbnail(unknown)


def test_info_describes_the_bundle(api, model):
    info = api.info()
    assert (info.pictures, info.labels, info.recipe, info.credit) == (24, 4, "blend", None)
    assert info.image_encoder.width == model.version.manifest.vision.width
    assert info.mapping == model.info().mapping


@pytest.mark.parametrize(
    "ask",
    [
        lambda api: api.predict("dog", k=0),
        lambda api: api.predict("dog", k="many"),
        lambda api: api.predict("dog", k=2**40),
        lambda api: api.predict("dog", colour="red"),
        lambda api: api.predict(pandas.DataFrame({"word": ["dog"]})),
        lambda api: api.predict("dog", terms={"cat": 1}),
        lambda api: api.predict(terms={"\ud800": 1}),
        lambda api: api.predict("dog", labels="\ud800"),
        lambda api: api.predict("dog", path_prefix="\ud800"),
        lambda api: api.thumbnail("\ud800"),
        lambda api: api.thumbnail(None),
        lambda api: api.map([[float("nan")]]),
        lambda api: api.search([[1.0]], kind="other"),
    ],
)
def test_a_bad_request_raises_invalid_input(api, errors, ask):
    with pytest.raises(errors.InvalidInput):
        ask(api)
