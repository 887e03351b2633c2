"""`pin`, `ban`, `unpin` and `pins`: correcting one text's answer."""

from typing import Annotated

import typer

import wordsight
from wordsight.cli.app import NamedBundle, app
from wordsight.cli.commands.bundles import PANEL
from wordsight.cli.output import print_table

Text = Annotated[str | None, typer.Argument(help="A word, or a quoted phrase.")]
Picture = Annotated[str | None, typer.Argument(help="An id, a path in the gallery, or the file.")]
Table = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Many at once: a table with the columns text and picture."),
]


@app.command(rich_help_panel=PANEL)
def pin(
    bundle: NamedBundle, text: Text = None, picture: Picture = None, table: Table = None
) -> None:
    """Put a picture first for a text. No other text's answer changes."""
    print(f"Pins set: {wordsight.Gallery(bundle).pin(text, picture, table=table):,}.")


@app.command(rich_help_panel=PANEL)
def ban(
    bundle: NamedBundle, text: Text = None, picture: Picture = None, table: Table = None
) -> None:
    """Keep a picture out of a text's answers. No other text's answer changes."""
    print(f"Bans set: {wordsight.Gallery(bundle).ban(text, picture, table=table):,}.")


@app.command(rich_help_panel=PANEL)
def unpin(text: str, bundle: NamedBundle) -> None:
    """Withdraw a text's pin and its bans."""
    print(f"Pins and bans withdrawn: {wordsight.Gallery(bundle).unpin(text):,}.")


@app.command(rich_help_panel=PANEL)
def pins(bundle: NamedBundle) -> None:
    """List the pins and bans."""
    rows = [(each.kind, each.text, each.id) for each in wordsight.Gallery(bundle).pins()]
    print_table(("kind", "text", "picture"), rows)
