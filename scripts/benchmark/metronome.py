"""Hits at a fixed rate, whatever became of the earlier ones. The kernel notes when each answer came."""

import asyncio
import collections
import socket
import time

from .client import request
from .contenders import PREFIX
from .crowd import connect_crowd, receive
from .lab import FAILURES, Lab, Void

RATE = 2000
URLS = 1000
CONNECTIONS = 256


class Metronome:
    def __init__(self, lab: Lab, port: int, size: int) -> None:
        self.size = size
        self.free = collections.deque(connect_crowd(lab, port, CONNECTIONS))
        self.requests = [request(f"{PREFIX}{index}") for index in range(URLS)]
        self.asked: dict[socket.socket, tuple[float, bytearray]] = {}
        self.waiting = collections.deque[tuple[float, bytes]]()  # For a connection, which is timed too.
        self.times: list[float] = []
        self.failure: Exception | None = None
        loop = asyncio.get_running_loop()
        for client in self.free:
            loop.add_reader(client, self.read, client)
            lab.callback(loop.remove_reader, client)

    async def during(self, task: "asyncio.Future[None]") -> list[float]:
        """The seconds that each answer took."""
        self.times, started, sent = [], time.monotonic(), 0
        while not task.done() and not self.failure:
            while sent < RATE * (time.monotonic() - started):
                self.waiting.append((time.time(), self.requests[sent % URLS]))
                self.send()
                sent += 1
            await asyncio.sleep(0.001)
        deadline = time.monotonic() + 10
        while self.asked and not self.failure:
            if time.monotonic() > deadline:
                raise Void(f"it fell over 10 s behind {RATE} requests a second")
            await asyncio.sleep(0.01)
        if self.failure:
            raise self.failure
        return self.times

    def send(self) -> None:
        if self.free and self.waiting:
            client, (since, message) = self.free.popleft(), self.waiting.popleft()
            self.asked[client] = since, bytearray()
            client.send(message)

    def read(self, client: socket.socket) -> None:
        try:
            data, arrived = receive(client)
            if client not in self.asked:
                raise Void("more came than was asked for")
            since, answer = self.asked[client]
            answer += data
            if (size := len(answer.partition(b"\r\n\r\n")[2])) < self.size:
                return
            if size > self.size or not answer.startswith(b"HTTP/1.1 200"):
                raise Void(f"got {bytes(answer[:12])!r} with {size} bytes")
            self.times.append(arrived - since)
            del self.asked[client]
            self.free.append(client)
            self.send()
        except FAILURES as failure:
            self.failure = failure
            asyncio.get_running_loop().remove_reader(client)
