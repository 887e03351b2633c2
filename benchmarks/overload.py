"""A server at ten times its capacity, and under a long steady load.

    python -m benchmarks.overload [--bundle DIR] [--seconds 30] [--soak SECONDS]

Each flooding request is heavy (a batch of new texts, or a picture), so that this one process can
send ten times what the server can answer.
"""

import argparse
import asyncio
import itertools
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable

import aiohttp
import numpy as np

from harness.servers import Server, running_server
from harness.traffic import Traffic
from wordsight.build.starter import open_bundle
from wordsight.settings import ServerSettings, Settings

Ask = Callable[[], Awaitable[tuple[int, float]]]
MB = 2**20


async def flood(server: Server, seconds: float) -> None:
    picture = server.http.get("/v1/picture", params={"text": "dog"}).content
    numbers = itertools.count()
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(server.url, connector=connector) as session:

        async def post(path: str, **body: object) -> tuple[int, float]:
            started = time.monotonic()
            async with session.post(path, **body) as response:  # type: ignore[arg-type]
                await response.read()
            return response.status, time.monotonic() - started

        def words(count: int) -> Ask:
            return lambda: post(
                "/v1/predict", json={"texts": [f"heron {next(numbers)}" for _ in range(count)]}
            )

        def label() -> Awaitable[tuple[int, float]]:
            return post("/v1/label", data=picture + secrets.token_bytes(8))

        for name, ask in {"50 texts": words(50), "a picture": label}.items():
            capacity = await _capacity(ask)
            _report("at rest", [await words(1)() for _ in range(20)])
            print(f"\n{name} a request: capacity {capacity:.1f}/s, offered {10 * capacity:.0f}/s")
            memory = [await asyncio.to_thread(server.memory)]
            load = asyncio.create_task(_offer(ask, 10 * capacity, seconds))
            beside = asyncio.create_task(_offer(words(1), 5, seconds))
            for _ in range(3):
                await asyncio.sleep(seconds / 3)
                memory.append(await asyncio.to_thread(server.memory))
            ended = time.monotonic()
            _report("the flood", await load)
            print(f"  the queue emptied {time.monotonic() - ended:.1f} s after its end")
            _report("one word beside it", await beside)
            _report("one word after it", [await words(1)() for _ in range(20)])
            print("  memory, before and at each third:", *(f"{m / MB:,.0f}" for m in memory), "MB")
    print(f"The deadline is {ServerSettings().request_timeout:g} s.")


async def _capacity(ask: Ask, seconds: float = 5) -> float:
    async def client() -> int:
        answered = 0
        while time.monotonic() < started + seconds:
            answered += (await ask())[0] == 200
        return answered

    started = time.monotonic()
    counts = await asyncio.gather(*(client() for _ in range(16)))
    return sum(counts) / (time.monotonic() - started)


async def _offer(ask: Ask, rate: float, seconds: float) -> list[tuple[int, float]]:
    """Send on schedule, whether or not earlier requests have been answered."""
    started, sent = time.monotonic(), []
    for number in range(int(rate * seconds)):
        await asyncio.sleep(started + number / rate - time.monotonic())
        sent.append(asyncio.ensure_future(ask()))
    return await asyncio.gather(*sent)


def _report(name: str, replies: list[tuple[int, float]]) -> None:
    by_status = defaultdict(list)
    for status, seconds in replies:
        by_status[status].append(seconds * 1000)
    for status, times in sorted(by_status.items()):
        median, slow, worst = np.percentile(times, [50, 99, 100])
        print(
            f"  {name}: {len(times):,} × {status}, "
            f"median {median:,.0f} ms, 99% {slow:,.0f} ms, worst {worst:,.0f} ms"
        )


def _own_memory(server: Server) -> int:
    """Resident bytes without mapped files, whose share depends on other programs."""
    return sum(used.rss - used.shared for used in (p.memory_info() for p in server.processes()))


def soak(server: Server, seconds: float, pause: float) -> None:
    with Traffic(server, pause) as traffic:
        time.sleep(min(30, seconds))  # until every kind of request has been seen
        memory = [_own_memory(server)]
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(_own_memory(server))
    failed = sum(reply.code != "ok" for reply in traffic.replies)
    print("Memory:", *(f"{each / MB:,.0f}" for each in memory), "MB")
    print(f"Growth in {seconds:g} s: {memory[-1] / memory[0] - 1:.1%}")
    print(
        f"{len(traffic.replies):,} requests, {failed} failed, {len(traffic.wrong_answers())} wrong"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle")
    parser.add_argument("--seconds", type=float, default=30, help="of each flood")
    parser.add_argument("--soak", type=float, metavar="SECONDS", help="soak, and do not flood")
    parser.add_argument("--pause", type=float, default=0.02, help="between a soak's requests")
    arguments = parser.parse_args()
    with running_server(open_bundle(Settings(bundle=arguments.bundle)).root) as server:
        if arguments.soak:
            soak(server, arguments.soak, arguments.pause)
        else:
            asyncio.run(flood(server, arguments.seconds))


if __name__ == "__main__":
    main()
