"""The record of what a listing did not take for a picture."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath


class LeftOut:
    def __init__(self) -> None:
        self.kinds: dict[str, str] = {}  # a file's or folder's path → its kind, in the plural
        self.matched_globs: set[str] = set()
        self._unwanted: set[str] = set()

    def add(self, paths: str | Iterable[str], kind: str, *, unwanted: bool = False) -> None:
        """`unwanted` is for what could be read, but which the user or a rule keeps out."""
        for path in [paths] if isinstance(paths, str) else paths:
            self.kinds[path] = kind
            if unwanted:
                # An archive stands for a folder of its name.
                self._unwanted |= {path, re.sub(r"(\.tar)?\.\w+$", "", path)}

    def is_unwanted(self, path: str) -> bool:
        folders = map(str, PurePosixPath(path).parents)
        return bool(self._unwanted) and not self._unwanted.isdisjoint([path, *folders])

    def counts(self) -> dict[str, int]:
        return dict(Counter(self.kinds.values()))


def kind_of(path: str) -> str:
    suffix = PurePosixPath(path).suffix.lower()
    return f"{suffix} files" if re.fullmatch(r"\.\w{1,10}", suffix) else "other files"


def counted(kinds: Mapping[str, int], most: int = 12) -> str:
    """`recycle bins and snapshots (2), .mov files (12)`. Plain file types come last."""
    ranked = sorted(kinds.items(), key=lambda each: (each[0].startswith("."), -each[1]))
    if rest := sum(count for _, count in ranked[most:]):
        ranked[most:] = [("others", rest)]
    return ", ".join(f"{kind} ({count:,})" for kind, count in ranked)
