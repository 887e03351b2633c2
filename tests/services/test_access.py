"""A second server, with keys and TLS, that shares the first one's Redis."""

import os
import secrets
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from hypothesis import given
from hypothesis import strategies as st
from wordsight_services.gateway.access import Access
from wordsight_services.stubs import wordsight_pb2, wordsight_pb2_grpc

from harness.servers import running_server, trusting, wait_for
from tests.needs import program
from tests.servers import cheaply
from wordsight.errors import Forbidden
from wordsight.settings import ServerSettings

KEY, OTHER_KEY = secrets.token_hex(16), secrets.token_hex(16)
ACCESS = Access(ServerSettings(api_keys=KEY))


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout key -out cert"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *command.split(), *names], cwd=folder, check=True)
    return folder / "cert"


@pytest.fixture(scope="module")
def guarded(bundle, redis_server, certificate):
    with running_server(
        bundle,
        *("--redis", redis_server.url),
        api_keys=f"{KEY},{OTHER_KEY}",
        tls_cert=certificate,
        tls_key=certificate.with_name("key"),
        max_queue=64,
    ) as server:
        yield server


@pytest.fixture
def stranger(guarded, certificate):
    with httpx.Client(
        base_url=guarded.url, verify=trusting(certificate), trust_env=False
    ) as client:
        yield client


@pytest.fixture
def secure(guarded, certificate, rpc_over):
    credentials = grpc.ssl_channel_credentials(certificate.read_bytes())
    with grpc.secure_channel(guarded.grpc_address, credentials) as channel:
        yield rpc_over(channel)


def test_a_second_server_answers_from_redis_what_the_first_computed(server, guarded, redis_server):
    query, stored = f"/v1/predict?text=walrus+{secrets.token_hex(4)}", redis_server.client.dbsize()
    first = server.http.get(query).json()
    wait_for(lambda: redis_server.client.dbsize() > stored)
    computed = guarded.metric("wordsight_batch_size_sum")
    second = guarded.http.get(query).json()
    for match in second["results"][0]["matches"]:
        del match["url"]
    assert second == first
    assert guarded.metric("wordsight_batch_size_sum") == computed
    assert redis_server.client.ttl(redis_server.client.randomkey()) > 0


