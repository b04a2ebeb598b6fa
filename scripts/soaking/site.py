"""The backend: two origins over one set of books. A body can be computed from its path and its ETag."""

import asyncio
import contextlib
import functools
import hashlib
import json
import random
from collections import Counter
from dataclasses import dataclass, field

from benchmark.client import Response, read_head
from benchmark.lab import FAILURES, LOOPBACK, free_port

PAGES = [f"/pages/{section}/{index}" for section in range(10) for index in range(30)]
LIFETIMES = ("max-age=3600", "max-age=3600", "max-age=2", "max-age=1, stale-while-revalidate=30")

# The ways in which backends mark a personal page, or fail to.
ACCOUNTS: dict[str, dict[str, str]] = {
    "/account/private": {"Cache-Control": "private, max-age=60"},
    "/account/unmarked": {},
    "/account/lifetime": {"Cache-Control": "max-age=1"},
    "/account/express": {"Cache-Control": "public, max-age=0", "ETag": '"same"'},
}
CREDENTIALS = ("Cookie", "Authorization", "X-Api-Key")


@functools.lru_cache(maxsize=1024)
def body_of(path: str, etag: str) -> bytes:
    """A few pages are stored in pieces."""
    size = 1_200_000 if path in PAGES[5::100] else 300 * (1 + sum(path.encode()) % 40)
    size += 60_000 if path.startswith("/ballast/") else 0
    return hashlib.shake_128(f"{path} {etag}".encode()).hexdigest(size // 2).encode()


def version_in(etag: str) -> int:
    return int(etag.strip('"').partition("-")[0])


def tag_of(page: str) -> str:
    return "number-" + page.rpartition("/")[2]


@dataclass
class Site:
    dice: random.Random
    sabotaged: bool
    versions: Counter[str] = field(default_factory=Counter)
    fetches: Counter[str] = field(default_factory=Counter)
    likes: Counter[str] = field(default_factory=Counter)
    flushes: set[str] = field(default_factory=set)
    events: set[str] = field(default_factory=set)
    users: int = 0

    def slips(self) -> bool:
        return self.sabotaged and self.dice.random() < 0.1

    def get(self, path: str, fields: dict[str, str]) -> Response:
        if path in ACCOUNTS:
            user = "".join(fields.get(name.lower(), "") for name in CREDENTIALS)
            return Response(200, ACCOUNTS[path], user.encode())
        if path == "/welcome":
            cookie = fields["x-visit"]
            return Response(200, {"Cache-Control": "public, max-age=60", "Set-Cookie": cookie}, b"")
        if path.startswith("/users/"):
            return Response(200, {"Cache-Control": "no-store"}, b"")

        etag = f'"{self.versions[path]}-{fields.get("accept-language", "")}"'
        head = {"ETag": etag, "Content-Type": "text/html", "Cache-Control": "public, max-age=3600"}
        if path.startswith("/pages/"):
            lifetime = LIFETIMES[sum(path.encode()) % len(LIFETIMES)]
            head |= {"Cache-Control": f"public, {lifetime}", "Vary": "Accept-Language", "xkey": tag_of(path)}
        elif path.startswith("/cold/"):
            self.fetches[path] += 1
        if fields.get("if-none-match") == etag:
            return Response(304, head, b"")
        if self.slips():
            return Response(self.dice.choice([200, 500]), head | {"Cache-Control": "no-store"}, b"wrong")
        return Response(200, head, body_of(path, etag))

    def post(self, path: str, fields: dict[str, str], body: bytes) -> Response:
        if path == "/internal/likes":
            return self.flush(fields["idempotency-key"], body)
        if path == "/users":
            self.users += 1
            return Response(200 if self.slips() else 201, {"Location": f"/users/{self.users}"}, b"")
        if path == "/internal/clicks":
            self.events.update(json.loads(line)["body"] for line in body.splitlines())
        elif path != "/events":
            self.versions[path] += 1
        elif not self.slips():
            self.events.add(body.decode())
        return Response(200, {}, b"")

    def flush(self, key: str, body: bytes) -> Response:
        counts = json.loads(body)["counts"]
        if key not in self.flushes:
            self.flushes.add(key)
            self.likes.update({count["key"]: count["delta"] for count in counts})
        totals = [{"key": count["key"], "total": self.likes[count["key"]]} for count in counts]
        return Response(200, {}, json.dumps({"counts": totals}).encode())


class Origin:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.port = free_port()
        self.running = asyncio.Event()
        self.running.set()
        self.connections: set[asyncio.StreamWriter] = set()

    async def start(self) -> None:
        self.server = await asyncio.start_server(self.serve, LOOPBACK, self.port, backlog=1024)

    def kill(self) -> None:
        self.server.close()
        for writer in self.connections:
            writer.transport.abort()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        site = self.site
        self.connections.add(writer)
        with contextlib.closing(writer), contextlib.suppress(*FAILURES, asyncio.CancelledError):
            while True:
                (method, path, _), fields = await read_head(reader)
                body = await reader.readexactly(int(fields.get("content-length", 0)))
                answer = site.get(path, fields) if method == "GET" else site.post(path, fields, body)
                # The answer ages on its way, so that purges overtake it and crowds gather behind it.
                await asyncio.sleep(0.1 if path.startswith("/cold/") else site.dice.expovariate(50))
                await self.running.wait()
                await self.send(writer, answer)
        self.connections.remove(writer)

    async def send(self, writer: asyncio.StreamWriter, answer: Response) -> None:
        head = f"HTTP/1.1 {answer.status} \r\n" + "".join(f"{k}: {v}\r\n" for k, v in answer.fields.items())
        if len(answer.body) < 2 or self.site.dice.random() < 0.7:
            writer.write(f"{head}Content-Length: {len(answer.body)}\r\n\r\n".encode() + answer.body)
        else:
            middle = len(answer.body) // 2
            first, rest = answer.body[:middle], answer.body[middle:]
            writer.write(f"{head}Transfer-Encoding: chunked\r\n\r\n{middle:x}\r\n".encode() + first)
            await asyncio.sleep(0.01)
            writer.write(b"\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(rest), rest))
        await writer.drain()
