"""Load from wrk."""

import asyncio
import json
from pathlib import Path

from .client import BROWSER
from .lab import LOOPBACK, Lab, Void

CONNECTIONS = 64


async def run(script: str, port: int, prefix: str, urls: int, seconds: int, cpu: int | None) -> str:
    """Returns the last line that the script printed."""
    command = [
        "wrk", "--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}s", "--timeout=10s",
        f"--script={Path(__file__).with_name(script)}",
        *(f"--header={name}: {value}" for name, value in BROWSER.items()),
        f"http://{LOOPBACK}:{port}", prefix, str(urls),
    ]
    with Lab() as lab:
        wrk = lab.spawn(command, lab.folder("wrk"), cpu)
        status = await asyncio.to_thread(wrk.popen.wait)
        last_line = wrk.log.read_text().strip().rpartition("\n")[2]
    if status != 0:
        raise Void(f"wrk failed: {last_line}")
    return last_line


async def load(port: int, prefix: str, urls: int, size: int, seconds: int, cpu: int) -> int:
    """Returns how many requests were answered, all of them well."""
    summary: dict[str, int] = json.loads(await run("wrk.lua", port, prefix, urls, seconds, cpu))
    if summary["errors"] or not 0 < summary["requests"] * size <= summary["bytes"]:
        raise Void(f"wrk saw errors, short answers or none: {summary}")
    return summary["requests"]


async def fill(port: int, prefix: str, urls: int) -> None:
    """Asks for each URL once, and for a few more."""
    if (outcome := await run("wrk_fill.lua", port, prefix, urls, seconds=600, cpu=None)) != "filled":
        raise Void(f"the fill did not end well: {outcome}")
