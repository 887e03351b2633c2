"""Each limit, just under and far over. A refusal must cost the gateway little time and memory."""

import base64
import io
import json
import queue
import socket
import struct
import zlib
from contextlib import ExitStack

import grpc
import pytest
from PIL import Image

from harness.servers import wait_for
from tests.servers import cheaply
from wordsight.settings import ServerSettings

MB = 2**20
LIMITS = ServerSettings()
OVER = ("INVALID_ARGUMENT", "limit_exceeded")


def code(response):
    return response.status_code, response.json()["error"]["code"]


def test_text_length(server, rpc):
    texts = ["é " * 500, "a" * 1001, "a" * 500_000]
    with cheaply(server, 50):
        over_rest = server.http.post("/v1/predict", json={"texts": texts}).json()
        for answer in (over_rest, rpc("Predict", texts=texts)):
            under, *over = answer["results"]
            assert len(under["matches"]) == 5
            assert [each["error"]["code"] for each in over] == ["limit_exceeded"] * 2
        assert server.http.get("/v1/predict", params={"text": texts[1]}).status_code == 413


def test_the_most_texts_k_and_matches_are_answered(server, rpc):
    for count, k in ((1000, 100), (100, 1000)):
        request = {"texts": [f"pear {n}" for n in range(count)], "k": k}
        for answer in (
            server.http.post("/v1/predict", json=request).json(),
            rpc("Predict", **request),
        ):
            assert [each["text"] for each in answer["results"]] == request["texts"]
            assert {len(each["matches"]) for each in answer["results"]} == {24}


@pytest.mark.parametrize(
    ("count", "k"),
    [(1001, 1), (900_000, 1), (3_000_000, 1), (1, 1001), (1, 2**31 - 1), (101, 1000)],
)
def test_more_texts_k_or_matches_are_refused(server, rpc, count, k):
    request = {"texts": ["a"] * count, "k": k}
    with cheaply(server, 150):
        assert code(server.http.post("/v1/predict", json=request)) == (413, "limit_exceeded")
        assert rpc.refusal("Predict", **request) == OVER


def test_a_mass_of_tiny_values_is_refused_unparsed(server, rpc):
    with cheaply(server, 300):
        empty_pictures = b'{"pictures":[' + b"{}," * 10_000_000 + b"{}]}"
        assert code(server.http.post("/v1/label", content=empty_pictures)) == (
            413,
            "limit_exceeded",
        )
        assert rpc.refusal("Label", b"\x0a\x00" * 15_000_000) == OVER
        bad_numbers = b'{"vectors":[[' + b'"",' * 900_000 + b"0]]}"
        assert code(server.http.post("/v1/map", content=bad_numbers)) == (400, "invalid_input")


def test_the_largest_picture_crosses_every_hop(server, rpc, dog):
    def padded(filler):
        return dog.ljust(LIMITS.max_picture_bytes, filler)

    as_json = {"pictures": [{"data": base64.b64encode(padded(b"b")).decode()}]}
    with cheaply(server, 800, cpu_seconds=10):
        answers = [
            server.http.post("/v1/similar", content=padded(b"a")).json(),
            server.http.post("/v1/similar", json=as_json).json(),
            rpc("Similar", pictures=[{"data": padded(b"c")}]),
        ]
    assert [each["results"][0]["matches"][0]["path"] for each in answers] == ["animal/0.png"] * 3


def test_a_larger_picture_is_refused(server, rpc):
    picture = bytes(LIMITS.max_picture_bytes + 1)
    assert code(server.http.post("/v1/label", content=picture)) == (413, "limit_exceeded")
    [failed] = rpc("Label", pictures=[{"data": picture}])["results"]
    assert failed["error"]["code"] == "limit_exceeded"
    with cheaply(server, 200):
        unannounced = (bytes(MB) for _ in range(300))
        assert code(server.http.post("/v1/label", content=unannounced)) == (413, "limit_exceeded")


def test_picture_pixels(server):
    file = io.BytesIO()
    Image.new("1", (12_000, 10_000)).save(file, "PNG")
    with cheaply(server, 1200, "image_features", cpu_seconds=15):
        assert server.http.post("/v1/label", content=file.getvalue()).status_code == 200

    header = b"IHDR" + struct.pack(">II", 100_000, 100_000) + file.getvalue()[24:29]
    bomb = (
        file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]
    )
    with cheaply(server, 50, "image_features"):
        assert code(server.http.post("/v1/label", content=bomb)) == (413, "limit_exceeded")


def test_clients_that_never_read_hold_a_bounded_amount_of_memory(server):
    body = json.dumps({"texts": ["pear"] * 1000, "vectors": True, "k": 24}).encode()
    request = b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b"
    assert len(server.http.post("/v1/predict", content=body).content) > 8 * MB
    with cheaply(server, 250, cpu_seconds=10), ExitStack() as stack:
        for _ in range(60):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60))
            client.sendall(request % (len(body), body) * 3)
            client.recv(1, socket.MSG_PEEK)
        assert code(server.http.post("/v1/predict", content=body)) == (429, "overloaded")
        assert server.http.get("/v1/predict?text=quince").status_code == 200
    wait_for(lambda: server.http.post("/v1/predict", content=body).status_code == 200)


def test_a_burst_of_grpc_calls_is_answered_whole(rpc):
    call = rpc.channel.unary_unary("/wordsight.v1.WordsightService/GetInfo")
    calls = [call.future(b"", timeout=120) for _ in range(4000)]
    assert {each.code() for each in calls} == {grpc.StatusCode.OK}


def test_stalled_grpc_uploads_do_not_shut_out_others(rpc, dog):
    never = queue.Queue()
    call = rpc.channel.stream_unary("/wordsight.v1.WordsightService/Similar")
    stalled = [call.future(iter(never.get, None)) for _ in range(16)]
    try:
        assert rpc("Similar", pictures=[{"data": dog}])["results"][0]["matches"]
        assert not any(each.done() for each in stalled)
    finally:
        for each in stalled:
            each.cancel()
            never.put(None)