def test_rest_needs_a_key_and_probes_do_not(stranger):
    for path in ("/v1/predict?text=dog", "/v1/info", "/v1/images/" + "0" * 24, "/metrics"):
        assert stranger.get(path).status_code == 401
        assert (
            stranger.get(path, headers={"Authorization": f"Bearer {KEY[:-1]}"}).status_code == 401
        )
    assert stranger.get("/v1/info", headers={"X-API-Key": OTHER_KEY}).status_code == 200
    assert [stranger.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_grpc_needs_a_key_and_health_does_not(secure):
    assert secure.refusal("Predict", texts=["dog"]) == ("UNAUTHENTICATED", "unauthenticated")
    stream = wordsight_pb2_grpc.WordsightServiceStub(secure.channel).StreamPredict
    assert stream(iter([wordsight_pb2.StreamPredictRequest()])).code().name == "UNAUTHENTICATED"
    answer = secure("Predict", [("authorization", f"Bearer {KEY}")], texts=["dog"])
    assert answer["results"][0]["matches"][0]["url"]
    health = health_pb2_grpc.HealthStub(secure.channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health.SERVING


def test_without_a_key_no_message_is_read(guarded, secure):
    huge = "x" * 2**26
    check = health_pb2_grpc.HealthStub(secure.channel).Check
    reflect = reflection_pb2_grpc.ServerReflectionStub(secure.channel).ServerReflectionInfo
    with cheaply(guarded, 50):
        assert check(health_pb2.HealthCheckRequest(service=huge), timeout=60).status
        refused = reflect(iter([reflection_pb2.ServerReflectionRequest(list_services=huge)]))
        assert refused.code().name == "UNAUTHENTICATED"
    listing = iter([reflection_pb2.ServerReflectionRequest(list_services="")])
    assert next(reflect(listing, metadata=[("x-api-key", KEY)])).list_services_response.service


def test_a_signed_address_opens_its_own_picture_only(guarded, stranger):
    first, second = guarded.http.get("/v1/predict?text=dog&k=2").json()["results"][0]["matches"]
    assert stranger.get(first["url"]).headers["content-type"] == "image/jpeg"
    assert stranger.get(first["url"].replace(first["id"], second["id"])).status_code == 403
    assert stranger.get(first["url"].replace("expires=", "expires=9")).status_code == 403
    assert stranger.get("/v1/info?" + first["url"].partition("?")[2]).status_code == 401


def test_a_signed_address_expires(monkeypatch):
    signed = ACCESS.with_urls(b'[{"id":"ab"}]').decode().split('"')[-2]
    expires, signature = httpx.URL(signed).params.values()
    ACCESS.check_signature("ab", expires, signature)
    monkeypatch.setattr(time, "time", lambda: int(expires) + 1)
    with pytest.raises(Forbidden, match="expired"):
        ACCESS.check_signature("ab", expires, signature)


@given(before=st.text(), after=st.text())
def test_a_users_text_cannot_get_an_id_signed(before, after):
    import orjson

    item = orjson.dumps({"text": before + '[{"id":"ab"' + after, "extra": {"id": "ab"}})
    assert ACCESS.with_urls(item) == item


def test_neither_port_speaks_plain_text(guarded, rpc_over):
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://127.0.0.1:{guarded.port}/healthz", trust_env=False)
    with grpc.insecure_channel(guarded.grpc_address) as channel:
        assert rpc_over(channel).refusal("GetInfo")[0] == "UNAVAILABLE"


def test_a_full_picture_queue_refuses_at_once_spares_words_and_forgets_who_left(
    guarded, secure, dog
):
    def depth():
        return guarded.metric("wordsight_queue_depth", operation="label")

    def label(seconds):
        try:
            return guarded.http.post(
                "/v1/label", content=dog + secrets.token_bytes(8), timeout=seconds
            )
        except httpx.ReadTimeout:
            return None

    [encoder] = guarded.replicas("image_features")
    with ThreadPoolExecutor(24) as pool:
        encoder.suspend()
        try:
            replies = list(pool.map(label, [3] * 24))
            waiting = depth()
            grpc_refusal = secure.refusal(
                "Label", metadata=[("x-api-key", KEY)], pictures=[{"data": dog + b"1"}]
            )
            word = guarded.http.get("/v1/predict?text=undisturbed")
            left = replies.count(None)
            wait_for(lambda: guarded.metric("wordsight_requests_total", code="abandoned") == left)
        finally:
            encoder.resume()
    assert {(r.status_code, r.headers["retry-after"]) for r in replies if r} == {(429, "1")}
    assert grpc_refusal == ("RESOURCE_EXHAUSTED", "overloaded") and word.status_code == 200
    wait_for(lambda: depth() == 0)
    assert guarded.metric("wordsight_batch_size_sum", operation="label") == left - waiting
    assert label(60).status_code == 200


def test_readiness_follows_the_word_services(guarded):
    [mapping] = guarded.replicas("mapping")
    mapping.suspend()
    try:
        wait_for(lambda: guarded.http.get("/readyz").status_code == 503)
        assert guarded.http.get("/healthz").status_code == 200
    finally:
        mapping.resume()
    wait_for(lambda: guarded.http.get("/readyz").status_code == 200)


def test_sigterm_finishes_what_has_begun_and_leaves_nothing_behind(guarded):
    """Last, as it stops the module's server."""
    processes, [text] = guarded.processes(), guarded.replicas("text_embedding")
    batches = guarded.metric("wordsight_batch_size_count")
    with ThreadPoolExecutor() as pool:
        texts = [f"{n} farewell" for n in range(1000)]
        reply = pool.submit(guarded.http.post, "/v1/predict", json={"texts": texts})
        wait_for(lambda: guarded.metric("wordsight_batch_size_count") > batches)
        text.suspend()
        os.killpg(guarded.process.pid, signal.SIGTERM)
        wait_for(lambda: "Draining" in guarded.stderr)
        text.resume()
        assert [len(each["matches"]) for each in reply.result().json()["results"]] == [5] * 1000
    assert guarded.process.wait(60) == 0
    _, alive = psutil.wait_procs(processes, timeout=5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert KEY not in guarded.stdout + guarded.stderr and "Traceback" not in guarded.stderr
