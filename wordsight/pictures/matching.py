"""Finding the picture that each row of a table of labels means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from wordsight.errors import InvalidInput
from wordsight.pictures.labels import Row, plainly_spaced
from wordsight.storage.addresses import shown

_ABSOLUTE = re.compile(r"/|\w+:/")


def match_rows(
    rows: dict[str, Row],
    pictures: Collection[str],
    table: str,
    source_name: str = "",
    other_forms: Callable[[str], list[str]] = lambda path: [],
) -> dict[str, Row]:
    """Each picture's row, by the picture's path. The first of these rules that fits decides.

    1. The row's path, or one of its `other_forms`, is the picture's.
    2. The picture's path ends with the row's, and no other picture's does.
    3. The row's path ends with the picture's, as when the table was written on another machine.

    Letter case and the kind of space count only where two pictures differ in nothing else.
    """
    by_key, by_name = defaultdict(list), defaultdict(list)
    for picture in pictures:
        by_key[key := _key(picture)].append(picture)
        by_name[posixpath.basename(key)].append((key, picture))

    def find(path: str) -> str | None:
        alike = by_key.get(_key(path), ())
        return alike[0] if len(alike) == 1 else path if path in alike else None

    matched: dict[str, Row] = {}
    longer = []
    for given, row in rows.items():
        key = _key(given)
        if found := next(filter(None, map(find, [given, *other_forms(given)])), None):
            matched[found] = row
        elif ends := [p for k, p in by_name[posixpath.basename(key)] if k.endswith(f"/{key}")]:
            if len(ends) > 1:
                raise InvalidInput(
                    f"{given} in {table} could be {ends[0]} or {ends[1]}. Give its whole path."
                )
            matched.setdefault(ends[0], row)
        else:
            longer.append(given)
    claims = defaultdict(list)
    for given in longer:
        # If other relative paths fit, this one names a picture outside the source.
        if not matched or _ABSOLUTE.match(given):
            found = next(filter(None, map(find, tails(shown(given)))), None)
            if found and found not in matched:
                claims[found].append(given)
    for picture, givens in claims.items():
        whole = _key(f"/{source_name}/{picture}")
        first, *others = [each for each in givens if _key(each).endswith(whole)] or givens
        if rival := next(
            (each for each in others if rows[each].labels != rows[first].labels), None
        ):
            raise InvalidInput(
                f"In {table}, both {shown(first)} and {shown(rival)} could be {picture}. Keep one."
            )
        matched[picture] = rows[first]
    return matched


def tails(path: str) -> Iterator[str]:
    """`a/b/c` → `b/c`, `c`"""
    return (path[slash.end() :] for slash in re.finditer("/+", path))


def _key(path: str) -> str:
    return plainly_spaced(posixpath.normpath(path)).lower()
