"""The whole difference between the sync client and the async one: how each waits.

All other code is written once, as coroutines. Under `Blocking` they never suspend, so `finish`
runs one without an event loop, and so also inside a notebook's.
"""

import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Blocking:
    blocks = True

    async def result(self, call: Any) -> Any:
        """What a call to httpx or grpc gave, in whichever of their two forms is in use."""
        return call

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def work(self, function: Callable[[], T]) -> T:
        return function()


class Yielding(Blocking):
    """asyncio is imported late, since it is slow to import and a sync program has no use for it."""

    blocks = False

    async def result(self, call: Any) -> Any:
        return await call

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def work(self, function: Callable[[], T]) -> T:
        import asyncio

        return await asyncio.to_thread(function)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("a blocking coroutine was suspended")
