"""The two backends: a fast one for load, and a scripted one that notes every fetch."""

import asyncio
import contextlib
import os
import time
from dataclasses import dataclass, field
from email.utils import formatdate

from .client import Response, get, read_head
from .contenders import HEALTH
from .lab import FAILURES, LOOPBACK, Lab, free_port
from .nginx import nginx_command

LONG_LIVED = "public, max-age=3600"
FORMS = "/form/"  # Where the fast origin takes a POST.


@dataclass
class FastOrigin:
    """nginx, with one body at every path: Python would be too slow to keep a proxy busy."""

    size: int
    cache_control: str
    port: int = field(default_factory=free_port)
    own_requests: int = 0

    async def start(self, lab: Lab, cpu: int | None = None) -> None:
        folder = lab.folder("origin")
        (folder / "body").write_bytes(os.urandom(self.size))
        (folder / "body").chmod(0o644)
        command = nginx_command(folder, f"""
            server {{
                listen {LOOPBACK}:{self.port};
                root {folder};
                location / {{ try_files /body =404; add_header Cache-Control "{self.cache_control}"; }}
                location {FORMS} {{ return 204; }}
                location = /status {{ stub_status; }}
            }}
        """)
        await lab.spawn(command, folder, cpu).until(self.is_ready)

    async def is_ready(self) -> bool:
        return (await get(self.port, HEALTH)).status == 200

    async def fetch_count(self) -> int:
        self.own_requests += 1
        accepts_handled_requests = (await get(self.port, "/status")).body.splitlines()[2]
        return int(accepts_handled_requests.split()[2]) - self.own_requests


@dataclass(frozen=True)
class Fetch:
    fields: dict[str, str]  # Of the request.
    answered: float


@dataclass
class ScriptedOrigin:
    """Answers after a delay, and says in X-Answered when it did."""

    max_age: int = 3600
    delay: float = 0
    size: int = 1024
    port: int = field(default_factory=free_port)
    fetches: list[Fetch] = field(default_factory=list)

    async def start(self, lab: Lab) -> None:
        server = await asyncio.start_server(self.serve, LOOPBACK, self.port, backlog=1024)
        lab.callback(server.close)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(*FAILURES, asyncio.CancelledError):
            while True:
                (_, path, _), fields = await read_head(reader)
                if path == HEALTH:
                    writer.write(b"HTTP/1.1 200 OK\r\nCache-Control: no-store\r\nContent-Length: 0\r\n\r\n")
                    continue
                await asyncio.sleep(self.delay)
                now = time.time()
                writer.write(self.response(now))
                self.fetches.append(Fetch(fields, now))

    def response(self, now: float) -> bytes:
        return (
            "HTTP/1.1 200 OK\r\n"
            f"Date: {formatdate(now, usegmt=True)}\r\n"
            "Content-Type: application/octet-stream\r\n"
            f"Content-Length: {self.size}\r\n"
            f"Cache-Control: public, max-age={self.max_age}\r\n"
            f"X-Answered: {now}\r\n\r\n"
        ).encode() + bytes(self.size)


def answered_at(response: Response) -> float:
    """When the scripted origin gave this response."""
    return float(response.fields["x-answered"])
