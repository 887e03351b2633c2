"""Results as HTML. Pictures are embedded, so a saved notebook needs no server and holds no key."""

from base64 import b64encode
from html import escape

from wordsight_client import results
from wordsight_client.results import Item, Match, Matches, Shown, Thumbnails

MOST_RESULTS, MOST_MATCHES = 20, 10


def as_html(shown: Shown, thumbnails: Thumbnails) -> str | None:
    """None for scores and vectors, which read better as plain text."""
    if isinstance(shown, Match):
        return _figure(shown, thumbnails([shown.id]))
    everything = shown.results if isinstance(shown, results.Response) else [shown]
    items = [item for item in everything[:MOST_RESULTS] if isinstance(item, Item)]
    if not items or not isinstance(items[0], Matches | results.Labelling):
        return None
    jpegs = thumbnails({match.id for item in items for match in _matches(item)[:MOST_MATCHES]})
    rows = "".join(_row(item, jpegs) for item in items)
    return rows + _rest(len(everything) - len(items), "results")


def _matches(item: Item) -> list[Match]:
    return getattr(item, "matches", None) or []


def _row(item: Item, jpegs: dict[str, bytes]) -> str:
    title = getattr(item, "text", None) or getattr(item, "path", None) or ""
    if item.error:
        note = item.error.message
    elif isinstance(item, results.Labelling):
        note = ", ".join(f"{each.label} {each.score:.0%}" for each in item.labels or ())
    else:
        note = "never seen" if getattr(item, "seen", None) is False else ""
    figures = "".join(_figure(match, jpegs) for match in _matches(item)[:MOST_MATCHES])
    rest = _rest(len(_matches(item)) - MOST_MATCHES, "matches")
    return (
        f"<p><b>{_text(title)}</b> {_text(note)}</p>"
        f'<div style="display:flex;flex-wrap:wrap;gap:8px">{figures}{rest}</div>'
    )


def _figure(match: Match, jpegs: dict[str, bytes]) -> str:
    picture = ""
    if jpeg := jpegs.get(match.id):
        source = f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
        picture = f'<img alt="" style="width:120px;height:120px;object-fit:contain" src="{source}">'
    return (
        '<figure style="margin:0;width:120px;font-size:12px;overflow-wrap:anywhere">'
        f"{picture}<figcaption>{match.score:.2f} {_text(match.label or match.path)}</figcaption>"
        "</figure>"
    )


def _rest(count: int, things: str) -> str:
    return f"<p>… and {count:,} more {things}</p>" if count > 0 else ""


def _text(text: str) -> str:
    # A notebook reads what lies between two dollar signs of one element as a formula.
    return escape(text).replace("$", "<span>$</span>")
