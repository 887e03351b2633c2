"""A head and two workers that stand in for pods. Each worker can hold a gateway."""

import os
import time
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import grpc
import httpx
import psutil
from wordsight_services.stubs import wordsight_pb2, wordsight_pb2_grpc

from harness.servers import free_ports, wait_for
from tests.clusters import local_cluster
from wordsight.cluster.runtime import environment

KEY = "the-clusters-key"
PATIENCE = 600
DASHBOARD_WAIT = "RAY_DASHBOARD_STARTUP_TIMEOUT_S"
SLOW_MACHINE = {
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": str(PATIENCE),
    "RAY_worker_register_timeout_seconds": str(PATIENCE),
    "RAY_memory_monitor_refresh_ms": "0",
}


class Worker:
    """A node, and a client of the gateway on it. A replacement keeps the ports, like a Service."""

    def __init__(self, cluster, stack):
        self._cluster = cluster
        self._port, self._grpc_port = free_ports(2)
        self.http = stack.enter_context(
            httpx.Client(
                base_url=f"http://127.0.0.1:{self._port}",
                headers={"Authorization": f"Bearer {KEY}"},
                timeout=60,
                trust_env=False,
            )
        )
        self._cpus = 1
        self.start()

    def start(self):
        own = {"PORT": self._port, "GRPC_PORT": self._grpc_port, "API_KEYS": KEY, "THREADS": 1}
        with environment({f"WORDSIGHT_{name}": str(value) for name, value in own.items()}):
            self.node = self._cluster.add_node(num_cpus=self._cpus, resources={"gateway": 1})

    def kill(self):
        kill_node(self._cluster, self.node)

    def resize(self, cpus):
        if cpus != self._cpus:
            self._cpus = cpus
            self.kill()
            self.start()

    def seconds_in(self, title):
        """The CPU time of this node's processes that have these words in their title."""
        seconds = 0
        for process in _processes(self.node):
            with suppress(psutil.Error):
                if title in " ".join(process.cmdline()):
                    seconds += process.cpu_times().user
        return seconds

    def rest(self, word):
        """Each picture's score, or None for a refusal that a client should retry."""
        try:
            response = self.http.get("/v1/predict", params={"text": word, "k": 24})
        except httpx.TransportError:
            return None
        if response.status_code in (429, 503, 504):
            return None
        [result] = response.raise_for_status().json()["results"]
        return {match["id"]: match["score"] for match in result["matches"]}

    def grpc(self, word):
        with grpc.insecure_channel(f"127.0.0.1:{self._grpc_port}") as channel:
            reply = wordsight_pb2_grpc.WordsightServiceStub(channel).Predict(
                wordsight_pb2.PredictRequest(texts=[word], k=24),
                metadata=[("authorization", f"Bearer {KEY}")],
                timeout=60,
            )
        return {match.id: match.score for match in reply.results[0].matches}


class Nodes:
    def __init__(self, cluster, dashboard, stack):
        self.cluster = cluster
        self.dashboard = dashboard
        self.workers = [Worker(cluster, stack), Worker(cluster, stack)]

    def application(self):
        response = httpx.get(
            f"{self.dashboard}/api/serve/applications/",
            headers={"Authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"},
            timeout=PATIENCE,
            trust_env=False,
        )
        return response.raise_for_status().json()["applications"]["wordsight"]

    def replicas(self):
        """For each deployment, the node of each running replica."""
        return {
            name: {
                r["replica_id"]: r["node_id"] for r in each["replicas"] if r["state"] == "RUNNING"
            }
            for name, each in self.application()["deployments"].items()
        }

    def wait_until(self, condition, what):
        def holds():
            time.sleep(0.5)  # each status query costs the head CPU time
            application = self.application()
            assert application["status"] != "DEPLOY_FAILED", application
            return application["status"] == "RUNNING" and condition(self.replicas())

        wait_for(holds, PATIENCE, what)


@contextmanager
def running_nodes():
    [port] = free_ports(1)
    head = {"num_cpus": 0, "include_dashboard": True, "dashboard_port": port}
    # Jobs go through the head's agent, whose usual port another Ray on this machine may hold.
    head["dashboard_agent_listen_port"] = free_ports(1)[0]
    # A dead node refuses each check at once, so it is noticed in seconds. A slow one has time.
    head["_system_config"] = {"health_check_period_ms": 500, "health_check_timeout_ms": 30_000}
    with ExitStack() as stack:
        stack.enter_context(environment(SLOW_MACHINE))
        stack.enter_context(patch(f"ray._private.ray_constants.{DASHBOARD_WAIT}", PATIENCE))
        cluster = stack.enter_context(local_cluster(**head))
        try:
            yield Nodes(cluster, f"http://127.0.0.1:{port}", stack)
        finally:
            for node in cluster.list_all_nodes()[::-1]:
                kill_node(cluster, node)


def kill_node(cluster, node):
    """Kill all of a node's processes with no shutdown, as a power cut would."""
    for process in _processes(node):
        with suppress(psutil.Error):
            process.kill()
    cluster.remove_node(node, allow_graceful=False)


def _processes(node):
    found = []
    for [daemon, *_] in node.all_processes.values():
        with suppress(psutil.Error):
            root = psutil.Process(daemon.process.pid)
            found += [root, *root.children(recursive=True)]
    return found
