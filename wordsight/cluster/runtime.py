"""The only way that Wordsight starts or joins Ray. By default, Ray contacts outside hosts."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FrameType
from urllib.parse import urlsplit

from wordsight.cluster.janitor import is_running, kill_marked, mark, marked_processes, owned_folder
from wordsight.errors import InvalidInput, Unavailable

NO_REPORTS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head sends one report even with reporting off. An invalid URL keeps it from connecting.
    "RAY_USAGE_STATS_REPORT_URL": "none:",
}
# By default Ray keeps all of a worker's output, and 3 GB of each of its own logs.
SMALL_LOGS = {"RAY_ROTATION_MAX_BYTES": "20000000", "RAY_ROTATION_BACKUP_COUNT": "2"}


@contextmanager
def connected(address: str | None = None) -> Iterator[None]:
    """Join the cluster at an address or, with none, run a private Ray on this machine."""
    # Ray is not imported yet, because it reads some environment variables on import.
    ray = sys.modules.get("ray")
    if ray and ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in ("auto", current):
            raise InvalidInput(
                f'This process has joined the Ray at {current}. Name that, or "auto".'
            )
        yield  # the caller made this connection, so leave it open
        return
    with _private() if address in (None, "local") else _joined(str(address)):
        yield


@contextmanager
def private_environment() -> Iterator[Path]:
    """Set the environment for a private Ray: loopback, a token, no reports, its own folder.

    Yields the folder to use as the head's HOME. It holds a cluster config, without which the head
    probes cloud metadata addresses to learn where it is running.
    """
    with owned_folder() as folder:
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        private = {
            "RAY_TMPDIR": str(folder),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            # Prestarted workers lack Wordsight's runtime environment, so they would sit idle.
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
        }
        with _ray_environment(NO_REPORTS | SMALL_LOGS | private):
            yield folder


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _private() -> Iterator[None]:
    with private_environment() as home:
        import ray

        # Workers need the real HOME for the model cache and for cloud credentials.
        workers = {"env_vars": {"HOME": str(Path.home())}}
        try:
            with environment({"HOME": str(home)} | mark(home)):
                ray.init(
                    address="local",
                    include_dashboard=False,
                    runtime_env=workers,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            with _failing_if_ray_dies(home):
                yield
        finally:
            ray.shutdown()


@contextmanager
def _failing_if_ray_dies(home: Path) -> Iterator[None]:
    """Raise Unavailable in the block if a private Ray loses a daemon. Its calls would hang.

    Python runs signal handlers only on the main thread, so no other thread is interrupted.
    """
    daemons = {p.name(): p for p in marked_processes(home) if p.name() in ("raylet", "gcs_server")}
    deaths: list[str] = []

    hosts_handler = signal.getsignal(signal.SIGCHLD)

    def check(number: int, frame: FrameType | None) -> None:
        if callable(hosts_handler):
            hosts_handler(number, frame)
        dead = [name for name, process in daemons.items() if not is_running(process)]
        if dead and not deaths:
            deaths.append(f"Ray's {dead[0]} has died, perhaps for want of memory. Start again.")
            kill_marked(home)  # at once, so that no gateway goes on reporting health
            raise SystemExit(deaths[0])  # unlike an Exception, it is not swallowed on the way

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGCHLD, signal.signal(signal.SIGCHLD, check))
        try:
            yield
        finally:
            if deaths:
                raise Unavailable(deaths[0]) from None


@contextmanager
def _joined(address: str) -> Iterator[None]:
    mode = {"RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE", "token")}
    with _ray_environment(NO_REPORTS | mode):
        import ray

        if address != "auto":
            _check_reachable(address)
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except ray.exceptions.AuthenticationError:
            raise Unavailable(
                f"The Ray cluster at {address} needs its token. Set RAY_AUTH_TOKEN or, if it has "
                "none, RAY_AUTH_MODE=disabled."
            ) from None
        except (ConnectionError, RuntimeError) as error:
            raise Unavailable(f"The Ray cluster at {address} cannot be joined: {error}") from None
        try:
            yield
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Fail quickly if nothing listens at the address. Ray itself would retry for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError:
        raise InvalidInput(f"{address!r} is not a Ray address. Give HOST:PORT, or auto.") from None
    except OSError as error:
        raise Unavailable(f"No Ray cluster answers at {address}: {error}.") from None


@contextmanager
def _ray_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables, and make an already imported Ray reread them. It has no public way to."""
    with environment(variables):
        from ray._private import auto_init_hook, ray_constants
        from ray.cluster_utils import reset_auth_token_state

        # Never restored: a Ray call after the shutdown would start a Ray with unsafe defaults.
        auto_init_hook.enable_auto_connect = False
        ray_constants.ENABLE_RAY_CLUSTER = ray_constants.env_bool(
            ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, True
        )
        reset_auth_token_state()
        yield
