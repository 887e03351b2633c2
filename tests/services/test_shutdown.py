"""A whole server of this module's own, with a key and TLS. The last test stops it."""

import os
import secrets
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from harness.servers import running_server, wait_for
from tests.servers import cheaply

pytestmark = pytest.mark.slow

KEY = secrets.token_hex(16)


@pytest.fixture(scope="module")
def guarded(bundle, redis_server, certificate):
    tls = {"tls_cert": certificate, "tls_key": certificate.with_name("key")}
    with running_server(bundle, "--redis", redis_server.url, api_keys=KEY, **tls) as server:
        yield server


@pytest.fixture
def secure(guarded, certificate, rpc_over):
    credentials = grpc.ssl_channel_credentials(certificate.read_bytes())
    with grpc.secure_channel(guarded.grpc_address, credentials) as channel:
        yield rpc_over(channel)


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


def test_sigterm_finishes_what_has_begun_and_leaves_nothing_behind(guarded):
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
