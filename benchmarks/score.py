"""`wordsight score` beside a hand-batched script, and its peak memory at two sizes.

    python -m benchmarks.score speed --data ../shared/data --bundle BUNDLE
    python -m benchmarks.score memory --data ../shared/data --bundle BUNDLE

Each contender is a process of its own, timed from its start to its finished CSV file. The script
(benchmarks/plain_score.py) has the same encoder and gallery, but only a linear map.
"""

import argparse
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from wordsight.tables import read_words


def texts(data: Path, count: int) -> Iterator[str]:
    """Distinct texts: the words of the concreteness norms, shuffled, and then pairs of them."""
    words = list(dict.fromkeys(read_words(data / "concreteness.tsv")))
    random.Random(0).shuffle(words)
    pairs = (
        f"{word} {words[(place + step) % len(words)]}"
        for step in range(1, len(words))
        for place, word in enumerate(words)
    )
    yield from words[:count]
    known = set(words)
    yield from islice((pair for pair in pairs if pair not in known), max(0, count - len(words)))


def write_table(path: Path, data: Path, rows: int, repeat: int = 1) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.write("word\n")
        for text in texts(data, rows // repeat):
            file.write(f"{text}\n" * repeat)
    return path


def export_model(bundle: str, path: Path) -> None:
    """What the script needs: the encoder's name, the gallery, and a linear map of the same size."""
    import numpy as np

    import wordsight
    from wordsight.build.gallery import read_gallery

    model = wordsight.load(bundle)
    encoder, *others = model.version.manifest.text
    if others or encoder.kind != "sentence":
        raise SystemExit("Give a bundle whose only text encoder is a sentence encoder.")
    words = model.version.table("experience/words")["word"].to_pylist()[::10]
    language = np.array([each.vector for each in model.embed_text(words).results])
    visual = np.array([each.vector for each in model.map(language.tolist()).results])
    gallery = read_gallery(model.version)
    np.savez(
        path,
        encoder=encoder.name,
        matrix=np.linalg.lstsq(language, visual, rcond=None)[0].astype(np.float32),
        gallery=model.version.space.place(np.asarray(gallery.features, dtype=np.float32)),
        ids=np.array(gallery.ids),
        paths=np.array(gallery.paths),
    )


def measure(*arguments: object) -> tuple[float, float]:
    """A Python process's seconds, and its peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{arguments} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def score(table: Path, bundle: str) -> tuple[float, float]:
    out = table.with_name("out.csv")
    return measure("-m", "wordsight", "score", table, "--out", out, "--bundle", bundle)


def speed(options: argparse.Namespace, folder: Path) -> None:
    table = write_table(folder / "words.csv", options.data, options.rows)
    # In a process of its own: a child's peak memory starts from its parent's. It also warms caches.
    export = multiprocessing.get_context("spawn").Process(
        target=export_model, args=(options.bundle, folder / "model.npz")
    )
    export.start()
    export.join()
    if export.exitcode:
        raise SystemExit(export.exitcode)
    ours, peak = score(table, options.bundle)
    print(f"wordsight score: {ours:.1f} s, {options.rows / ours:,.0f} texts/s, {peak:,.0f} MB")
    for dtype in options.dtypes:
        files = (table, folder / "model.npz", folder / "plain.csv")
        theirs, peak = measure("-m", "benchmarks.plain_score", *files, dtype)
        print(
            f"script, {dtype}: {theirs:.1f} s, {options.rows / theirs:,.0f} texts/s, "
            f"{peak:,.0f} MB; wordsight is {theirs / ours:.2f}× as fast"
        )


def memory(options: argparse.Namespace, folder: Path) -> None:
    peaks = []
    for rows in (options.rows, 10 * options.rows):
        table = write_table(folder / "words.csv", options.data, rows, options.repeat)
        peaks.append(score(table, options.bundle)[1])
        print(f"{rows:,} rows, {rows // options.repeat:,} distinct: peak {peaks[-1]:,.0f} MB")
    print(f"ratio: {peaks[1] / peaks[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--data", type=Path, required=True, help="holds concreteness.tsv")
    parser.add_argument("--bundle", required=True)
    parser.add_argument("--rows", type=int, default=100_000, help="memory also runs 10× as many")
    parser.add_argument("--repeat", type=int, default=1, help="memory: rows for each text")
    parser.add_argument(
        "--dtypes", nargs="*", default=["float32"], help="speed: the script's, such as bfloat16"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (speed if options.what == "speed" else memory)(options, Path(folder))


if __name__ == "__main__":
    main()
