"""Every query gives the library's answer, over REST and over gRPC."""

import base64
import json
import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from wordsight_services.stubs import wordsight_pb2, wordsight_pb2_grpc

from harness.answers import same
from tests.needs import program


def results(response):
    assert response.status_code == 200, response.text
    return response.json()["results"]


def encoded(data):
    return base64.b64encode(data).decode()


def output(*command):
    return json.loads(
        subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout
    )


def test_library_cli_curl_and_grpcurl_agree(server, model, bundle):
    words = ["jealousy", "a slow red lorry"]
    body = json.dumps({"texts": words, "k": 5})
    method = "wordsight.v1.WordsightService/Predict"
    answers = [
        output(sys.executable, "-m", "wordsight", "predict", *words, "--json", "--bundle", bundle),
        output(program("curl"), "--noproxy", "*", f"{server.url}/v1/predict", "-d", body),
        output(program("grpcurl"), "-plaintext", "-d", body, server.grpc_address, method),
    ]
    right = model.predict(words, k=24).model_dump()
    for answer in answers:
        assert answer["version"] == right["version"]
        for found, longer in zip(answer["results"], right["results"], strict=True):
            assert same(found, longer, 5)


def test_an_answer_is_the_same_whatever_shares_its_batch(server, model):
    texts = [f"{secrets.token_hex(2)} {'very ' * n}sleepy cat" for n in range(48)]
    batches = server.metric("wordsight_batch_size_count", operation="predict")

    def ask(n):
        return server.http.post("/v1/predict", json={"texts": [texts[n], ""], "k": 1 + n % 7})

    with ThreadPoolExecutor(48) as pool:
        answers = [results(each) for each in pool.map(ask, range(48))]
    for n, (found, empty) in enumerate(answers):
        assert same(found, model.predict(texts[n], k=24).results[0].model_dump(), 1 + n % 7)
        assert empty["error"]["code"] == "invalid_input" and "matches" not in empty
    assert server.metric("wordsight_batch_size_count", operation="predict") - batches < 48


def test_get_takes_terms_and_search_options(server, model):
    query = "text=horse&plus=wheels&minus=fur&k=2&labels=vehicle&labels=face&explain=true"
    [found] = results(server.http.get(f"/v1/predict?{query}"))
    terms = {"horse": 1, "wheels": 1, "fur": -1}
    [right] = model.predict(terms=terms, k=12, labels=["vehicle", "face"]).results
    assert found["text"] == "horse + wheels - fur"
    assert same(found, right.model_dump(), 2) and found["explanation"]["nearest_words"]


@pytest.mark.parametrize(
    "option", ["k", "min_score", "labels", "path_prefix", "one_per_label", "explain", "vectors"]
)
def test_an_option_of_none_is_not_given(server, model, option):
    assert model.predict("dog", **{option: None}) == model.predict("dog")
    plain, with_none = (
        results(server.http.post("/v1/predict", json={"texts": ["dog"]} | more))
        for more in ({}, {option: None})
    )
    assert with_none == plain


@pytest.mark.parametrize("form", ["json", "form", "body", "grpc"])
def test_a_gallery_picture_finds_itself_first(server, rpc, dog, form):
    if form == "grpc":
        found = rpc("Similar", pictures=[{"data": dog}], k=2)["results"]
    else:
        how = {
            "json": {"json": {"pictures": [{"data": encoded(dog)}], "k": 2}},
            "form": {"files": {"file": ("dog.png", dog)}, "data": {"k": "2"}},
            "body": {"content": dog, "params": {"k": 2}},
        }
        found = results(server.http.post("/v1/similar", **how[form]))
    assert len(found[0]["matches"]) == 2 and found[0]["matches"][0]["path"] == "animal/0.png"


def test_one_bad_picture_spares_the_rest_of_its_batch(server, model, dog):
    files = [("file", ("dog.png", dog)), ("file", ("bad.png", dog[:200]))]
    good, bad = results(server.http.post("/v1/label", files=files))
    assert same(good, model.label(dog, k=15).results[0].model_dump(), 5)
    assert (bad["path"], bad["error"]["code"]) == ("bad.png", "unreadable_picture")


def test_the_services_chained_by_hand_give_the_whole_query(server, rpc, model):
    right = model.predict("childhood", k=24).results[0].model_dump()

    [language] = results(server.http.post("/v1/embed/text", json={"texts": ["childhood"]}))
    [visual] = results(server.http.post("/v1/map", json={"vectors": [language["vector"]]}))
    [found] = results(server.http.post("/v1/search", json={"vectors": [visual["vector"]]}))
    assert same(found, right, 5)

    [language] = rpc("EmbedText", texts=["childhood"])["results"]
    [visual] = rpc("Map", vectors=[{"values": language["vector"]}])["results"]
    [found] = rpc("Search", vectors=[{"values": visual["vector"]}])["results"]
    assert same(found, right, 5)


