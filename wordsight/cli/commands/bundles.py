"""`build`, `add`, `remove`, `rollback`, `prune` and `publish`: making and keeping a bundle."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wordsight.cli.app import NamedBundle, RayAddress, app
from wordsight.cli.output import plain
from wordsight.display.choices import Recipe

if TYPE_CHECKING:
    from wordsight.bundle import Bundle

PANEL = "Keep a gallery"

Source = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE", help="A folder, archive, table of paths or Parquet file, or its URL."
    ),
]
Labels = Annotated[
    str | None,
    typer.Option(metavar="folders|none|TABLE", help="Where labels come from. At first, none."),
]
PerLabel = Annotated[int | None, typer.Option(help="Take at most this many pictures a label.")]


@app.command(rich_help_panel=PANEL)
def build(
    source: Source,
    bundle: NamedBundle,
    labels: Labels = None,
    recipe: Annotated[Recipe | None, typer.Option(help="At first, blend.")] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="A sentence-transformers model or its folder, a file of word vectors, or "
            "gensim:NAME. Several are concatenated.",
        ),
    ] = None,
    vision: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A timm or transformers model or its folder, or torchvision/NAME."
        ),
    ] = None,
    hold_out: Annotated[
        Path | None, typer.Option(metavar="WORDS.txt", help="Never learn from these words.")
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="WORDS.txt", help="The words that explanations rank.")
    ] = None,
    per_label: PerLabel = None,
    min_pictures: Annotated[
        int | None, typer.Option(help="The paper's recipes need this many a label. At first, 100.")
    ] = None,
    max_pictures: Annotated[
        int | None, typer.Option(help="The paper's recipes use this many a label. At first, 200.")
    ] = None,
    thumbnail_size: Annotated[
        int | None, typer.Option(help="The longest side, in pixels. At first, 384.")
    ] = None,
    credit: Annotated[str | None, typer.Option(help="An attribution to show with answers.")] = None,
    seed: Annotated[int | None, typer.Option(help="For every random choice. At first, 0.")] = None,
    ray: RayAddress = None,
) -> None:
    """Make a bundle from pictures, or bring one up to date. A bundle remembers its options."""
    from wordsight.tables import read_words

    _update(
        bundle,
        source,
        labels,
        recipe=recipe,
        text=text,
        vision=vision,
        hold_out=hold_out and read_words(hold_out),
        vocabulary=vocabulary and read_words(vocabulary),
        per_label=per_label,
        min_pictures=min_pictures,
        max_pictures=max_pictures,
        thumbnail_size=thumbnail_size,
        credit=credit,
        seed=seed,
        ray_address=ray,
    )


@app.command(rich_help_panel=PANEL)
def add(
    source: Source,
    bundle: NamedBundle,
    labels: Labels = None,
    per_label: PerLabel = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Bring back the source's removed pictures too.")
    ] = False,
    ray: RayAddress = None,
) -> None:
    """Add pictures to a bundle."""
    _update(
        bundle, source, labels, adding=True, restore=restore, per_label=per_label, ray_address=ray
    )


@app.command(rich_help_panel=PANEL)
def remove(
    pictures: Annotated[
        list[str],
        typer.Argument(metavar="ID_OR_PATH...", help="Ids, paths in the gallery, or the files."),
    ],
    bundle: NamedBundle,
) -> None:
    """Stop serving pictures, for good: no rollback or later build brings them back."""
    from wordsight.build import removal

    print(f"Pictures removed: {removal.remove(_open(bundle), pictures):,}.")


@app.command(rich_help_panel=PANEL)
def rollback(bundle: NamedBundle) -> None:
    """Go back to the previous version."""
    print(f"The current version is now {_open(bundle).rollback()}.")


@app.command(rich_help_panel=PANEL)
def prune(
    bundle: NamedBundle,
    keep: Annotated[int, typer.Option(min=1, help="Versions to keep, with the current one.")] = 2,
) -> None:
    """Delete old versions and unfinished builds. --keep 1 erases removed pictures too."""
    versions, size = _open(bundle, erased=keep == 1).prune(keep)
    print(f"Versions deleted: {versions:,}, freeing {size / 1e6:,.1f} MB.")


@app.command(rich_help_panel=PANEL)
def publish(
    url: Annotated[str, typer.Argument(metavar="URL", help="Such as s3://bucket/gallery.")],
    bundle: NamedBundle,
) -> None:
    """Copy the current version to a URL, from which servers can read it."""
    print(f"Published version {_open(bundle, erased=True).copy_to(url)}.")


def _open(address: str, *, erased: bool = False) -> "Bundle":
    """With `erased`, its current version holds nothing of a removed picture."""
    from wordsight.bundle import Bundle
    from wordsight.settings import read_settings

    settings = read_settings()
    bundle = Bundle(address, settings)
    if erased:
        from wordsight.build.removal import erase_removed

        erase_removed(bundle, settings)
    return bundle


def _update(bundle: str, source: str, labels: str | None, **options: Any) -> None:
    from wordsight.build.update import update
    from wordsight.settings import read_settings

    given = {name: value for name, value in options.items() if value is not None}
    if labels:
        given["labels"] = {"none": None, "folder": "folders", "folders": "folders"}.get(
            labels.lower(), labels
        )
    report = update(_open(bundle), source, read_settings(), **given)
    for path, reason in report.skipped:
        typer.echo(plain(f"Skipped {path}: {reason}"), err=True)
    counts = {
        "new": report.new,
        "gone": report.gone,
        "unreadable": len(report.skipped),
        "left out because they were removed": report.withheld,
    }
    changes = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    print(f"Version {report.version} has {report.pictures:,} pictures ({changes or 'none new'}).")
