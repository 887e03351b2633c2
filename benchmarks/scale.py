"""Time each feature at a usual size and at ten times that, to show worse than linear growth."""

import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from wordsight_client import Client

from benchmarks.commands import WORDSIGHT, command
from benchmarks.table import figure
from benchmarks.timing import interleaved
from benchmarks.workload import Workload
from harness.servers import running_server, wait_for
from wordsight.build.options import DEFAULT_TEXT
from wordsight.bundle import Bundle
from wordsight.cluster.runtime import environment
from wordsight.settings import Settings

HEADER = ["Work", "n", "Time", "Time at 10 n", "Growth"]


def grown(
    title: str, size: int, work: Callable[[int], object], rounds: int, warm: int = 1
) -> list[str]:
    turns = {"small": partial(work, size), "large": partial(work, 10 * size)}
    small, large = interleaved(turns, rounds=rounds, warm=warm).values()
    unit, scale = ("s", 1) if large > 1 else ("ms", 1e3)
    times = (figure(taken * scale, unit) for taken in (small, large))
    return [title, f"{size:,}", *times, f"{large / small:.1f}×"]


def rows(load: Workload) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as name:
        bundle = Path(shutil.copytree(load.bundle, Path(name, "bundle")))
        with running_server(bundle, cache_bytes=0) as server:
            with Client(server.url) as rest, Client(f"grpc://{server.grpc_address}") as grpc:
                for interface, face in {"library": load.model, "REST": rest, "gRPC": grpc}.items():
                    yield from _queries(load, interface, face)
            yield from _swaps(load, bundle, server)
        yield from _commands(load, Path(name))


def _queries(load: Workload, interface: str, face) -> Iterator[list[str]]:
    words = load.new_words
    ids = [match.id for match in face.predict("dog", k=1000).results[0].matches]
    labels = sorted({match.label for match in face.predict("dog", k=1000).results[0].matches})
    photos = [path.read_bytes() for path in load.photos[:40]]
    jobs = {
        "k = n": (100, lambda n: face.predict(words[0], k=n)),
        "n texts in a request": (100, lambda n: face.predict(words[:n], k=10)),
        "n texts, explained": (100, lambda n: face.predict(words[:n], k=10, explain=True)),
        "n texts, filtered by label": (
            100,
            lambda n: face.predict(words[:n], k=10, labels=labels[:3]),
        ),
        "n texts, one picture a label": (
            100,
            lambda n: face.predict(words[:n], k=10, one_per_label=True),
        ),
        "n pictures labelled": (4, lambda n: face.label(photos[:n])),
        "n thumbnails, one by one": (20, lambda n: [face.thumbnail(each) for each in ids[:n]]),
    }
    for title, (size, work) in jobs.items():
        yield grown(f"{title} ({interface})", size, work, load.rounds)


def _swaps(load: Workload, bundle: Path, server) -> Iterator[list[str]]:
    store, numbers = Bundle(bundle, Settings()), itertools.count()

    def swap(count: int) -> None:
        with store.writing() as draft:
            draft.put_array("benchmark", np.array([next(numbers)]))
        store.change_removals(remove=[f"{row:024x}" for row in range(count)])
        stamp = store.pointer().stamp
        wait_for(lambda: server.http.get("/v1/info").json()["version"] == stamp)

    yield grown("A version swap, with n removals (polled each second)", 1000, swap, load.rounds)


def _commands(load: Workload, scratch: Path) -> Iterator[list[str]]:
    bundle, unused = scratch / "bundle", iter(load.photos)

    def add(count: int) -> None:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for path in itertools.islice(unused, count):
            shutil.copy(path, folder)
        command(*WORDSIGHT, "add", folder, "--labels", "none", "--bundle", bundle)

    yield grown("`add` n pictures to 10,000", 10, add, 1, warm=0)

    def evaluate(count: int) -> None:
        options = ("--recipe", "blend", "--max-words", count, "--bundle", load.bundle)
        command(*WORDSIGHT, "evaluate", *options)

    yield grown("`evaluate` n words", 20, evaluate, 1, warm=0)

    for count in (68_500, 685_000):
        _write_vectors(scratch / f"{count}.bin", load.new_words, count)

    def build(count: int) -> None:
        texts = ("--text", DEFAULT_TEXT, "--text", scratch / f"{count}.bin")
        command(
            *WORDSIGHT,
            "build",
            "--recipe=blend",
            load.photos[0],
            *texts,
            "--bundle",
            scratch / str(count),
        )

    def predict(count: int) -> None:
        command(*WORDSIGHT, "predict", load.new_words[0], "--bundle", scratch / str(count))

    # A cache that holds the text encoder's conversion, and nothing of an earlier run's vectors.
    shutil.copytree(Settings().cache_dir / "onnx", scratch / "cache" / "onnx")
    with environment({"WORDSIGHT_CACHE_DIR": str(scratch / "cache")}):
        yield grown("First `build` with n static vectors (random)", 68_500, build, 1, warm=0)
        yield grown("Cold `predict` with n static vectors", 68_500, predict, load.rounds)


def _write_vectors(path: Path, words: list[str], count: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(b"%d 300\n" % count)
        for row in range(count):
            word = words[row % len(words)].replace(" ", "_") + str(row // len(words) or "")
            file.write(word.encode() + b" " + rng.random(300, np.float32).tobytes())
