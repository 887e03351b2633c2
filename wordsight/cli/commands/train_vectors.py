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
    out: Annotated[Path, typer.Option(metavar="FILE", help="For `build --text`.")] = Path(
        "vectors.bin"
    ),
    dimensions: Annotated[int, typer.Option(min=2)] = 400,
    window: Annotated[int, typer.Option(min=1, help="Words of context on each side.")] = 5,
    negative: Annotated[int, typer.Option(min=1, help="Negative samples.")] = 10,
    subsampling: Annotated[float, typer.Option(min=0, max=0.99)] = 1e-5,
    words: Annotated[int, typer.Option(min=1, help="Keep the most frequent.")] = 300_000,
    min_count: Annotated[int, typer.Option(min=1, help="Drop rarer words.")] = 5,
    epochs: Annotated[int, typer.Option(min=1)] = 5,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="Threads; every core by default. Only 1 repeats exactly."),
    ] = None,
    seed: Seed = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --out.")] = False,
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
