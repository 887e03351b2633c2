"""Retrieval over a million vectors, synthesised from the real features of 10,000 pictures."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator

import faiss
import numpy as np

from benchmarks.table import Row, compared
from benchmarks.timing import interleaved
from benchmarks.workload import Workload
from harness.galleries import write_gallery
from wordsight.bundle import Bundle
from wordsight.bundle.collection import read_collection
from wordsight.requests import Search
from wordsight.retrieval.index import extended
from wordsight.retrieval.stage import Retriever
from wordsight.settings import Settings
from wordsight.vectors.arrays import Array

COUNT, BLOCK = 1_000_000, 50_000

# A process that holds nothing but the retrieval stage.
SEARCHER = """
import sys, numpy, psutil, wordsight
model = wordsight.load(sys.argv[1])
model.search(numpy.load(sys.argv[1] + "/words.npy"), k=10)
print(psutil.Process().memory_info().rss / 1e9)
"""


def synthesise(real: Array) -> np.ndarray:
    """Each vector mixes two real pictures, and adds half the difference of two others."""
    rng = np.random.default_rng(0)
    blocks = []
    for _ in range(COUNT // BLOCK):
        first, second, third, fourth = real[rng.integers(len(real), size=(4, BLOCK))]
        share = rng.uniform(0, 0.4, (BLOCK, 1)).astype(np.float32)
        blocks.append((first + share * (second - first) + (third - fourth) / 2).astype(np.float16))
    return np.concatenate(blocks)


def rows(load: Workload) -> Iterator[Row]:
    settings, version = Settings(), load.model.version
    space, folder = version.space, load.work / "million"
    features = synthesise(read_collection(version).features.astype(np.float32))
    shutil.rmtree(folder, ignore_errors=True)
    bundle, started = Bundle(shutil.copytree(load.bundle, folder), settings), time.perf_counter()
    with bundle.writing() as draft:
        labels = [f"label {row % 10_000}" for row in range(COUNT)]
        write_gallery(draft, features, space, [f"{row}.jpg" for row in range(COUNT)], labels)
    yield Row("Storing and indexing", "s", time.perf_counter() - started)

    exact = faiss.IndexFlatIP(extended(space.place(features[:1]), np.zeros(1)).shape[1])
    for start in range(0, COUNT, BLOCK):
        placed = space.place(features[start : start + BLOCK])
        exact.add(extended(placed, -space.penalty(placed)))
    predicted = load.model.predict(load.new_words[:500], vectors=True).results
    words = np.array([result.vector for result in predicted], dtype=np.float32)
    queries = extended(words, np.ones(len(words)))
    truth = exact.search(queries, 10)[1]

    blas_threshold = faiss.cvar.distance_compute_blas_threshold
    retriever = Retriever(bundle.open(), settings)
    faiss.cvar.distance_compute_blas_threshold = blas_threshold  # the rival keeps its default
    found = retriever.search([(word, True, Search(k=10)) for word in words])
    hits = [{int(m["id"], 16) for m in each} & set(t) for each, t in zip(found, truth, strict=True)]
    yield Row("Recall@10 against the exact score", "%", 10 * np.mean(list(map(len, hits))))

    def searches(options: Search) -> None:
        for word in words[:30]:
            retriever.search([(word, True, options)])

    seconds = interleaved(
        {
            "": lambda: searches(Search(k=10)),
            "exact FAISS": lambda: [exact.search(query[None], 10) for query in queries[:30]],
            "filter": lambda: searches(Search(k=10, labels=("label 7",))),
        },
        rounds=load.rounds,
    )
    rates = {name: 30 / taken for name, taken in seconds.items()}
    filtered = rates.pop("filter")
    yield from compared("One query at a time", "queries/s", rates)
    yield Row("The same, with a filter that 100 pictures pass", "queries/s", filtered)
    np.save(folder / "words.npy", words)
    resident = float(subprocess.check_output([sys.executable, "-c", SEARCHER, folder]))
    yield Row("Resident memory of a process after 500 searches", "GB", resident)
    shutil.rmtree(folder)
