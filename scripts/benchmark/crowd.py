"""Many clients that ask at once, timed by the kernel, so that the measuring takes no CPU from the proxies."""

import asyncio
import socket
import struct

from .client import read_response
from .lab import LOOPBACK, Lab, Void

SO_TIMESTAMPNS = 35  # Linux's; Python has no name for it.
TIMESPEC = struct.Struct("ll")


def connect_crowd(lab: Lab, port: int, count: int) -> list[socket.socket]:
    crowd = [lab.enter_context(socket.create_connection((LOOPBACK, port), 10)) for _ in range(count)]
    for client in crowd:
        client.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        client.setblocking(False)
    return crowd


def receive(client: socket.socket) -> tuple[bytes, float]:
    """What is waiting in the socket, and when the last of it came."""
    try:
        data, stamps, _, _ = client.recvmsg(65536, socket.CMSG_SPACE(TIMESPEC.size))
    except BlockingIOError:
        raise Void("a client was not answered in time") from None
    if not data:
        raise Void("a client's connection was closed")
    if not stamps:
        raise Void("the kernel did not stamp an answer")
    seconds, nanoseconds = TIMESPEC.unpack(stamps[0][2])
    return data, float(seconds + nanoseconds / 1e9)


async def arrival(client: socket.socket, size: int) -> float:
    """When the last byte of the answer came. The whole answer must be waiting in the socket."""
    data, arrived = receive(client)
    reader = asyncio.StreamReader()
    reader.feed_data(data)
    reader.feed_eof()
    (await read_response(reader)).expect(size)
    return arrived
