"""Connections that have had one answer each, and then stay silent."""

import asyncio
import socket

from .client import request
from .contenders import IDLE_CONNECTIONS, PREFIX, Proxy
from .lab import LOOPBACK, Lab, Void

BATCH = 50  # Fewer than the load has, so that the proxy needs no new threads or buffers for them.


async def park_idlers(lab: Lab, proxy: Proxy, size: int, count: int = IDLE_CONNECTIONS) -> float:
    """Returns the resident bytes that each costs the proxy."""
    before = proxy.process.resident_bytes()
    with Lab() as opened:
        clients: list[socket.socket] = []
        while len(clients) < count:
            clients += ask_together(opened, proxy, BATCH, size)
            await asyncio.sleep(0.002)
        # A process holds them, as this one may not have enough files for those of every contender.
        lab.spawn(["sleep", "1d"], lab.folder("idlers"), None, [client.fileno() for client in clients])
    await asyncio.sleep(0.2)
    return (proxy.process.resident_bytes() - before) / count


def ask_together(lab: Lab, proxy: Proxy, count: int, size: int) -> list[socket.socket]:
    """New connections, all of which ask before the first reads its answer."""
    clients = []
    for _ in range(count):
        clients.append(lab.enter_context(socket.create_connection((LOOPBACK, proxy.port), 20)))
        clients[-1].sendall(request(f"{PREFIX}0"))
    for client in clients:
        read_answer(client, size)
    return clients


def read_answer(client: socket.socket, size: int) -> None:
    answer = b""
    while len(answer.partition(b"\r\n\r\n")[2]) < size and (more := client.recv(65536)):
        answer += more
    if not answer.startswith(b"HTTP/1.1 200"):
        raise Void(f"a new connection got {answer[:40]!r}")


def check_idlers(proxy: Proxy, count: int = IDLE_CONNECTIONS) -> None:
    if (files := proxy.process.open_files()) < count:
        raise Void(f"it closed idle connections, and has {files} files open")
