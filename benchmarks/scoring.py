"""`wordsight score` beside a hand-batched script, and its peak memory at two sizes."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import psutil

from benchmarks.commands import PLAIN, WORDSIGHT
from benchmarks.table import Row, compared
from benchmarks.workload import Workload

ROWS = 100_000


def measure(*arguments: object) -> tuple[float, float]:
    """A process's seconds, and its peak resident megabytes."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed.")
    return time.perf_counter() - started, peak / 1e6


def rows(load: Workload) -> Iterator[Row]:
    words = load.new_words
    pairs = (f"{a} {b}" for step in (1, 2, 3) for a, b in zip(words, words[step:], strict=False))
    texts = list(islice(chain(words, pairs), ROWS))
    with tempfile.TemporaryDirectory() as scratch:
        table, out = Path(scratch, "words.csv"), Path(scratch, "out.csv")

        def score(repeat: int) -> tuple[float, float]:
            out.unlink(missing_ok=True)
            table.write_text("word\n" + "".join(f"{t}\n" * repeat for t in texts), encoding="utf-8")
            options = ("--out", out, "-k", 10, "--bundle", load.bundle)
            return measure(*WORDSIGHT, "score", table, *options)

        ours, peak = score(1)
        theirs, their_peak = measure(*PLAIN, "score", load.rival_folder, table, out)
        title = f"`score`, {len(texts):,} distinct texts"
        yield from compared(title, "s", {"": ours, "plain script": theirs})
        yield from compared("Its peak memory", "MB", {"": peak, "plain script": their_peak})
        yield Row("Peak memory at ten times the rows (each text ten times)", "MB", score(10)[1])
