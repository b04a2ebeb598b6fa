"""Load from wrk."""

import asyncio
import json
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .client import BROWSER, request
from .lab import LOOPBACK, Lab, Void

CONNECTIONS = 64
LONGEST_HEAD = 1000


async def execute(
    script: str, port: int, words: Sequence[str], files: dict[str, bytes], seconds: int, cpu: int | None,
    connections: int = CONNECTIONS,
) -> str:
    """Returns the last line that the script printed."""
    command = [
        "wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}s", "--timeout=10s",
        f"--script={Path(__file__).with_name(script)}",
        *(f"--header={name}: {value}" for name, value in BROWSER.items()),
        f"http://{LOOPBACK}:{port}", *words,
    ]
    with Lab() as lab:
        folder = lab.folder("wrk")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        wrk = lab.spawn(command, folder, cpu)
        status = await asyncio.to_thread(wrk.popen.wait)
        last_line = wrk.log.read_text().strip().rpartition("\n")[2]
    if status != 0:
        raise Void(f"wrk failed: {last_line}")
    return last_line


async def run(script: str, port: int, prefix: str, urls: int, seconds: int, cpu: int | None) -> str:
    return await execute(script, port, [prefix, str(urls)], {}, seconds, cpu)


@dataclass(frozen=True)
class Replay:
    """Each request is the next template, with the next number in place of its {}."""

    templates: Sequence[bytes]
    numbers: Iterable[int]
    connections: int = CONNECTIONS

    async def summary(self, port: int, mode: str, seconds: int, cpu: int | None) -> dict[str, int]:
        files = {
            "templates": b"".join(template + b"\0" for template in self.templates),
            "numbers": array("I", self.numbers).tobytes(),
        }
        line = await execute("wrk.lua", port, [mode], files, seconds, cpu, self.connections)
        return dict(json.loads(line))

    async def repeat(self, port: int, size: int, seconds: int, cpu: int | None) -> int:
        """Returns how many requests were answered, all of them well and with bodies of about that size."""
        summary = await self.summary(port, "repeat", seconds, cpu)
        requests = summary["requests"]
        most = (requests + self.connections) * (size + LONGEST_HEAD)
        if summary["errors"] or not requests or not requests * size <= summary["bytes"] <= most:
            raise Void(f"wrk saw errors, answers of the wrong size, or none: {summary}")
        return requests

    async def once(self, port: int, cpu: int | None = None) -> None:
        """One request for each number, and a 200 for each request."""
        summary = await self.summary(port, "once", 900, cpu)
        if "bytes" in summary:  # Only a run that the clock ends counts them.
            raise Void(f"not all requests were answered within 15 minutes: {summary}")
        if summary["errors"]:
            raise Void(f"answer {summary['requests']} was no 200")


def gets(prefix: str, numbers: Iterable[int]) -> Replay:
    return Replay([request(prefix + "{}")], numbers)


async def load(port: int, prefix: str, urls: int, size: int, seconds: int, cpu: int) -> int:
    """Returns how many requests were answered, all of them well."""
    return await gets(prefix, range(urls)).repeat(port, size, seconds, cpu)


async def fill(port: int, prefix: str, urls: int) -> None:
    """Asks for each URL once."""
    await gets(prefix, range(urls)).once(port)
