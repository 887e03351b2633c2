"""The short form of `make chaos`, with the server's whole process tree traced throughout."""

import re

import pytest

from harness.faults import SETTINGS, endure, redis_faults, replica_fault, version_faults
from harness.servers import RedisServer, running_server
from tests.needs import program
from wordsight.settings import is_loopback


@pytest.mark.slow
def test_a_minute_of_faults_gives_no_wrong_answer_and_no_call_out(own_bundle, tmp_path):
    program("redis-server")
    trace = tmp_path / "trace"
    # -I4: strace itself sits out the Ctrl-C, so that it sees the shutdown too.
    strace = [program("strace"), "-I4", "-f", "--seccomp-bpf", "-o", trace]
    # strace stops a thread at every call until it has made a traced one. Each begins with this one.
    strace += ["-e", "trace=connect,set_robust_list", "-e", "signal=none", "-s", "0"]
    options = ["--deployment=text_embedding.replicas=2", "--deployment=retrieval.replicas=2"]
    with (
        RedisServer() as redis,
        running_server(
            own_bundle, "--redis", redis.url, *options, prefix=strace, **SETTINGS
        ) as server,
    ):
        faults = [
            replica_fault(server, "text_embedding", "kill"),
            replica_fault(server, "retrieval", "freeze"),
            *redis_faults(server, redis),
            *version_faults(server),
            replica_fault(server, "mapping", "kill"),
        ]
        findings, traffic = endure(server, faults, at_least=60)

    assert [(each.fault.name, each.codes) for each in findings if not each.passed] == []
    assert traffic.wrong_answers() == []
    assert len({reply.answer.get("version") for reply in traffic.replies} - {None}) == 4
    # strace waits for every descendant, so its exit shows that Ctrl-C left none.
    assert server.process.returncode == 0

    calls = trace.read_text()
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"(?:::ffff:)?([^"]+)"', calls)
    assert len(addresses) > 20 and all(map(is_loopback, addresses)), set(addresses)
    assert "htons(53)" not in calls and "resolve" not in calls
