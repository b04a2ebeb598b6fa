"""The kinds of work whose CPU time is measured: how each is sent, and how its answers are checked."""

import asyncio
import functools
import gzip
import itertools
import random
import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

from .client import BROWSER, Response, connect, request
from .contenders import PREFIX, Need, Proxy
from .h2load import load as run_h2load
from .lab import LOAD_CPU, Lab, Void
from .origins import LONG_LIVED, FastOrigin, Origin
from .wrk import CONNECTIONS, Replay

FEW_URLS = 5000
SHORT_LIFE = 2
SURELY_EXPIRED = SHORT_LIFE + 1  # nginx counts whole seconds, and keeps an entry through its last.


def zipf(urls: int, count: int, exponent: float) -> list[int]:
    """The same draws in every run."""
    weights = itertools.accumulate(rank ** -exponent for rank in range(1, urls + 1))
    return random.Random(0).choices(range(urls), cum_weights=list(weights), k=count)


@dataclass(frozen=True)
class Work:
    """Hits, unless it says otherwise."""

    title: str
    size: int = 1024
    urls: int = 1000
    needs: Need = Need.NOTHING
    cacheable: bool = True
    cache_control: str = LONG_LIVED
    storage: int | None = None
    workers: Sequence[int] = (1,)
    connections: int = CONNECTIONS
    h2load: Sequence[str] = ()  # Options for h2load, which then takes the place of wrk.
    variants: Sequence[dict[str, str]] = ({},)  # Fields that each URL is filled and asked for with, in turn.
    conditions: dict[str, str] = field(default_factory=dict)  # Fields of all but the fills.
    upload: int = 0
    status: int = 200
    answer_size: int | None = None  # Once decoded, if it is not the whole body.
    coded: bool = False
    tags: int = 0

    def kind(self) -> object:
        """Equal for rows that move their bytes alike, and so want the same tuning."""
        paths = self.needs & (Need.TLS | Need.REDIS | Need.RANGES | Need.WEBSOCKETS)
        return max(self.size, 1024), self.upload, self.cacheable, self.coded, paths, self.h2load

    async def start_origin(self, lab: Lab) -> Origin:
        origin = FastOrigin(
            self.size, self.cache_control if self.cacheable else "no-store", text=self.coded,
            vary=len(self.variants) > 1, upload=self.upload, tags=self.tags)
        await origin.start(lab, LOAD_CPU)
        return origin

    def templates(self, conditions: dict[str, str]) -> list[bytes]:
        fields = BROWSER | conditions | ({"Content-Length": str(self.upload)} if self.upload else {})
        return [
            request(PREFIX + "{}", fields | variant, "POST" if self.upload else "GET") + b"u" * self.upload
            for variant in self.variants
        ]

    def in_order(self) -> Sequence[int]:
        return [url for url in range(self.urls) for _ in self.variants]

    def numbers(self) -> Sequence[int]:
        """Those of one turn's URLs."""
        return self.in_order()

    def targets(self) -> list[str]:
        return [f"{PREFIX}{index}" for index in range(self.urls)]

    async def fill(self, proxy: Proxy) -> None:
        # The second pass warms the proxy up, and a cache may admit a URL only then.
        for _ in range(2 if self.urls <= FEW_URLS else 1):
            if Need.TLS in self.needs:
                await run_h2load(proxy.secure, self.targets(), self.size, [f"--requests={self.urls}"], None)
            elif self.cacheable:
                await Replay(self.templates({}), self.in_order(), self.connections).once(proxy.port, LOAD_CPU)

    async def load(self, proxy: Proxy, seconds: int) -> int:
        """Returns how many requests were answered."""
        size = self.size if Need.TLS in self.needs else await self.probe(proxy)
        if self.h2load:
            fields = (f"--header={name}: {value}" for name, value in self.conditions.items())
            options = [*self.h2load, *fields, self.extent(seconds)]
            port, scheme = (proxy.secure, "https") if Need.TLS in self.needs else (proxy.port, "http")
            return await run_h2load(port, self.targets(), size, options, LOAD_CPU, scheme, self.status)
        replay = Replay(self.templates(self.conditions), self.numbers(), self.connections)
        return await replay.repeat(proxy.port, size, seconds, LOAD_CPU)

    def extent(self, seconds: int) -> str:
        """The option that ends a turn of h2load."""
        return f"--duration={seconds}"

    async def probe(self, proxy: Proxy) -> int:
        """Looks closely at one answer of each kind, and returns the size that wrk is to find for all."""
        for template, variant in zip(self.templates(self.conditions), self.variants):
            async with connect(proxy.port) as connection:
                response = await connection.ask(template.replace(b"{}", b"0"))
            self.check(response, variant)
        return len(response.body)

    def check(self, response: Response, variant: dict[str, str]) -> None:
        expected = {
            "content-encoding": "gzip" if self.coded else None,
            "x-referer": variant.get("Referer"),
            "x-route": PREFIX if Need.ROUTES in self.needs else None,
        }
        if (fields := {name: response.fields.get(name) for name in expected}) != expected:
            raise Void(f"got {fields}, not {expected}")
        size = len(gzip.decompress(response.body) if self.coded else response.body)
        wanted = self.size if self.answer_size is None else self.answer_size
        if (response.status, size) != (self.status, wanted):
            raise Void(f"got {response.status} with {size} bytes, not {self.status} with {wanted}")

    def allows(self, fetches: int, requests: int) -> bool:
        return fetches == 0 if self.cacheable else fetches >= requests

    async def check_turn(self, proxy: Proxy, origin: Origin) -> None:
        """Whatever else must hold after a turn."""


