"""Phrases that several messages share."""

from collections.abc import Sequence


def some(names: Sequence[str], limit: int = 20, separator: str = ", ") -> str:
    """`cat, dog and 3 more`"""
    rest = len(names) - limit
    return separator.join(names[:limit]) + (f" and {rest:,} more" if rest > 0 else "")
