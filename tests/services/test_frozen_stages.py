"""What the shared server does while one of its stages is frozen."""

import secrets

import httpx
import pytest
from wordsight_services.stubs import wordsight_pb2, wordsight_pb2_grpc

from harness.servers import wait_for


def test_a_full_picture_queue_refuses_at_once_spares_words_and_forgets_who_left(server, rpc, dog):
    def depth():
        return server.metric("wordsight_queue_depth", operation="label")

    def counts():
        abandoned = server.metric("wordsight_requests_total", code="abandoned")
        return abandoned, server.metric("wordsight_batch_size_sum", operation="label")

    def label():
        return server.http.post("/v1/label", content=dog + secrets.token_bytes(8))

    def send_and_stay():
        pictures = [{"data": dog + secrets.token_bytes(8)} for _ in range(8)]
        return stub.Label.future(wordsight_pb2.LabelRequest(pictures=pictures))

    stub = wordsight_pb2_grpc.WordsightServiceStub(rpc.channel)
    abandoned, computed = counts()
    [encoder] = server.replicas("image_features")
    encoder.suspend()
    try:
        body = dog + secrets.token_bytes(8)
        with pytest.raises(httpx.ReadTimeout):
            server.http.post("/v1/label", content=body, timeout=0.5)
        calls = [send_and_stay() for _ in range(24)]
        wait_for(lambda: any(call.done() for call in calls))
        refusal, waiting = label(), depth()
        grpc_refusal = rpc.refusal("Label", pictures=[{"data": dog + b"1"}])
        word = server.http.get("/v1/predict?text=undisturbed")
        left = sum(call.cancel() for call in calls)
        wait_for(lambda: counts()[0] == abandoned + left + 1)
    finally:
        encoder.resume()
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "1")
    assert grpc_refusal == ("RESOURCE_EXHAUSTED", "overloaded") and word.status_code == 200
    wait_for(lambda: depth() == 0)
    assert waiting and counts()[1] - computed == 8 * left + 1 - waiting
    assert label().status_code == 200


def test_readiness_follows_the_word_services(server):
    [mapping] = server.replicas("mapping")
    mapping.suspend()
    try:
        wait_for(lambda: server.http.get("/readyz").status_code == 503)
        assert server.http.get("/healthz").status_code == 200
    finally:
        mapping.resume()
    wait_for(lambda: server.http.get("/readyz").status_code == 200)