class Handshakes(Work):
    """All of them full ones: h2load resumes no session."""

    def extent(self, seconds: int) -> str:
        return f"--requests={1024 * seconds}"  # Clients that reconnect outlive a --duration.


@functools.cache
def shuffled(count: int) -> "array[int]":
    return array("I", random.Random(0).sample(range(count), count))


class Scattered(Work):
    """Over more URLs than a turn asks for, in no order that a CPU's cache could profit from."""

    def numbers(self) -> Sequence[int]:
        numbers, first = shuffled(self.urls), random.randrange(self.urls)
        return numbers[first:] + numbers[:first]


@dataclass(frozen=True)
class Fills(Work):
    turns: list[range] = field(default_factory=list)

    def numbers(self) -> Sequence[int]:
        first = self.turns[-1].stop if self.turns else self.urls
        self.turns.append(range(first, first + 2_000_000))
        return self.turns[-1]

    def allows(self, fetches: int, requests: int) -> bool:
        return fetches >= requests

    async def check_turn(self, proxy: Proxy, origin: Origin) -> None:
        before = await origin.fetch_count()
        await Replay(self.templates({}), self.turns[-1][:100]).once(proxy.port)
        if fetches := await origin.fetch_count() - before:
            raise Void(f"{fetches} of 100 responses had not been stored")


@dataclass(frozen=True)
class Expiring(Work):
    """A turn starts with all entries expired and has a set length, so that the faster get no more hits."""

    expiries: dict[int, float] = field(default_factory=dict)  # By port.

    async def fill(self, proxy: Proxy) -> None:
        await super().fill(proxy)
        self.expiries[proxy.port] = time.monotonic() + SURELY_EXPIRED

    async def load(self, proxy: Proxy, seconds: int) -> int:
        await self.probe(proxy)
        await asyncio.sleep(self.expiries[proxy.port] - time.monotonic())
        draws = zipf(self.urls, 30_000 * seconds, exponent=1)
        await Replay(self.templates({}), draws).once(proxy.port, LOAD_CPU)
        self.expiries[proxy.port] = time.monotonic() + SURELY_EXPIRED
        return len(draws)

    def allows(self, fetches: int, requests: int) -> bool:
        return 0 < fetches < requests / 2
