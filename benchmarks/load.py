"""Load from wrk and h2load, to loopback only and for a set time."""

import re
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# wrk reads length-prefixed requests from a file, and sends each once, in order.
_SCRIPT = """
local requests, sent = {}, 0
function init(args)
  local file = io.open(args[1], "rb")
  for length in function() return file:read("*l") end do
    requests[#requests + 1] = file:read(tonumber(length))
  end
  again = args[2] == "again"
end
function request()
  sent = sent + 1
  if sent > #requests and not again then wrk.thread:stop() end
  return requests[(sent - 1) % #requests + 1]
end
function done(summary, latency)
  local errors = summary.errors
  print("RESULT", summary.requests, summary.duration, latency:percentile(50),
    errors.status + errors.connect + errors.read + errors.write)
end
"""


class Load(NamedTuple):
    rate: float  # requests a second
    median_ms: float


def http_request(port: int, path: str, body: bytes = b"", kind: str = "application/json") -> bytes:
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
    if body:
        head += f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n"
    return f"{head}\r\n".encode() + body


def wrk(
    port: int, requests: Sequence[bytes], connections: int, seconds: int, again: bool = False
) -> Load:
    with tempfile.TemporaryDirectory() as folder:
        script, listing = Path(folder, "script.lua"), Path(folder, "requests")
        script.write_text(_SCRIPT)
        listing.write_bytes(b"".join(b"%d\n%b" % (len(each), each) for each in requests))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
        command += ["-s", script, f"http://127.0.0.1:{port}", "--", listing, "again" * again]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    count, microseconds, median, errors = map(float, output.partition("RESULT")[2].split()[:4])
    if errors or not count:
        raise RuntimeError(f"Requests failed:\n{output}")
    if not again and count > len(requests) - 2 * connections:
        raise RuntimeError("The round ran out of distinct requests. Shorten it.")
    # Requests still open at the end are half done on average, which matters to a slow server.
    return Load((count + connections / 2) / microseconds * 1e6, median / 1e3)


def h2load(address: str, method: str, messages: Sequence[bytes], seconds: int) -> float:
    """gRPC calls a second. h2load has one body, so each message gets its own connection."""
    headers = ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for number, message in enumerate(messages):
            body = Path(folder, str(number))
            body.write_bytes(struct.pack(">BI", 0, len(message)) + message)
            command = ["h2load", "-c1", "-m1", "--warm-up-time=1", f"-D{seconds}", "-d", body]
            command += [*headers, f"http://{address}/{method}"]
            runs.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        outputs = "".join(run.communicate()[0] for run in runs)
    calls = sum(map(int, re.findall(r"(\d+) succeeded", outputs)))
    # A failed gRPC call is a 200 too, but it has no body.
    if sum(map(int, re.findall(r"\((\d+)\) data", outputs))) < 100 * calls:
        raise RuntimeError("gRPC calls failed.")
    return calls / seconds
