"""The slowest hits, on a quiet proxy and while it has other work."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from . import wrk
from .client import BROWSER, connect, request
from .contenders import PREFIX, Contender, Levee, Need, Proxy, Setup
from .lab import LOAD_CPU, SERVER_CPU, Lab, Void, staying_on
from .metronome import URLS, Metronome
from .origins import LONG_LIVED, FastOrigin
from .purges import until_logs_count
from .redis import Node, start_nodes
from .resharding import Configured, change, start_etcd
from .row import Figures, Plan

PAGE_SIZE = 100_000
STORED = 20_000  # Entries for the purges to hit and the migration to move.


@dataclass
class Disturbances:
    proxy: Proxy
    nodes: list[Node]
    seconds: int
    fetches: int = 0  # The most that they may have caused.
    numbers: "itertools.count[int]" = field(default_factory=itertools.count)
    members: int = 3

    async def steadily(self, rate: int, act: Callable[[], Awaitable[None]]) -> None:
        started = time.monotonic()
        for index in range(1, rate * self.seconds + 1):
            await act()
            await asyncio.sleep(started + index / rate - time.monotonic())

    async def quiet(self) -> None:
        await asyncio.sleep(self.seconds)

    async def purges(self) -> None:
        async def purge() -> None:
            response = await connection.ask(request(f"/stored/{next(self.numbers) % STORED}", method="PURGE"))
            if response.status != 200:
                raise Void(f"a purge answered {response.status}")

        async with connect(self.proxy.port) as connection:
            await self.steadily(50, purge)

    async def compression(self) -> None:
        """New pages, each asked for until it comes gzipped."""
        async def compress() -> None:
            path = f"/text/{next(self.numbers)}?size={PAGE_SIZE}"
            self.fetches += 1
            for _ in range(100):
                response = await connection.get(path, BROWSER | {"Accept-Encoding": "gzip"})
                if (response.status, response.fields.get("content-encoding")) == (200, "gzip"):
                    return
                await asyncio.sleep(0.01)
            raise Void("a page did not come gzipped")

        async with connect(self.proxy.port) as connection:
            await self.steadily(20, compress)

    async def migration(self) -> None:
        """A node joins or leaves, again and again."""
        end = time.monotonic() + self.seconds
        while time.monotonic() < end:
            self.members = 4 if self.members == 3 else 3
            await change(self.proxy, "", self.nodes[:self.members])

    async def all_three(self) -> None:
        await asyncio.gather(self.purges(), self.compression(), self.migration())


async def tail(lab: Lab, contender: Contender, plan: Plan) -> Figures:
    with staying_on(LOAD_CPU):
        origin = FastOrigin(1024, LONG_LIVED, texts=[PAGE_SIZE])
        await origin.start(lab)
        nodes = []
        if isinstance(contender, Levee):
            nodes = await start_nodes(lab, [1] * 4)
            sections = {"etcd": await start_etcd(lab), "resharding": dict[str, object](switch_for="1s")}
            contender = Configured(contender.program, sections)
        needs = Need.PURGES | Need.COMPRESSION
        setup = Setup(origin.port, nodes[:3], cpu=SERVER_CPU, tuning=contender.tunings[0], needs=needs)
        proxy = await contender.start(lab, setup)
        await wrk.fill(proxy.port, PREFIX, URLS)

        work = Disturbances(proxy, nodes, plan.rounds * plan.seconds)
        phases = {"quiet": work.quiet, "compression": work.compression}
        if contender.can(Need.PURGES):
            await wrk.fill(proxy.port, "/stored/", STORED)
            phases["purges"] = work.purges
        if nodes:
            await until_logs_count(proxy)
            phases |= {"migration": work.migration, "all three": work.all_three}

        figures, metronome = Figures(), Metronome(lab, proxy.port, origin.size)
        await metronome.during(asyncio.ensure_future(asyncio.sleep(1)))
        fetches = await origin.fetch_count()
        for label, phase in phases.items():
            task = asyncio.ensure_future(phase())
            lab.callback(task.cancel)
            times = sorted(await metronome.during(task))
            await task
            for name, share in (("median", 0.5), ("p99", 0.99), ("p99.9", 0.999)):
                figures[f"{label}: {name} ms"] = 1000 * times[int(share * len(times))]
        if (missed := await origin.fetch_count() - fetches - work.fetches) > 0:
            raise Void(f"{missed} hits reached the origin")
        return figures
