"""Load from wrk on loopback."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.service import KEY

SCRIPT = """wrk.method = "POST"
wrk.body = io.open("{body}", "rb"):read("*a")
{headers}
function done(summary, latency)
  print("result", summary.requests / summary.duration * 1e6, latency:percentile(99), latency.max)
end
"""


class Call(NamedTuple):
    url: str
    body: bytes
    headers: tuple[tuple[str, object], ...] = (("Content-Type", "application/json"),)


class Load(NamedTuple):
    rate: float
    """Requests a second."""
    p99: float
    worst: float
    """In milliseconds, like `p99`."""


def load(call: Call, connections: int, seconds: int = 2) -> Load:
    with tempfile.TemporaryDirectory() as folder:
        body, script = Path(folder, "body"), Path(folder, "post.lua")
        body.write_bytes(call.body)
        headers = [*call.headers, ("Authorization", f"Bearer {KEY}")]
        lines = "\n".join(f'wrk.headers["{name}"] = "{value}"' for name, value in headers)
        script.write_text(SCRIPT.format(body=body, headers=lines))
        argv = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, call.url]
        printed = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    found = re.search(r"result\s+(\S+)\s+(\S+)\s+(\S+)", printed)
    if not found or "Non-2xx" in printed or "Socket errors" in printed:
        raise RuntimeError(f"{call.url} answered with errors: {printed}")
    return Load(float(found[1]), float(found[2]) / 1000, float(found[3]) / 1000)
