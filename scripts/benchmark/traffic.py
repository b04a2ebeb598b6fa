"""Steady requests for one URL, in the background."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from .client import Response, connect
from .lab import FAILURES, Void


@dataclass(frozen=True)
class Answer:
    asked: float
    took: float
    response: Response


@dataclass
class Traffic:
    path: str
    size: int
    pause: float
    answers: list[Answer] = field(default_factory=list)
    errors: int = 0
    running: bool = True

    @contextlib.asynccontextmanager
    async def to(self, ports: Sequence[int]) -> AsyncIterator["Traffic"]:
        """One client for each port in the list. Their last requests are waited for, and count."""
        clients = asyncio.gather(*(self.keep_asking(port) for port in ports))
        try:
            yield self
        finally:
            self.running = False
            await clients

    def check(self) -> None:
        if self.errors:
            raise Void(f"{self.errors} requests failed")

    async def keep_asking(self, port: int) -> None:
        while self.running:
            try:
                async with connect(port) as connection:
                    while self.running:
                        asked = time.time()
                        response = (await connection.get(self.path)).expect(self.size)
                        self.answers.append(Answer(asked, time.time() - asked, response))
                        await asyncio.sleep(self.pause)
            except FAILURES:
                self.errors += 1
                await asyncio.sleep(self.pause)
