"""Messages through WebSockets to an origin that echoes them."""

import asyncio
import contextlib
import time

from .client import BROWSER, connect, read_head
from .contenders import PREFIX, Proxy
from .lab import FAILURES, LOAD_CPU, LOOPBACK, Lab, Void, free_port, staying_on
from .origins import Origin
from .work import Work

# The key and its answer are the example in RFC 6455.
UPGRADE = {
    "Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}
ACCEPTED = (
    b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n"
)
PAYLOAD = b"m" * 100
MESSAGE = bytes([0x81, 0x80 | len(PAYLOAD), 0, 0, 0, 0]) + PAYLOAD  # Masked with zeros.
ECHO = bytes([0x81, len(PAYLOAD)]) + PAYLOAD


class EchoOrigin:
    def __init__(self) -> None:
        self.port, self.echoes = free_port(), 0

    async def fetch_count(self) -> int:
        return self.echoes

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(*FAILURES, asyncio.CancelledError):
            while "upgrade" not in (await read_head(reader))[1]:
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            writer.write(ACCEPTED)
            while await reader.readexactly(len(MESSAGE)) == MESSAGE:
                self.echoes += 1
                writer.write(ECHO)


class Echoes(Work):
    """A message and its echo count as one request."""

    async def start_origin(self, lab: Lab) -> Origin:
        origin = EchoOrigin()
        lab.callback((await asyncio.start_server(origin.serve, LOOPBACK, origin.port, backlog=1024)).close)
        return origin

    async def load(self, proxy: Proxy, seconds: int) -> int:
        async def talk() -> int:
            async with connect(proxy.port) as connection, asyncio.timeout(seconds + 10):
                if (status := (await connection.get(PREFIX, BROWSER | UPGRADE)).status) != 101:
                    raise Void(f"an upgrade answered {status}")
                count = 0
                while time.monotonic() < end:
                    connection.writer.write(MESSAGE)
                    if await connection.reader.readexactly(len(ECHO)) != ECHO:
                        raise Void("an echo differs from its message")
                    count += 1
                return count

        end = time.monotonic() + seconds
        with staying_on(LOAD_CPU):
            return sum(await asyncio.gather(*(talk() for _ in range(self.connections))))
