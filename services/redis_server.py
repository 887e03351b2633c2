"""A private redis-server, for `--redis auto`."""

import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from wordsight.cluster.janitor import owned_folder

# The shell stops Redis when its input closes, which happens even if this process is killed.
SCRIPT = '"$0" "$1" & read -r _; kill -9 $!; wait'


@contextmanager
def private_redis() -> Iterator[str | None]:
    """Run Redis on loopback and yield its URL. Yields None if redis-server is not installed."""
    program = shutil.which("redis-server")
    if program is None:
        yield None
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    password = secrets.token_hex(16)
    with owned_folder() as folder:
        config = folder / "redis.conf"
        config.write_text(
            f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n'
            "maxmemory 256mb\nmaxmemory-policy allkeys-lru\n"
        )
        with subprocess.Popen(
            ["/bin/sh", "-c", SCRIPT, program, config],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            start_new_session=True,
        ):
            yield f"redis://:{password}@127.0.0.1:{port}"
