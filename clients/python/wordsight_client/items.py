"""What a caller hands over → a list of items. One that cannot be sent becomes its own error."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any

from wordsight_client.errors import InvalidInput
from wordsight_client.pictures import Picture


def many(items: Any, starts_one: Callable[[Any], bool] = lambda first: False) -> list[Any]:
    """One item or any number.

    A pair or a vector is itself a list. `starts_one` recognises it by its first element.
    """
    if hasattr(items, "columns"):
        raise InvalidInput(
            "A data frame lists its columns' names. Give one column or, for pairs, its rows."
        )
    single = isinstance(items, str | bytes | Picture) or hasattr(items, "read")
    rest = iter([items] if single or not isinstance(items, Iterable) else items)
    first = list(islice(rest, 1))
    if first and starts_one(first[0]):
        return [_kept([*first, *rest], fleeting=False)]
    return [
        _kept(item, not single and not isinstance(items, Sequence)) for item in chain(first, rest)
    ]


def is_text(item: Any) -> bool:
    return isinstance(item, str)


def is_number(item: Any) -> bool:
    return not isinstance(item, Iterable) or getattr(item, "ndim", None) == 0


def as_text(item: Any) -> str | InvalidInput:
    if not isinstance(item, str):
        return InvalidInput(f"{type(item).__name__} is not text. Give a word or a phrase.")
    if item != shown_text(item):
        return InvalidInput("The text holds bytes that are not UTF-8.")
    return str(item)


def shown_text(item: Any) -> str:
    return str(item).encode(errors="replace").decode()


def as_pair(item: Any, partner: str, take: Callable[[Any], Any]) -> dict[str, Any] | InvalidInput:
    if len(parts := many(item)) != 2:
        return InvalidInput("A pair is a word and one partner, such as ('cup', 'mug').")
    pair = {"word": as_text(parts[0]), partner: take(parts[1])}
    return next((each for each in pair.values() if isinstance(each, InvalidInput)), pair)


def _kept(item: Any, fleeting: bool) -> Any:
    """The item in a form that can be sent later, and again on a retry.

    An open file reads only once, and an iterator of frames reuses one image.
    """
    if isinstance(item, tuple | list) and len(item) == 2:
        return [_kept(part, fleeting) for part in item]
    try:
        if hasattr(item, "read"):
            data = item.read()
            return data if isinstance(data, bytes) else None
        return item.copy() if fleeting and hasattr(item, "getexif") else item
    except (OSError, ValueError, AssertionError):
        return None  # None is not a picture, so this item alone fails
