"""The cache that gateways share, on a real Redis."""

import asyncio
import signal

import pytest
from wordsight_services.gateway.dispatch import cache

from harness.servers import RedisServer
from tests.needs import program
from wordsight.settings import ServerSettings


@pytest.fixture
def redis():
    program("redis-server")
    with RedisServer() as server:
        yield server


def gateway_of(redis):
    return cache.SharedCache(ServerSettings(redis=redis.url))


def test_gateways_that_withhold_different_words_share_no_answer():
    changes = [{}, {"withhold": "cat"}, {"allow": "cat"}, {"withholding": False}]
    caches = [cache.Cache(ServerSettings(**change)) for change in changes]
    assert len({next(each.keys("1", "predict", ["cat"])) for each in caches}) == len(changes)


async def stored(shared, answers):
    """Write until the answers can be read back. Writes happen in the background."""
    async with asyncio.timeout(30):
        while await shared.get(list(answers)) != list(answers.values()):
            shared.put(answers)
            await asyncio.sleep(0.01)


def test_one_gateway_finds_what_another_stored(redis):
    async def scenario():
        await stored(gateway_of(redis), {b"dog": b"barks"})
        return await gateway_of(redis).get([b"cat", b"dog"])

    assert asyncio.run(scenario()) == [None, b"barks"]
    assert 0 < redis.client.ttl(redis.client.randomkey()) <= ServerSettings().cache_ttl


@pytest.mark.parametrize("damage", ["cut", "empty", "swapped", "another type"])
def test_garbage_is_a_miss_and_is_replaced(redis, damage):
    answers = {b"dog": b"barks", b"cat": b"mews"}

    async def scenario():
        shared = gateway_of(redis)
        await stored(shared, answers)
        await asyncio.sleep(0.05)  # for a repeated write to end
        names = redis.client.keys()
        values = redis.client.mget(names)
        for name, own, other in zip(names, values, reversed(values), strict=True):
            redis.client.delete(name)
            if damage == "another type":
                redis.client.rpush(name, own)
            else:
                redis.client.set(name, {"cut": own[:-1], "empty": b"", "swapped": other}[damage])
        assert await shared.get(list(answers)) == [None, None]
        await stored(shared, answers)

    asyncio.run(scenario())


@pytest.mark.parametrize("outage", ["killed", "frozen"])
def test_in_an_outage_only_one_lookup_waits_and_redis_is_used_again_after(
    redis, outage, monkeypatch
):
    monkeypatch.setattr(cache, "REDIS_REST", 0.02)

    async def scenario():
        shared = gateway_of(redis)
        await stored(shared, {b"dog": b"barks"})
        redis.stop() if outage == "killed" else redis.process.send_signal(signal.SIGSTOP)
        assert await shared.get([b"dog"]) == [None]
        with pytest.raises(StopIteration) as finished:  # the coroutine ends without suspending
            shared.get([b"dog"]).send(None)
        assert finished.value.value == [None]
        redis.start() if outage == "killed" else redis.process.send_signal(signal.SIGCONT)
        await stored(shared, {b"cat": b"mews"})

    asyncio.run(scenario())
