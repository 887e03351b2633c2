"""`train-vectors`."""

from pathlib import Path
from typing import Annotated

import typer

from wordsight.cli.app import Seed, app
from wordsight.cli.output import plain


@app.command(rich_help_panel="Research")
def train_vectors(
    corpus: Annotated[
        Path,
        typer.Argument(metavar="CORPUS", help="UTF-8 text, compressed or not, or a folder of it."),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="Where to write the vectors, which `build --text` reads."
        ),
    ] = Path("vectors.bin"),
    dimensions: Annotated[int, typer.Option(min=2, help="Numbers in each vector.")] = 400,
    window: Annotated[int, typer.Option(min=1, help="Words of context on each side.")] = 5,
    negative: Annotated[int, typer.Option(min=1, help="Negative samples for each word.")] = 10,
    subsampling: Annotated[
        float,
        typer.Option(min=0, max=0.99, help="Words more frequent than this share are sampled less."),
    ] = 1e-5,
    words: Annotated[
        int, typer.Option(min=1, help="Keep this many of the most frequent words.")
    ] = 300_000,
    min_count: Annotated[
        int, typer.Option(min=1, help="Drop words that occur fewer times than this.")
    ] = 5,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the corpus.")] = 5,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, help="Threads. Default: one for each core. Use 1 for repeatable vectors."
        ),
    ] = None,
    seed: Seed = 0,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the output file if it exists.")
    ] = False,
) -> None:
    """Train word vectors with CBOW. The defaults are the first paper's settings."""
    from wordsight.devices import usable_cores
    from wordsight.errors import InvalidInput
    from wordsight.text import training

    if out.exists() and not overwrite:
        raise InvalidInput(f"{out} exists. Name another file with --out, or add --overwrite.")
    count = training.train_vectors(
        corpus,
        out,
        dimensions=dimensions,
        window=window,
        negative=negative,
        subsampling=subsampling,
        words=words,
        min_count=min_count,
        epochs=epochs,
        workers=workers or usable_cores(),
        seed=seed,
    )
    print(plain(f"Wrote {count:,} words to {out}."))
