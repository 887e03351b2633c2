"""Jobs and the shipped Serve config, on one cluster of three nodes."""

import csv
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, cycle
from pathlib import Path

import pyarrow.parquet
import pytest
import yaml

import wordsight
from harness.answers import Close
from harness.servers import free_ports, wait_for
from tests import commands
from tests.deploy.nodes import PATIENCE, kill_node, running_nodes
from wordsight.build.update import update
from wordsight.bundle import Bundle
from wordsight.cluster import chunks
from wordsight.jobs.plan import ScoringPlan
from wordsight.jobs.scoring import score_table

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3 * PATIENCE)]

BIN = Path(sys.executable).parent
DEPLOY = Path(__file__).parents[2] / "deploy"
WORDS = ["dog", "jealousy", "lorry", "harvest", "sleep", "banana split"]


def scores(model, word):
    return {match.id: match.score for match in model.predict(word, k=24).results[0].matches}


@pytest.fixture(scope="module")
def right(model):
    return {word: Close(scores(model, word)) for word in WORDS}


@pytest.fixture(scope="module")
def nodes():
    with running_nodes() as running:
        yield running


@pytest.fixture
def parts_around_a_death(nodes, monkeypatch):
    """When a job saves its first part, kill its busiest node. Lists the parts saved."""
    save, saved = chunks._save, []

    def save_then_kill(table, part):
        save(table, part)
        saved.append(part)
        if len(saved) == 1:
            victim = max(nodes.workers, key=lambda worker: worker.seconds_in("MapWorker"))
            assert victim.seconds_in("MapWorker")
            victim.kill()
            victim.start()

    def arm():
        monkeypatch.setattr(chunks, "_save", save_then_kill)
        return saved

    return arm


def test_a_build_that_loses_a_worker_matches_a_local_one(
    nodes, parts_around_a_death, pictures, right, settings, tmp_path, monkeypatch
):
    monkeypatch.setattr("wordsight.build.encoding.CHUNK", 1)
    saved = parts_around_a_death()
    store = Bundle(tmp_path / "bundle", settings)
    update(
        store,
        str(pictures),
        settings,
        recipe="blend",
        labels="folders",
        ray_address=nodes.cluster.address,
    )
    assert len(set(saved)) == 24
    built = wordsight.load(store.root)
    assert {word: scores(built, word) for word in WORDS} == right


def test_scoring_that_loses_a_worker_matches_local_scoring(
    nodes, parts_around_a_death, bundle, tmp_path, monkeypatch
):
    def scored(name, **options):
        score_table(tmp_path / "words.csv", tmp_path / name, bundle=bundle, k=24, **options)
        with (tmp_path / name).open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    texts = [f"{number} {word}" for number in range(40) for word in WORDS]
    (tmp_path / "words.csv").write_text("\n".join(["word", *texts]))
    monkeypatch.setattr(ScoringPlan, "chunk_rows", 8)
    here = scored("here.csv")
    saved = parts_around_a_death()
    there = scored("there.csv", ray_address=nodes.cluster.address)
    assert len(set(saved)) == 30
    assert [row["word"] for row in there] == [text for text in texts for _ in range(24)]
    here, there = ({(r["word"], r["id"]): float(r["score"]) for r in t} for t in (here, there))
    assert there == Close(here)


@contextmanager
def clients(threads, ask):
    """Call `ask(word)` from several threads until the block ends. Yields (word, answer) pairs."""
    stop, answers = threading.Event(), []

    def client():
        for word in cycle(WORDS):
            answers.append((word, ask(word)))
            if stop.wait(0.05):
                return

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(client) for _ in range(threads)]
        try:
            yield answers
        finally:
            stop.set()
        for each in running:
            each.result()


def two_of_each(replicas):
    return len(replicas) == 6 and all(len(each) == 2 for each in replicas.values())


