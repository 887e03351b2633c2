"""The running application: its processes and ports, and what it reports."""

import json
import re
from pathlib import Path

import grpc
import psutil
import pytest
import yaml

from harness.servers import wait_for
from wordsight.settings import is_loopback

DEPLOYMENTS = ("text_embedding", "image_features", "mapping", "retrieval", "labelling", "gateway")
MONITORING = Path(__file__).parents[2] / "deploy" / "monitoring"


def listening(process):
    return [each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN]


def test_six_deployments_run_in_six_processes_and_every_hop_is_grpc(server):
    assert len({replica.pid for name in DEPLOYMENTS for replica in server.replicas(name)}) == 6
    transports = server.http.get("/v1/info").json()["transports"]
    assert list(transports.values()) == ["grpc"] * 5


def test_on_a_cpu_only_the_image_encoder_loads_torch(server):
    if "cuda" in server.http.get("/v1/info").json()["devices"].values():
        pytest.skip("A GPU is in use.")
    with_torch = [
        name
        for name in DEPLOYMENTS
        if any("libtorch" in each.path for each in server.replicas(name)[0].memory_maps())
    ]
    assert set(with_torch) <= {"image_features"}


def test_the_examples_and_the_address_are_printed(server):
    assert re.search(r"banana +fruit", server.stdout) and server.url in server.stdout


def test_rays_ports_refuse_a_call_without_the_token(server):
    """Ray answers UNIMPLEMENTED for a method that a port lacks, so each is tried with all."""
    methods = [
        "/ray.serve.ASGIService/HandleRequest",
        "/ray.rpc.CoreWorkerService/NumPendingTasks",
        "/ray.rpc.NodeManagerService/GetSystemConfig",
        "/ray.rpc.InternalKVGcsService/InternalKVKeys",
    ]
    refused = set()
    for process in server.processes():
        for address in listening(process):
            if address.port in (server.port, server.grpc_port):
                continue
            with grpc.insecure_channel(f"127.0.0.1:{address.port}") as channel:
                codes = [channel.unary_unary(m).future(b"", timeout=10).code() for m in methods]
            assert grpc.StatusCode.OK not in codes
            denied = {m for m, c in zip(methods, codes, strict=True) if c.name == "UNAUTHENTICATED"}
            assert denied or is_loopback(address.ip.removeprefix("::ffff:")), (process, address)
            refused |= denied
    assert refused == set(methods)


def test_the_listeners_bind_loopback(server):
    [gateway] = server.replicas("gateway")
    ours = [each.ip for each in listening(gateway) if each.port in (server.port, server.grpc_port)]
    assert [ip.removeprefix("::ffff:") for ip in ours] == ["127.0.0.1"] * 2


def test_a_foreign_host_header_is_refused(server):
    hosts = ["rebound.example", "127.0.0.1.example", f"localhost:{server.port}", "[::1]:1"]
    statuses = [server.http.get("/v1/info", headers={"Host": host}).status_code for host in hosts]
    assert statuses == [403, 403, 200, 200]


def test_only_listed_origins_may_read_answers(server):
    def allowed(origin):
        response = server.http.get("/v1/predict?text=", headers={"Origin": origin})
        return response.headers.get("access-control-allow-origin")

    assert allowed("https://app.example") == "https://app.example"
    assert allowed("https://other.example") is None


def test_logs_are_json_with_request_ids_and_without_texts(server):
    server.http.get("/v1/predict?text=xylophonist&k=xylophonist")
    response = server.http.get("/v1/predict?text=xylophonist", headers={"X-Request-ID": "mine-1"})
    assert response.headers["x-request-id"] == "mine-1"
    [line] = wait_for(
        lambda: [each for each in server.logs() if each.get("request_id") == "mine-1"]
    )
    assert (line["route"], line["code"]) == ("/v1/predict", "ok")
    assert "xylophonist" not in server.stderr


def test_a_repeated_word_comes_from_the_cache(server):
    def counts():
        hits = server.metric("wordsight_cache_lookups_total", cache="local", result="hit")
        return hits, server.metric("wordsight_batch_size_sum", operation="predict")

    first = server.http.get("/v1/predict?text=marmalade").json()
    hits, computed = counts()
    assert server.http.get("/v1/predict?text=marmalade").json() == first
    assert counts() == (hits + 1, computed)


def test_the_dashboard_and_the_alerts_use_metrics_that_exist(server):
    server.http.get("/v1/predict?text=kettle")
    text = server.http.get("/metrics").text
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    [group] = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"]
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [rule["expr"] for rule in group["rules"]]
    used = set(re.findall(r"wordsight_\w+", " ".join(queries)))
    known = set(re.findall(r"(?m)^(?:# TYPE )?(wordsight_\w+)", text))
    assert used and used <= known
    assert all('gateway="' in line for line in text.splitlines() if not line.startswith("#"))