def test_features_label_as_their_picture_does(server, rpc, model, dog):
    [features] = rpc("EmbedImage", pictures=[{"data": dog}])["results"]
    [over_rest] = results(server.http.post("/v1/embed/image", content=dog))
    np.testing.assert_allclose(features["vector"], over_rest["vector"], atol=1e-5)
    right = model.label(dog, k=15).results[0].model_dump()
    assert same(
        rpc("LabelFeatures", features=[{"values": features["vector"]}])["results"][0], right, 5
    )
    assert same(rpc("Label", pictures=[{"data": dog}])["results"][0], right, 5)


def test_scores_of_word_pairs_and_of_pictures(server, rpc, model, dog):
    right = [
        model.compare([("dog", "cat")]).results[0].score,
        model.fit([("dog", dog)]).results[0].score,
    ]
    words = {"word": "dog", "word2": "cat"}
    over_rest = {"pairs": [words, {"word": "dog", "picture": {"data": encoded(dog)}}]}
    over_grpc = rpc("Score", pairs=[words, {"word": "dog", "picture": {"data": dog}}])
    for found in (results(server.http.post("/v1/score", json=over_rest)), over_grpc["results"]):
        assert [each["score"] for each in found] == pytest.approx(right, abs=0.002)


def test_the_best_picture_is_its_matchs_thumbnail(server, rpc, model):
    best = model.predict("banana").results[0].matches[0].id
    picture = server.http.get("/v1/picture", params={"text": "banana"})
    assert picture.headers["content-type"] == "image/jpeg"
    assert picture.content == server.http.get(f"/v1/images/{best}").content == model.thumbnail(best)
    for reply in (rpc("GetPicture", text="banana"), rpc("GetImage", id=best)):
        assert reply["jpeg"] == encoded(picture.content)


def test_a_stream_answers_in_order_and_outlives_a_bad_request(rpc):
    texts = [f"kite {n}" for n in range(150)]
    requests = [
        wordsight_pb2.StreamPredictRequest(texts=[text], k=n % 50) for n, text in enumerate(texts)
    ]
    stub = wordsight_pb2_grpc.WordsightServiceStub(rpc.channel)
    replies = list(stub.StreamPredict(iter(requests), timeout=120))
    assert [each.error.code or each.results[0].text for each in replies] == [
        text if n % 50 else "invalid_input" for n, text in enumerate(texts)
    ]


def test_info_and_health(server, rpc, model):
    info = server.http.get("/v1/info").json()
    assert model.info().model_dump(mode="json").items() <= info.items()
    assert rpc("GetInfo")["version"] == info["version"]
    assert [server.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    health, request = health_pb2_grpc.HealthStub(rpc.channel), health_pb2.HealthCheckRequest()
    watch = health.Watch(request, timeout=60)
    assert (
        health.Check(request).status == next(watch).status == health_pb2.HealthCheckResponse.SERVING
    )
    watch.cancel()


def test_the_docs_load_nothing_from_another_host(server):
    page = server.http.get("/docs").text
    assert "/openapi.json" in page and "://" not in page


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/v1/predict?text=", None, 400, "invalid_input"),
        ("GET", "/v1/predict", None, 400, "invalid_input"),
        ("GET", "/v1/predict?text=%ff", None, 400, "invalid_input"),
        ("GET", "/v1/predict?text=a&k=many", None, 400, "invalid_input"),
        ("GET", "/v1/picture?text=a&labels=none", None, 404, "not_found"),
        ("GET", "/v1/images/" + "0" * 24, None, 404, "not_found"),
        ("GET", "/v1/nothing", None, 404, "not_found"),
        ("PUT", "/v1/predict", None, 405, "invalid_input"),
        ("POST", "/v1/predict", b"{", 400, "invalid_input"),
        ("POST", "/v1/predict", b'{"texts": ["\\ud800"]}', 400, "invalid_input"),
        ("POST", "/v1/map", b'{"vectors": null}', 400, "invalid_input"),
        ("POST", "/v1/label", b"", 400, "invalid_input"),
        ("POST", "/v1/label", b"no picture", 400, "unreadable_picture"),
    ],
)
def test_bad_input_gets_its_status_and_one_message(server, method, path, body, status, code):
    response = server.http.request(method, path, content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
    assert "\n" not in response.json()["error"]["message"]


def test_bad_input_gets_its_grpc_code(rpc):
    assert rpc.refusal("Predict") == ("INVALID_ARGUMENT", "invalid_input")
    assert rpc.refusal("Predict", b"\xff\xff") == ("INVALID_ARGUMENT", "invalid_input")
    assert rpc.refusal("GetImage", id="0" * 24) == ("NOT_FOUND", "not_found")
