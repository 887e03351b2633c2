"""Comparing answers that were computed in different batches or processes.

Their last digits differ from one CPU to another, so `==` alone passes only by luck.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

TOLERANCE = 0.002  # between scores on one machine, as docs/encoders.md promises
CONFIDENCE_SLOPE = 12  # a confidence changes at most this many times as fast as its score


class Close:
    """`assert found == Close(expected)`, for results, rows, arrays and numbers, however nested.

    Floats may differ by the tolerance, and tied entries of a ranking may change places.
    Everything else must be equal.
    """

    __array_ufunc__ = None  # makes `array == Close(...)` one comparison, not one per element

    def __init__(self, expected: Any, tolerance: float = TOLERANCE) -> None:
        self._expected = _plain(expected)
        self._tolerance = tolerance

    def __eq__(self, found: object) -> bool:
        return self._agree(_plain(found), self._expected)

    def __repr__(self) -> str:
        return f"{self._expected!r} ± {self._tolerance}"

    def _agree(self, found: Any, expected: Any) -> bool:
        if found == expected:
            return True
        match found, expected:
            case (float(), float() | int()) | (int(), float()):
                return bool(np.isclose(found, expected, 0, self._tolerance, equal_nan=True))
            case dict(), dict():
                return found.keys() == expected.keys() and all(
                    self._field_agrees(key, value, expected[key]) for key, value in found.items()
                )
            case list(), list():
                return len(found) == len(expected) and all(map(self._agree, found, expected))
        return False

    def _field_agrees(self, key: str, found: Any, expected: Any) -> bool:
        if key in ("matches", "labels", "words") and _is_ranking(found, expected):
            return self._tied(found, expected)
        if key == "confidence":  # which is rounded to three places
            return found == Close(expected, CONFIDENCE_SLOPE * self._tolerance + 0.0011)
        return self._agree(found, expected)

    def _tied(self, found: list[dict[str, Any]], expected: list[dict[str, Any]]) -> bool:
        """Whether two rankings differ only among ties, which may reach past their ends."""
        if not self._agree([each["score"] for each in found], [each["score"] for each in expected]):
            return False
        unmatched = list(expected)
        for entry in found:
            name = _name(entry)
            if others := [other for other in unmatched if _name(other) == name]:
                unmatched.remove(others[0])
                if not self._agree(entry, others[0]):
                    return False
            elif not self._agree(entry["score"], expected[-1]["score"]):
                return False
        return all(self._agree(other["score"], found[-1]["score"]) for other in unmatched)


def _is_ranking(*rankings: Any) -> bool:
    return all(
        isinstance(ranking, list) and all(isinstance(e, dict) and "score" in e for e in ranking)
        for ranking in rankings
    )


def _name(entry: dict[str, Any]) -> Any:
    return entry.get("id") or entry.get("label") or entry.get("word")


def _plain(value: Any) -> Any:
    """The value as dicts, lists and Python scalars."""
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        value = vars(value)
    elif fields := getattr(value, "__struct_fields__", None):  # a result of the Python client
        value = {name: getattr(value, name) for name in fields}
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def same(found: dict[str, Any], longer: dict[str, Any], k: int) -> bool:
    """Whether a result is the first k of a longer one, in any order among ties."""
    ranking, name = ("labels", "label") if "labels" in longer else ("matches", "id")
    ours, right = found.get(ranking, []), longer[ranking]
    scores = {(each[name]): each["score"] for each in reversed(right)}
    return len(ours) == min(k, len(right)) and all(
        abs(each.get("score", 0) - other["score"]) <= TOLERANCE
        and (
            each[name] == other[name]
            or abs(scores.get(each[name], 9) - other["score"]) <= TOLERANCE
        )
        for each, other in zip(ours, right, strict=False)
    )
