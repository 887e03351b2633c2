"""`wordsight train-labeller`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import wordsight
from wordsight.cli.app import AsJson, NamedBundle, Seed, app
from wordsight.cli.output import plain
from wordsight.labelling.presets import DEFAULT_BETA, PresetName

Preset = Annotated[
    PresetName, typer.Option(help="quick suits a CPU; paper is the published size and schedule.")
]
TargetVectors = Annotated[
    str | None,
    typer.Option(
        "--targets",
        metavar="SPEC",
        help="A sentence encoder or a file of word vectors that gives each class its meaning. "
        "The default is the bundle's sentence encoder.",
    ),
]
SkipScarce = Annotated[
    bool, typer.Option("--skip-scarce", help="Leave out labels with too few pictures.")
]


@app.command("train-labeller", rich_help_panel="Research")
def train_labeller(
    bundle: NamedBundle,
    preset: Preset = "quick",
    beta: Annotated[
        float, typer.Option(help="Labelling pressure: the weight of the label's error.")
    ] = DEFAULT_BETA,
    groups: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="A table of label and group. A group's members share its name."
        ),
    ] = None,
    targets: TargetVectors = None,
    skip_scarce: SkipScarce = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Learn a labelled gallery's own labels, and publish a version that answers with them."""
    version = wordsight.Gallery(bundle).train_labeller(
        preset=preset,
        beta=beta,
        groups=groups,
        targets=targets,
        skip_scarce=skip_scarce,
        seed=seed,
    )
    facts: dict[str, Any] = version.manifest.labelling
    if as_json:
        print(json.dumps({"version": version.stamp, **facts}))
        return
    summary = (
        "Learnt {labels:,} labels from {training_pictures:,} pictures at β = {beta:g}, "
        "in {epochs} epochs.\n"
        "Targets: {targets}, of mean length {target_length:.2f}.\n"
        "Held-out accuracy: {accuracy:.1%} of {held_out_pictures:,} pictures, measured on a "
        "network that had not seen them."
    )
    print(plain(summary.format(**facts)))
    print(f"Published version {version.stamp}.")
