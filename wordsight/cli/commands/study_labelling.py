"""`wordsight study labelling`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from wordsight.cli.app import RayAddress, Seed, study
from wordsight.cli.commands.train_labeller import Preset, SkipScarce, TargetVectors
from wordsight.cli.output import plain, print_table
from wordsight.errors import InvalidInput
from wordsight.labelling.presets import BETAS, SELF_SUPERVISED


@study.command("labelling")
def study_labelling(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]",
            help=f"Pictures, with a subfolder for each label. {SELF_SUPERVISED} encodes them.",
        ),
    ] = None,
    bundle: Annotated[
        str | None,
        typer.Option(
            envvar="WORDSIGHT_BUNDLE", metavar="DIR", help="A labelled bundle, in place of SOURCE."
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder for the results. A rerun resumes from it.")
    ] = Path("labelling-study"),
    preset: Preset = "quick",
    groups: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="A table of label and group. The default is the paper's five ImageNet groups.",
        ),
    ] = None,
    betas: Annotated[
        list[float] | None,
        typer.Option(
            "--beta",
            help="A labelling pressure to test. Repeatable. Default: the paper's eight values.",
        ),
    ] = None,
    seeds: Annotated[
        int, typer.Option(min=1, max=1000, help="Number of seeds to run, starting at --seed.")
    ] = 3,
    seed: Seed = 0,
    targets: TargetVectors = None,
    skip_scarce: SkipScarce = False,
    ray: RayAddress = None,
) -> None:
    """Measure how labelling pressure changes a semantic space, with fine and coarse labels."""
    if not (source or bundle) or (
        source and bundle and bundle != os.environ.get("WORDSIGHT_BUNDLE")
    ):
        raise InvalidInput("Name either a SOURCE of labelled pictures or a --bundle.")

    from wordsight.bundle import Bundle
    from wordsight.settings import read_settings
    from wordsight.studies.labelling.figures import group_sizes
    from wordsight.studies.labelling.findings import coarse_table, fine_table
    from wordsight.studies.labelling.study import bundle_of, check_plan, run_study

    settings = read_settings()
    check_plan(betas or BETAS)
    store = bundle_of(source, out, settings, ray) if source else Bundle(str(bundle), settings)
    rows = run_study(
        store.open(),
        out,
        settings,
        preset=preset,
        seeds=range(seed, seed + seeds),
        betas=betas or BETAS,
        groups=groups,
        targets=targets,
        skip_scarce=skip_scarce,
        ray_address=ray,
    )
    print_table(*fine_table(rows), title="Fine labels")
    if group_sizes(rows):
        print_table(*coarse_table(rows), title="Coarse labels: distance within ÷ to others")
    print(plain(f"Wrote {out / 'report.html'}, with results.csv and the figures beside it."))
