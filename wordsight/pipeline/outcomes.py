"""Carrying a batch through several steps, so that a failed item drops out and spares the rest."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar

from wordsight.errors import Outcome, WordsightError
from wordsight.stages.protocols import Caller, Stage

A = TypeVar("A")
B = TypeVar("B")
S = TypeVar("S", bound=Stage)


async def through(
    stage: Callable[[list[A]], Awaitable[list[Outcome[B]]]], items: Sequence[Outcome[A]]
) -> list[Outcome[B]]:
    """Send the items that have not failed to a stage, and put its answers in their places."""
    sound = [item for item in items if not isinstance(item, WordsightError)]
    answers = iter(await stage(sound) if sound else ())
    return [item if isinstance(item, WordsightError) else next(answers) for item in items]


async def ask(
    stage: Caller[S],
    method: Callable[[S, Sequence[A]], list[Outcome[B]]],
    items: Sequence[Outcome[A]],
) -> list[Outcome[B]]:
    return await through(lambda sound: stage(method, sound), items)


def each(step: Callable[..., Outcome[B]], *columns: Iterable[Any]) -> list[Outcome[B]]:
    """Apply a step to each row of the columns. A row that holds an error gives that error."""
    outcomes: list[Outcome[B]] = []
    for row in zip(*columns, strict=True):
        for cell in row:
            if isinstance(cell, WordsightError):
                outcomes.append(cell)
                break
        else:
            outcomes.append(step(*row))
    return outcomes
