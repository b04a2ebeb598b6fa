"""A small HTTP/1.1 client that sends what a browser sends."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from typing import Any

from .lab import LOOPBACK, Void

# The host is part of a cache key, so it must be the same at every proxy.
BROWSER = {
    "Host": "bench.test",
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Language": "en-US,en;q=0.5",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Referer": "http://bench.test/",
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Site": "same-origin",
}


@dataclass(frozen=True)
class Response:
    status: int
    fields: dict[str, str]
    body: bytes

    def expect(self, size: int) -> "Response":
        if (self.status, len(self.body)) != (200, size):
            raise Void(f"got {self.status} with {len(self.body)} bytes, not 200 with {size}")
        return self

    def is_hit(self) -> bool:
        return "; hit" in self.fields.get("cache-status", "")


def request(path: str, fields: dict[str, str] = BROWSER, method: str = "GET") -> bytes:
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    return "\r\n".join(lines).encode()


async def read_head(reader: asyncio.StreamReader) -> tuple[list[str], dict[str, str]]:
    """The words of the first line, and the fields by their lower-case names."""
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    fields = (line.partition(":") for line in lines)
    return first.split(), {name.lower(): value.strip() for name, _, value in fields}


async def read_response(reader: asyncio.StreamReader) -> Response:
    first, fields = await read_head(reader)
    if first[1] == "304":
        body = b""
    elif "transfer-encoding" in fields:
        body = b""
        while size := int(await reader.readuntil(b"\r\n"), 16):
            body += (await reader.readexactly(size + 2))[:-2]
        await reader.readuntil(b"\r\n")
    else:
        body = await reader.readexactly(int(fields.get("content-length", 0)))
    return Response(int(first[1]), fields, body)


@dataclass(frozen=True)
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def get(self, path: str, fields: dict[str, str] = BROWSER) -> Response:
        return await self.ask(request(path, fields))

    async def post(self, path: str, body: bytes = b"", fields: dict[str, str] = BROWSER) -> Response:
        return await self.ask(request(path, fields | {"Content-Length": str(len(body))}, "POST") + body)

    async def ask(self, message: bytes) -> Response:
        self.writer.write(message)
        async with asyncio.timeout(10):
            return await read_response(self.reader)


@contextlib.asynccontextmanager
async def connect(port: int) -> AsyncIterator[Connection]:
    reader, writer = await asyncio.open_connection(LOOPBACK, port)
    with contextlib.closing(writer):
        yield Connection(reader, writer)


async def get(port: int, path: str) -> Response:
    """One plain request, for health checks and admin calls."""
    async with connect(port) as connection:
        return await connection.get(path, {"Host": f"{LOOPBACK}:{port}"})


async def get_json(port: int, path: str) -> Any:
    response = await get(port, path)
    if response.status != 200:
        raise Void(f"GET {path} answered {response.status}")
    return json.loads(response.body)


async def get_all(port: int, paths: Iterable[str], size: int) -> None:
    """Asks for each path once, over a few connections."""
    remaining = iter(paths)

    async def work() -> None:
        async with connect(port) as connection:
            for path in remaining:
                (await connection.get(path)).expect(size)

    await asyncio.gather(*(work() for _ in range(8)))
