"""The processes, ports and files of a test, all gone when it ends."""

import atexit
import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LOOPBACK = "127.0.0.1"
PATIENCE = 120  # Seconds. A busy machine is slow, but only a failing test waits this long.


class Process:
    def __init__(self, command, folder, environment, **options):
        self.name = Path(command[0]).name
        descriptor, log = tempfile.mkstemp(dir=folder, prefix=self.name, suffix=".log")
        self._log = Path(log)
        with open(descriptor, "wb") as output:
            self._popen = subprocess.Popen(
                command, cwd=folder, env=os.environ | environment,
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)

    @property
    def pid(self):
        return self._popen.pid

    def log(self):
        return self._log.read_text(errors="replace")

    def until(self, ready):
        """Returns the first true result of `ready`."""
        deadline = time.monotonic() + PATIENCE
        while not (result := ready()):
            if self._popen.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"{self.name} did not get that far:\n{self.log()}")
            time.sleep(0.05)
        return result

    def logged_port(self, listener="[Ll]istening", scheme="http"):
        line = self.until(lambda: re.search(rf"{listener} on {scheme}://{LOOPBACK}:(\d+)\D", self.log()))
        return int(line[1])

    def descendants(self):
        """Their names, by id."""
        pids = [self.pid]
        for pid in pids:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                pids += map(int, children.read_text().split())
        return {pid: Path(f"/proc/{pid}/comm").read_text().strip() for pid in pids[1:]}

    def wait(self):
        return self._popen.wait(PATIENCE)

    def stop(self):
        self._popen.send_signal(signal.SIGTERM)
        try:
            return self.wait()
        finally:
            self._popen.kill()


class Lab(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="levee-suite-")))
        atexit.register(self.close)  # An interrupt makes unittest skip its cleanups.

    def start(self, command, environment=None, **options):
        process = Process(command, self.folder, environment or {}, **options)
        self.callback(process.stop)
        return process

    def start_levee(self, origin_port, *flags, origin_host=LOOPBACK, program=None):
        """Returns its port. A sanitizer's finding fails the test when the lab closes."""
        self.levee = self.start([*(program or [os.environ["LEVEE_BINARY"]]), *flags,
                                 "--origin", f"{origin_host}:{origin_port}",
                                 "--listen", f"{LOOPBACK}:0", "--admin", f"{LOOPBACK}:0"])
        self.callback(expect_clean_exit, self.levee)
        return self.levee.logged_port()

    def reserve_port(self):
        """It is kept from other tests, yet a server that sets SO_REUSEADDR can have it."""
        reservation = self.enter_context(socket.socket())
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((LOOPBACK, 0))
        return reservation.getsockname()[1]

    def start_redis(self, *settings):
        """Returns the process and its URL."""
        port = self.reserve_port()
        redis = self.start(["redis-server", "--bind", LOOPBACK, "--port", str(port), "--save", "", *settings])
        redis.until(lambda: "Ready to accept" in redis.log())
        return redis, f"redis://{LOOPBACK}:{port}"


def expect_clean_exit(process):
    if status := process.stop():
        raise AssertionError(f"{process.name} ended with {status}:\n{process.log()}")


def run(command, **options):
    """Returns what the command prints."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise AssertionError(f"{command[0]} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout
