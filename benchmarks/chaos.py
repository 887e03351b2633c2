"""Break a loaded server in every way that it should survive, and check each answer.

    python -m benchmarks.chaos [--bundle DIR] [--replicas N]

It works on a copy of the bundle (by default the starter), first with two replicas of each service
and then with one. It exits with 1 if an answer was wrong, or a request failed that should not have.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from harness.faults import (
    SERVICES,
    SETTINGS,
    endure,
    gateway_fault,
    redis_faults,
    replica_fault,
    version_faults,
)
from harness.servers import RedisServer, running_server
from wordsight.build.starter import open_bundle
from wordsight.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle")
    parser.add_argument("--replicas", type=int, action="append")
    arguments = parser.parse_args()
    source = open_bundle(Settings(bundle=arguments.bundle)).root
    passed = True
    for replicas in arguments.replicas or (2, 1):
        with tempfile.TemporaryDirectory() as folder, RedisServer() as redis:
            bundle = shutil.copytree(source, Path(folder, "bundle"))
            sizes = [f"--deployment={service}.replicas={replicas}" for service in SERVICES]
            with running_server(bundle, "--redis", redis.url, *sizes, **SETTINGS) as server:
                faults = [
                    replica_fault(server, s, how) for s in SERVICES for how in ("kill", "freeze")
                ]
                faults += redis_faults(server, redis) + version_faults(server)
                # Kill the gateway while the current version is damaged: a new one must start.
                faults.insert(-2, gateway_fault(server))
                findings, traffic = endure(server, faults)
            wrong = traffic.wrong_answers()
        for each in findings:
            verdict = "ok" if each.passed else "FAILED"
            print(f"{each.fault.name:32} {each.seconds:5.0f} s  {verdict:6} {dict(each.codes)}")
        print(f"{len(traffic.replies):,} requests, {len(wrong)} wrong answers\n", flush=True)
        passed &= not wrong and all(each.passed for each in findings)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
