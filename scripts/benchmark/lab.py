"""The processes, ports and files of one measurement, all gone when it ends."""

import asyncio
import contextlib
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = "127.0.0.1"

# Below the kernel's range for outgoing connections, so that none takes a port before its server binds it.
PORTS = random.sample(range(20000, 32000), 12000)


class Void(Exception):
    """A measurement does not count, for the reason given."""


# What a server that breaks off, hangs or talks nonsense causes.
FAILURES = (Void, OSError, EOFError)


def free_port() -> int:
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((LOOPBACK, port := PORTS.pop()))
            return port


def pinned(cpu: int | None, command: list[str]) -> list[str]:
    return command if cpu is None else ["taskset", "--cpu-list", str(cpu), *command]


def family(pid: int) -> Iterator[int]:
    """A process and its descendants."""
    yield pid
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == pid:
                yield from family(int(stat.parent.name))


@dataclass
class Process:
    popen: subprocess.Popen[bytes]
    log: Path

    def cpu_nanoseconds(self) -> dict[int, int]:
        """User plus system time of all threads, by process. /proc/PID/stat would give only 10 ms ticks."""
        times = {}
        for pid in family(self.popen.pid):
            clock = ~pid << 3 | 2  # What clock_getcpuclockid(3) returns; Python lacks it.
            with contextlib.suppress(OSError):
                times[pid] = time.clock_gettime_ns(clock)
        return times

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.popen.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.popen.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.popen.send_signal(signal.SIGCONT)

    async def until(self, ready: Callable[[], Awaitable[bool]]) -> None:
        deadline = time.monotonic() + 30
        while self.popen.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(*FAILURES):
                if await ready():
                    return
            await asyncio.sleep(0.05)
        raise Void(f"a server did not start (exit {self.popen.returncode}): {self.log.read_text()[-500:]}")

    def kill(self) -> None:
        if self.popen.poll() is None:
            for pid in list(family(self.popen.pid)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self.popen.wait()


class Lab(contextlib.ExitStack):
    def folder(self, name: str) -> Path:
        temporary = tempfile.TemporaryDirectory(prefix=f"bench-{name}-", ignore_cleanup_errors=True)
        folder = Path(self.enter_context(temporary))
        folder.chmod(0o755)  # Under root, nginx's workers are another user.
        return folder

    def spawn(self, command: list[str], folder: Path, cpu: int | None) -> Process:
        log = folder / "log"
        with log.open("wb") as output:
            popen = subprocess.Popen(
                pinned(cpu, command), cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        process = Process(popen, log)
        self.callback(process.kill)
        return process
