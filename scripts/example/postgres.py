"""A private PostgreSQL cluster on loopback, with the default durability."""

import asyncio
import contextlib
import os
import secrets
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmark.lab import LOOPBACK, Lab, Process, Void, free_port


def program(name: str) -> str:
    """Debian keeps the server's programs off the path."""
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    return str(newest.with_name(name)) if newest else name


async def output_of(*command: str) -> str:
    done = await asyncio.to_thread(
        subprocess.run, command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise Void(f"{command[0]} failed: {done.stderr.strip()[-500:]}")
    return done.stdout.strip()


@dataclass(frozen=True)
class Postgres:
    conninfo: str

    async def query(self, sql: str) -> str:
        """One row a line."""
        options = ["--no-psqlrc", "--no-align", "--tuples-only"]
        return await output_of(program("psql"), *options, "--command", sql, self.conninfo)

    async def is_ready(self) -> bool:
        return await self.query("SELECT 1") == "1"


async def start_postgres(lab: Lab) -> Postgres:
    folder, port, password = lab.folder("postgres"), free_port(), secrets.token_hex()
    folder.chmod(0o700)
    for name, text in (("password", password), ("passfile", f"*:*:*:*:{password}")):
        (folder / name).touch(0o600)
        (folder / name).write_text(text)

    as_owner = []
    if os.geteuid() == 0:  # PostgreSQL does not run as root.
        for path in (folder, folder / "password"):
            shutil.chown(path, "postgres")
        as_owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]

    data = str(folder / "data")
    await output_of(
        *as_owner, program("initdb"), "--no-sync", "--no-locale", "--encoding=UTF8", "--username=example",
        "--auth=scram-sha-256", f"--pwfile={folder}/password", data)
    server = lab.spawn(
        [*as_owner, program("postgres"), "-D", data, "-h", LOOPBACK, "-p", str(port), "-k", ""], folder, None)
    lab.callback(shut_down, server)
    database = Postgres(
        f"host={LOOPBACK} port={port} user=example dbname=postgres passfile='{folder}/passfile'")
    await server.until(database.is_ready)
    return database


def shut_down(server: Process) -> None:
    """A killed server would leave its shared memory behind."""
    server.popen.send_signal(signal.SIGQUIT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        server.popen.wait(10)
