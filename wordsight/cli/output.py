"""Printing users' text as text: no markup, and no terminal escape codes."""

import re
import sys
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def print_error(message: str) -> None:
    print(f"Error: {plain(message)}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 10_000
    if title:
        console.print(Text(plain(title), style="bold"))
    columns = (Column(Text(plain(name)), overflow="fold") for name in header)
    table = Table(*columns, box=None, header_style="dim", show_header=any(header))
    for row in rows:
        table.add_row(*(Text("" if cell is None else plain(str(cell))) for cell in row))
    console.print(table)
