import os

import pytest

from wordsight.devices import policy


@pytest.mark.parametrize(
    ("quota", "cores"), [("250000 100000\n", 3), ("50000 100000\n", 1), ("max 100000\n", 64)]
)
def test_a_container_uses_only_the_cores_that_it_may(quota, cores, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(policy, "CPU_QUOTA", tmp_path / "cpu.max")
    policy.CPU_QUOTA.write_text(quota)
    assert policy.usable_cores() == cores
