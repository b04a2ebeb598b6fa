"""Load from wrk."""

import asyncio
import json
from pathlib import Path

from .client import BROWSER
from .lab import LOOPBACK, Lab, Void

CONNECTIONS = 64


async def load(port: int, prefix: str, urls: int, size: int, seconds: int, cpu: int) -> int:
    """Returns how many requests were answered, all of them well."""
    command = [
        "wrk", "--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}s", "--timeout=10s",
        f"--script={Path(__file__).with_name('wrk.lua')}",
        *(f"--header={name}: {value}" for name, value in BROWSER.items()),
        f"http://{LOOPBACK}:{port}", prefix, str(urls),
    ]
    with Lab() as lab:
        wrk = lab.spawn(command, lab.folder("wrk"), cpu)
        status = await asyncio.to_thread(wrk.popen.wait)
        last_line = wrk.log.read_text().strip().rpartition("\n")[2]
    if status != 0:
        raise Void(f"wrk failed: {last_line}")
    summary: dict[str, int] = json.loads(last_line)
    if summary["errors"] or not 0 < summary["requests"] * size <= summary["bytes"]:
        raise Void(f"wrk saw errors, short answers or none: {summary}")
    return summary["requests"]
