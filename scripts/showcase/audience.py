"""Clients that keep asking, and are counted."""

import asyncio
import contextlib
import random
from collections.abc import Sequence
from dataclasses import dataclass

from benchmark.client import BROWSER, Connection, connect
from benchmark.contenders import Proxy
from benchmark.lab import FAILURES, Lab

FIELDS = BROWSER | {"Host": "demo.test"}
PAUSE = 0.02  # Seconds between a client's requests.


@dataclass
class Audience:
    proxies: Sequence[Proxy]
    size: int  # Of every page.
    asked: int = 0
    errors: int = 0

    async def read_once(self, paths: Sequence[str], clients: int) -> None:
        async def read(client: int) -> None:
            async with connect(self.port_of(client)) as connection:
                for path in paths[client::clients]:
                    await self.ask(connection, path)

        await asyncio.gather(*map(read, range(clients)))

    def keep_reading(self, lab: Lab, paths: Sequence[str], clients: int) -> None:
        """Until the lab closes."""
        for client in range(clients):
            lab.callback(asyncio.create_task(self.browse(self.port_of(client), paths)).cancel)

    def port_of(self, client: int) -> int:
        return self.proxies[client % len(self.proxies)].port

    async def browse(self, port: int, paths: Sequence[str]) -> None:
        while True:
            with contextlib.suppress(*FAILURES):
                async with connect(port) as connection:
                    while True:
                        await self.ask(connection, random.choice(paths))
                        await asyncio.sleep(PAUSE)
            self.errors += 1
            await asyncio.sleep(PAUSE)

    async def ask(self, connection: Connection, path: str) -> None:
        self.asked += 1
        (await connection.get(path, FIELDS)).expect(self.size)
