"""What can be checked of the images without a container engine."""

import json
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from tests.needs import program
from wordsight.cluster.runtime import NO_REPORTS, SMALL_LOGS

DOCKER = Path(__file__).parents[2] / "docker"


def test_compose_accepts_its_file_and_publishes_only_on_loopback():
    command = [program("docker-compose"), "-f", DOCKER / "compose.yaml", "config", "--format=json"]
    services = json.loads(subprocess.check_output(command))["services"]
    assert services["wordsight"]["image"] == f"wordsight:{version('wordsight')}-cpu"
    assert {port["host_ip"] for port in services["wordsight"]["ports"]} == {"127.0.0.1"}
    assert services["redis"]["network_mode"] == "none"


def test_the_image_starts_ray_as_the_library_does():
    dockerfile = (DOCKER / "Dockerfile").read_text()
    variables = dict(re.findall(r"(\w+)=(\S+)", dockerfile.rpartition("\nENV ")[2]))
    assert (NO_REPORTS | SMALL_LOGS | {"RAY_AUTH_MODE": "token"}).items() <= variables.items()
    assert f"> {variables['HOME']}/ray_bootstrap_config.yaml" in dockerfile
