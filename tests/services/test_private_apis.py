"""What Wordsight uses of Ray that Ray does not promise to keep. No test here starts Ray.

test_connections.py and test_dispatch.py do the same for uvicorn, by its behaviour.
"""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import ray
from ray.serve.handle import DeploymentHandle
from wordsight_services.launch import ONE_MACHINE
from wordsight_services.replica import SERVE_ENVIRONMENT

from wordsight.cluster.runtime import private_environment

SERVE_VARIABLES = {
    name: value
    for name, value in (SERVE_ENVIRONMENT | ONE_MACHINE).items()
    if name.startswith("RAY_SERVE_")
}
# Prints what Ray has read, in a process that imported it before Wordsight set anything.
PROBE = """
import json, os, ray
from ray._common.usage import usage_lib
from ray._private import auto_init_hook, services
from ray._raylet import AuthenticationTokenLoader
from ray.serve._private import constants
from wordsight.cluster.runtime import private_environment

def token_is_current():
    sent = AuthenticationTokenLoader.instance().get_token_for_http_header()
    return os.environ["RAY_AUTH_TOKEN"] in str(sent)

def call_out(*arguments):
    raise AssertionError("Ray would start itself, or look for an outside address")

ray.init = services.node_ip_address_from_perspective = call_out
seen = {"serve": {n: float(v) for n, v in vars(constants).items() if isinstance(v, int | float)}}
with private_environment():
    token_is_current()
with private_environment():
    auto_init_hook.auto_init_ray()
    seen |= {
        "token": token_is_current(),
        "address": services.get_node_ip_address(),
        "reports": [usage_lib.usage_stats_enabled(), usage_lib._usage_stats_report_url()],
    }
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def seen():
    command = [sys.executable, "-c", PROBE]
    run = subprocess.run(command, env=os.environ | SERVE_VARIABLES, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_a_private_ray_takes_loopback_a_new_token_and_no_reports(seen):
    assert (seen["address"], seen["token"], seen["reports"]) == (
        "127.0.0.1",
        True,
        [False, "none:"],
    )


def test_serve_reads_its_variables(seen):
    constants = {name.removeprefix("RAY_SERVE_"): value for name, value in seen["serve"].items()}
    for name, value in SERVE_VARIABLES.items():
        assert constants[name.removeprefix("RAY_SERVE_")] == float(value), name


def test_a_handle_can_be_told_to_use_grpc():
    assert "_by_reference" in inspect.signature(DeploymentHandle.options).parameters


def test_rays_programs_know_the_names_that_wordsight_relies_on():
    root = Path(ray.__file__).parent
    with private_environment():
        # Lower-case names are options of Ray's C++ core.
        options = [n[4:] for n in [*os.environ, *ONE_MACHINE] if n[:4] == "RAY_" and n[4].islower()]
    core = (root / "core/src/ray/raylet/raylet").read_bytes()
    assert len(options) >= 4 and [name for name in options if name.encode() not in core] == []
    assert (root / "core/src/ray/gcs/gcs_server").exists()
    assert b"SPT_NOENV" in (root / "_raylet.so").read_bytes()
    usage = root / "dashboard/modules/usage_stats/usage_stats_head.py"
    assert "~/ray_bootstrap_config.yaml" in usage.read_text()
