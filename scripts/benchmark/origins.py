"""Two backends: a fast one for load, and a scripted one that notes every fetch."""

import asyncio
import contextlib
import gzip
import os
import random
import string
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from email.utils import formatdate
from typing import Protocol

from .client import Response, get, read_head
from .contenders import HEALTH, PREFIX
from .lab import FAILURES, LOOPBACK, Lab, free_port
from .nginx import LUA_MODULES, nginx_command

LONG_LIVED = "public, max-age=3600"
FORMS = "/form/"  # Where the fast origin takes a POST.
MODIFIED = 1_700_000_000


class Origin(Protocol):
    port: int

    async def fetch_count(self) -> int: ...


def prose(size: int) -> bytes:
    """Text that compresses about as well as a page does."""
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(200)]
    return " ".join(chance.choices(words, k=size // 2)).encode()[:size]


def etag(size: int) -> str:
    """That of the fast origin's body."""
    return f'"{MODIFIED:x}-{size:x}"'


@dataclass
class FastOrigin:
    """nginx, with one body at every path: Python would be too slow to keep a proxy busy."""

    size: int
    cache_control: str
    port: int = field(default_factory=free_port)
    own_requests: int = 0
    text: bool = False  # The body is a page, which it sends gzipped to those who ask.
    vary: bool = False  # On the two fields that HAProxy can vary on.
    upload: int = 0  # The size that it takes a request's body to have, at any path.
    texts: Sequence[int] = ()  # Sizes of the uncompressed pages at /text/...?size=SIZE.
    blobs: Sequence[int] = ()  # Likewise of random bytes, at /blob/...?size=SIZE.
    tags: int = 0  # On each response, all its own: PATH-0, PATH-1 and so on.

    async def start(self, lab: Lab, cpu: int | None = None) -> None:
        folder = lab.folder("origin")
        files = {"body": prose(self.size) if self.text else os.urandom(self.size)}
        files |= {"body.gz": gzip.compress(files["body"])} if self.text else {}
        files |= {f"text{size}": prose(size) for size in self.texts}
        files |= {f"blob{size}": os.urandom(size) for size in self.blobs}
        for name, content in files.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o644)
            os.utime(folder / name, (MODIFIED, MODIFIED))
        variants = "add_header Vary Accept-Encoding,Referer; add_header X-Referer $http_referer;"
        tags = " ".join(f"$request_uri-{index}" for index in range(self.tags))
        uploads = f"""
            client_body_buffer_size 1m;
            location {PREFIX} {{ content_by_lua_block {{
                ngx.req.read_body()
                ngx.exit(#ngx.req.get_body_data() == {self.upload} and 204 or 400)
            }} }}
        """
        command = nginx_command(folder, main=LUA_MODULES if self.upload else "", http=f"""
            server {{
                listen {LOOPBACK}:{self.port};
                root {folder};
                add_header Cache-Control "{self.cache_control}";
                add_header Surrogate-Key "{tags}";
                {variants if self.vary else ""}
                {"default_type text/html; gzip_static on; gzip_proxied any;" if self.text else ""}
                {"gzip_vary on;" if self.text else ""}
                {uploads if self.upload else ""}
                location / {{ try_files /body =404; }}
                location /text/ {{ default_type text/html; try_files /text$arg_size =404; }}
                location /blob/ {{ try_files /blob$arg_size =404; }}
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
