"""The processes, ports and files of one measurement, all gone when it ends."""

import asyncio
import contextlib
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = "127.0.0.1"
SERVER_CPU = 0
LOAD_CPU = 1  # wrk, the origin and Redis.
RAM_DISK = Path("/dev/shm")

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


@contextlib.contextmanager
def staying_on(cpu: int) -> Iterator[None]:
    """For this thread, and for the processes that it starts meanwhile."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def stat_fields(pid: int | str) -> list[bytes]:
    """From the state on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def family(pid: int) -> Iterator[int]:
    """A process and its descendants."""
    yield pid
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat_fields(stat.parent.name)[1]) == pid:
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

    def cpu_ticks(self) -> tuple[int, int]:
        """In user mode and in the kernel. They are samples, and good only for their proportion."""
        stats = [stat_fields(pid) for pid in family(self.popen.pid)]
        return sum(int(stat[11]) for stat in stats), sum(int(stat[12]) for stat in stats)

    def resident_bytes(self, peak: bool = False) -> int:
        """Of this process and its descendants."""
        status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in family(self.popen.pid))
        return 1024 * sum(map(int, re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+)", status)))

    def open_files(self) -> int:
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in family(self.popen.pid))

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


def cancel_on_signals() -> None:
    """Cancelling the current task unwinds its Labs, so that no server is left behind."""
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)


class Lab(contextlib.ExitStack):
    def folder(self, name: str, in_memory: bool = False) -> Path:
        """In memory only if there is room for a million files."""
        parent = RAM_DISK if in_memory and shutil.disk_usage(RAM_DISK).free > 6 * 2**30 else None
        temporary = tempfile.TemporaryDirectory("", f"bench-{name}-", parent, ignore_cleanup_errors=True)
        folder = Path(self.enter_context(temporary))
        folder.chmod(0o755)  # Under root, nginx's workers are another user.
        return folder

    def spawn(self, command: list[str], folder: Path, cpu: int | None, files: Sequence[int] = ()) -> Process:
        log = folder / "log"
        with log.open("wb") as output:
            popen = subprocess.Popen(
                pinned(cpu, command), cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                pass_fds=files)
        process = Process(popen, log)
        self.callback(process.kill)
        return process
