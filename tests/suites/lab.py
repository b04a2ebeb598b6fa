"""The processes, ports and files of a test, all gone when it ends."""

import atexit
import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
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

    def log(self):
        return self._log.read_text(errors="replace")

    def until(self, ready):
        """Returns the first true result of `ready`."""
        deadline = time.monotonic() + PATIENCE
        while not (result := ready()):
            if self._popen.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"{self.name} did not start:\n{self.log()}")
            time.sleep(0.05)
        return result

    def logged_port(self, listener="[Ll]istening"):
        line = self.until(lambda: re.search(rf"{listener} on http://{LOOPBACK}:(\d+)\D", self.log()))
        return int(line[1])

    def stop(self):
        self._popen.send_signal(signal.SIGTERM)
        try:
            return self._popen.wait(PATIENCE)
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

    def start_levee(self, origin_port, *flags):
        """Returns its port. A sanitizer's finding fails the test when the lab closes."""
        self.levee = self.start([os.environ["LEVEE_BINARY"], *flags, "--origin", f"{LOOPBACK}:{origin_port}",
                                 "--listen", f"{LOOPBACK}:0", "--admin", f"{LOOPBACK}:0"])
        self.callback(expect_clean_exit, self.levee)
        return self.levee.logged_port()


def expect_clean_exit(process):
    if status := process.stop():
        raise AssertionError(f"{process.name} ended with {status}:\n{process.log()}")


def run(command, **options):
    """Returns what the command prints."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise AssertionError(f"{command[0]} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout
