"""The server beside its rivals, in interleaved rounds."""

import base64
import itertools
import os
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

import numpy as np
import orjson
import psutil
from wordsight_services.stubs import wordsight_pb2

from benchmarks.load import Load, h2load, http_request, wrk
from benchmarks.table import Row, compared
from benchmarks.timing import interleaved
from benchmarks.workload import Workload
from harness.servers import free_ports, running_server, wait_for
from wordsight.build.starter import open_bundle
from wordsight.settings import Settings

PLAIN, BATCHING, CLIP, RAY = "plain server", "LitServe", "clip-retrieval", "Serve's defaults"


class Rival:
    """A rival's server. It is paused between its turns, so that it takes no CPU from another's."""

    def __init__(self, stack: ExitStack, command: list[str], load: Workload, pause: bool) -> None:
        (self.port,) = free_ports(1)
        self._pause = pause
        # clip-retrieval starts a thread per connection, and with 64 finishes no request in time.
        self._most_connections = 4 if "clip" in command[-1] else 64
        log = stack.enter_context((load.work / "rivals.log").open("a"))
        command = [*command, str(load.rival_folder), str(self.port)]
        self._process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        stack.callback(self._stop)
        wait_for(self._listening, 300, f"{command[-3]} (see rivals.log)")

    def run(
        self, requests: list[bytes], connections: int, seconds: int, again: bool = True
    ) -> Load:
        os.killpg(self._process.pid, signal.SIGCONT)
        result = wrk(self.port, requests, min(connections, self._most_connections), seconds, again)
        # Let it finish wrk's outstanding requests before the next rival starts.
        while psutil.cpu_percent(0.2) > 35:
            pass
        if self._pause:
            os.killpg(self._process.pid, signal.SIGSTOP)
        return result

    def warm(self, requests: list[bytes]) -> None:
        def answers() -> bool:
            with suppress(RuntimeError):
                return bool(self.run(requests, 2, 1))
            return False

        wait_for(answers, 300, "a rival's first answers")

    def _listening(self) -> bool:
        assert self._process.poll() is None, "A rival stopped; see rivals.log."
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _stop(self) -> None:
        with suppress(ProcessLookupError):
            for sent in (signal.SIGCONT, signal.SIGINT):
                os.killpg(self._process.pid, sent)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(20)
            os.killpg(self._process.pid, signal.SIGKILL)


def clip_python(load: Workload) -> str:
    """clip-retrieval needs old libraries, so it has an environment of its own."""
    folder = load.work / "clip-venv"
    if not (folder / "bin/clip-retrieval").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        wanted = ["clip-retrieval==2.45.0", "setuptools<82", "torch==2.14.1", "torchvision==0.29.1"]
        subprocess.run([folder / "bin/pip", "install", "--quiet", *wanted], check=True)
    return str(folder / "bin/python")


def medians(load: Workload, rivals: dict[str, Callable[[], float]]) -> dict[str, float]:
    rounds = [{name: run() for name, run in rivals.items()} for _ in range(load.rounds)]
    return {name: statistics.median(each[name] for each in rounds) for name in rivals}


def gets(port: int, words: list[str], options: str = "") -> list[bytes]:
    return [http_request(port, f"/v1/predict?text={quote(word)}&k=10{options}") for word in words]


def posts(port: int, path: str, bodies: list[dict[str, object]]) -> list[bytes]:
    return [http_request(port, path, orjson.dumps(body)) for body in bodies]


@contextmanager
def _rivals(load: Workload) -> Iterator[Callable[..., Rival]]:
    def start(module: str, python: str = sys.executable, pause: bool = True) -> Rival:
        return Rival(stack, [python, "-m", f"benchmarks.rivals.{module}"], load, pause)

    with ExitStack() as stack:
        yield start


def rows(load: Workload) -> Iterator[Row]:
    words, seconds, model = load.new_words, load.seconds, load.model
    photos = [path.read_bytes() for path in load.photos[:600]]
    vectors = [result.vector for result in model.predict(words[:512], vectors=True).results]
    # A threshold that every picture passes still makes a new cache key, and so a cold cache.
    floors = (-10.0 - number for number in itertools.count())
    alone = _arithmetic(load, photos, vectors)

    with _rivals(load) as start:
        plain, batching = start("plain_server"), start("batching_server")
        clip = start("clip_server", clip_python(load))
        knn = {"modality": "image", "num_images": 10, "num_result_ids": 10, "deduplicate": False}
        knn["indice_name"] = "gallery"
        texts = {
            PLAIN: (plain, gets(plain.port, words)),
            BATCHING: (
                batching,
                posts(batching.port, "/v1/predict", [{"texts": [w]} for w in words]),
            ),
            CLIP: (clip, posts(clip.port, "/knn-service", [knn | {"text": w} for w in words])),
        }
        for rival, requests in texts.values():
            rival.warm(requests)

        with running_server(load.bundle) as server:

            def new_texts(connections: int, listed: list[str] = words) -> Load:
                requests = gets(server.port, listed, f"&min_score={next(floors)}")
                return wrk(server.port, requests, connections, seconds)

            def beside(connections: int, field: str, *names: str) -> dict[str, float]:
                turns = {"": lambda: getattr(new_texts(connections), field)}
                for name in names:
                    turns[name] = lambda name=name: getattr(
                        texts[name][0].run(texts[name][1], connections, seconds), field
                    )
                return medians(load, turns)

            new_texts(64)
            busy = beside(64, "rate", PLAIN, BATCHING, CLIP)
            yield from compared(
                "Never-asked texts, REST, 64 connections", "req/s", busy, alone["texts"]
            )
            single = beside(1, "median_ms", PLAIN, BATCHING, CLIP)
            yield from compared("The same, one connection, median", "ms", single, alone["text"])

            repeated, empty = gets(server.port, words[:100]), [http_request(plain.port, "/empty")]
            turns = {
                "": lambda: wrk(server.port, repeated, 64, seconds, again=True).rate,
                "empty FastAPI route": lambda: plain.run(empty, 64, seconds).rate,
            }
            yield from compared("Repeated words, REST", "req/s", medians(load, turns))

            spoken = load.words_by_frequency(150_000)
            turns = {
                "": lambda: new_texts(64, spoken).rate,
                PLAIN: lambda: plain.run(gets(plain.port, spoken[:9000]), 64, seconds).rate,
            }
            yield from compared(
                "Words by real frequency, cold cache", "req/s", medians(load, turns)
            )

            def searches() -> float:
                asked = [(floor, v) for floor in itertools.islice(floors, 60) for v in vectors]
                bodies = [{"vectors": [np.float32(v)], "k": 10, "min_score": f} for f, v in asked]
                option = orjson.OPT_SERIALIZE_NUMPY
                requests = [
                    http_request(server.port, "/v1/search", orjson.dumps(body, option=option))
                    for body in bodies
                ]
                return wrk(server.port, requests, 64, seconds).rate

            theirs = np.random.default_rng(1).standard_normal((64, 512)).round(8).tolist()
            by_vector = posts(
                clip.port, "/knn-service", [knn | {"embedding_input": v} for v in theirs]
            )
            turns = {"": searches, CLIP: lambda: clip.run(by_vector, 64, seconds).rate}
            yield from compared("Search by vector", "req/s", medians(load, turns), alone["vectors"])

            def uploads(port: int, path: str) -> list[bytes]:
                # Bytes after a JPEG's end make it a new file to every cache.
                tail = base64.b64encode(str(next(floors)).encode())
                return [http_request(port, path, photo + tail, "image/jpeg") for photo in photos]

            for work, path in (("Label", "/v1/label?k=10"), ("Search by", "/v1/similar?k=10")):
                turns = {
                    "": lambda p=path: wrk(server.port, uploads(server.port, p), 16, seconds).rate,
                    PLAIN: lambda p=path: plain.run(uploads(plain.port, p), 16, seconds).rate,
                }
                title = f"{work} a picture, 16 connections"
                yield from compared(title, "req/s", medians(load, turns), alone["pictures"])

        with running_server(load.bundle, cache_bytes=0) as server:
            batches = (words[start : start + 64] for start in itertools.count(0, 64))

            def calls() -> float:
                messages = [
                    wordsight_pb2.PredictRequest(texts=[word], k=10).SerializeToString()
                    for word in next(batches)
                ]
                method = "wordsight.v1.WordsightService/Predict"
                return h2load(server.grpc_address, method, messages, seconds)

            turns = {"": calls}
            for name in (PLAIN, BATCHING):
                turns[name] = lambda n=name: texts[n][0].run(texts[n][1], 64, seconds).rate
            title = "Never-asked texts, gRPC, 64 connections"
            yield from compared(title, "req/s", medians(load, turns), alone["texts"])

    with _rivals(load) as start:
        defaults = start("ray_defaults", pause=False)
        requests = gets(defaults.port, words)
        defaults.warm(requests)
        rate = medians(load, {RAY: lambda: defaults.run(requests, 64, seconds).rate})
        title = "Never-asked texts, REST, 64 connections"
        yield from compared(title, "req/s", {"": busy[""]} | rate, alone["texts"])

    starter, started = open_bundle(Settings()).root, time.perf_counter()
    with running_server(starter) as server:
        yield Row("Server on the starter: time to ready", "s", time.perf_counter() - started)
        wrk(server.port, gets(server.port, words), 64, seconds)
        wrk(server.port, uploads(server.port, "/v1/label"), 16, seconds)
        yield Row("Server on the starter: memory (PSS) after load", "GB", server.memory() / 1e9)


def _arithmetic(
    load: Workload, photos: list[bytes], vectors: list[list[float]]
) -> dict[str, float]:
    """The same work through the library, in large batches, with no server or load generator."""
    model, words = load.model, load.new_words
    seconds = interleaved(
        {
            "texts": lambda: model.predict(words[:2000], k=10),
            "text": lambda: [model.predict(word, k=10) for word in words[:100]],
            "vectors": lambda: model.search(vectors, k=10),
            "pictures": lambda: model.label(photos[:64], k=10),
        },
        rounds=load.rounds,
    )
    counts = {"texts": 2000, "vectors": len(vectors), "pictures": 64}
    return {"text": seconds["text"] * 10} | {name: n / seconds[name] for name, n in counts.items()}