class TestServing:
    @pytest.fixture(scope="class")
    @classmethod
    def arguments(cls, nodes, bundle, tmp_path_factory):
        """Deploy the shipped config, changed to fit one machine and a test's patience."""
        config = yaml.safe_load((DEPLOY / "cpu" / "serve.yaml").read_text())
        config["http_options"] = {"host": "127.0.0.1", "port": free_ports(1)[0]}
        arguments = config["applications"][0]["args"]
        # With no cache, every answer comes from the services.
        arguments |= {"bundle": str(bundle), "host": "127.0.0.1", "cache_bytes": 0}
        arguments["drain_delay"] = 1
        arguments["deployments"]["text_embedding"] |= {
            "max_replicas": 3,
            "autoscaling": {
                "metrics_interval_s": 0.5,
                "look_back_period_s": 2,
                "upscale_delay_s": 2,
                "downscale_delay_s": 3,
            },
        }
        path = tmp_path_factory.mktemp("config") / "serve.yaml"
        path.write_text(yaml.safe_dump(config))
        # Room for one replica of each service, and to spare. A job would start an actor a core.
        for worker in nodes.workers:
            worker.resize(10)
        subprocess.run([BIN / "serve", "deploy", path, "--address", nodes.dashboard], check=True)
        nodes.wait_until(two_of_each, "the first deployment")
        return arguments

    @pytest.fixture
    def workers(self, nodes, arguments):
        return nodes.workers

    def test_replicas_on_two_nodes_answer_over_rest_and_grpc(self, nodes, workers, right, pictures):
        for name, places in nodes.replicas().items():
            assert set(places.values()) == {worker.node.node_id for worker in workers}, name
        for worker in workers:
            assert worker.rest("dog") == right["dog"]
            assert worker.grpc("jealousy") == right["jealousy"]
            photo = (pictures / "fruit" / "1.png").read_bytes()
            [similar] = worker.http.post("/v1/similar", content=photo).json()["results"]
            assert similar["matches"][0]["path"] == "fruit/1.png"
            assert set(worker.http.get("/v1/info").json()["transports"].values()) == {"grpc"}
            assert worker.http.get("/v1/info", headers={"Authorization": ""}).status_code == 401

    def test_load_scales_a_service_up_and_back(self, nodes, workers):
        numbers, gateways = count(), cycle(workers)

        def embed(word):
            texts = [f"{next(numbers)} " + f"{word} " * 50 for _ in range(32)]
            next(gateways).http.post("/v1/embed/text", json={"texts": texts})

        spare = nodes.cluster.add_node(num_cpus=2)
        with clients(12, embed):
            nodes.wait_until(lambda now: len(now["text_embedding"]) == 3, "a third replica")
        nodes.wait_until(two_of_each, "the third replica to go")
        assert spare.node_id not in nodes.replicas()["text_embedding"].values()
        kill_node(nodes.cluster, spare)

    def test_a_dead_node_gives_no_wrong_answer_and_is_made_good(self, nodes, workers, right):
        victim, survivor = workers
        gateways, dead = cycle(workers), victim.node.node_id
        with clients(4, lambda word: next(gateways).rest(word)) as answers:
            wait_for(lambda: len(answers) > 20, PATIENCE, "the load to start")
            victim.kill()
            alone = wait_for(lambda: survivor.rest("dog"), PATIENCE, "the other node to answer")
            seen = len(answers)
            wait_for(lambda: len(answers) > seen + 40, PATIENCE, "answers from one node")
        assert alone == right["dog"]
        assert all(answer == right[word] for word, answer in answers if answer is not None)
        assert any(answer for _, answer in answers[seen:])
        victim.start()
        nodes.wait_until(
            lambda now: (
                two_of_each(now) and all(dead not in each.values() for each in now.values())
            ),
            "the lost replicas",
        )
        assert [worker.rest("lorry") for worker in workers] == [right["lorry"]] * 2

    def test_a_redeploy_keeps_one_gateway_answering(self, nodes, workers, arguments, right):
        def balanced(word):
            # The first may have come back while the second was being asked.
            return workers[0].rest(word) or workers[1].rest(word) or workers[0].rest(word)

        before = {replica for each in nodes.replicas().values() for replica in each}
        variables = {
            f"WORDSIGHT_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
            for name, value in (arguments | {"max_k": 500}).items()
        }
        with clients(1, balanced) as answers:
            commands.wordsight("serve", "--ray", nodes.cluster.address, env=os.environ | variables)
            nodes.wait_until(two_of_each, "the second deployment")
        assert all(before.isdisjoint(each) for each in nodes.replicas().values())
        assert [w.http.get("/v1/info").json()["limits"]["max_k"] for w in workers] == [500, 500]
        assert answers
        assert answers == [(word, right[word]) for word, _ in answers]

    def test_the_shipped_job_runs_beside_the_servers(self, nodes, workers, bundle, right, tmp_path):
        """Submitted as KubeRay does it."""
        job = yaml.safe_load((DEPLOY / "jobs" / "score" / "kustomization.yaml").read_text())
        command = yaml.safe_load(job["patches"][0]["patch"])[0]["value"]
        program, *words = command.replace("/data", str(tmp_path)).split()
        (tmp_path / "table.csv").write_text("word\ndog\n")
        submit = ["job", "submit", "--address", nodes.dashboard, "--", BIN / program, *words]
        subprocess.run([BIN / "ray", *submit, "--bundle", bundle, "-k", "24"], check=True)
        rows = pyarrow.parquet.read_table(tmp_path / "scored.parquet").to_pylist()
        assert {row["id"]: row["score"] for row in rows} == right["dog"]

    def test_the_gateways_outlive_the_head(self, nodes, workers, right):
        """Last, as nothing brings the head back."""
        kill_node(nodes.cluster, nodes.cluster.head_node)
        for word in WORDS:
            assert [worker.rest(word) for worker in workers] == [right[word]] * 2
