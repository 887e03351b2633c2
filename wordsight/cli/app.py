"""The command groups, and the options that several commands share."""

from typing import Annotated

import typer

import wordsight

app = typer.Typer(
    name="wordsight",
    help="Any word in, the picture that fits out; any picture in, a label and a meaning out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
study = typer.Typer(help="Rerun the papers' experiments.", no_args_is_help=True)
app.add_typer(study, name="study", rich_help_panel="Research")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"wordsight {wordsight.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    pass


ReadBundle = Annotated[
    str | None,
    typer.Option(
        "--bundle",
        envvar="WORDSIGHT_BUNDLE",
        metavar="DIR",
        help="A bundle's folder or URL. The default is the starter gallery.",
    ),
]
NamedBundle = Annotated[
    str,
    typer.Option("--bundle", envvar="WORDSIGHT_BUNDLE", metavar="DIR", help="A bundle's folder."),
]
Count = Annotated[int, typer.Option("-k", min=1, help="How many answers for each item.")]
MinConfidence = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="Leave out pictures less likely than this to show the word."),
]
Distinct = Annotated[bool, typer.Option("--distinct", help="Give no picture to two of the words.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RayAddress = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")
]
