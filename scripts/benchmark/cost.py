"""CPU time a request. Requests a second would measure wrk, which is slower than the servers."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import h2load, wrk
from .client import get_all
from .contenders import Contender, Levee, Proxy, Setup
from .lab import Lab, Void
from .origins import LONG_LIVED, FastOrigin
from .redis import start_nodes
from .row import Plan, Result

SERVER_CPU = 0
LOAD_CPU = 1  # wrk, the origin and Redis.
PREFIX = "/item/"


@dataclass(frozen=True)
class Cost:
    title: str
    size: int
    urls: int
    cacheable: bool = True
    memory: bool = True  # If not, hits come from Redis.
    tls: Sequence[str] = ()  # Options for h2load, which then takes the place of wrk.

    async def measure(self, plan: Plan) -> Result:
        result = Result()
        with Lab() as lab:
            origin = FastOrigin(self.size, LONG_LIVED if self.cacheable else "no-store")
            await origin.start(lab, LOAD_CPU)
            redis = [] if self.memory else await start_nodes(lab, [1], LOAD_CPU)
            certificate = h2load.make_certificate(lab.folder("tls")) if self.tls else None
            setup = Setup(origin.port, redis, self.memory, self.cacheable, SERVER_CPU, "", certificate)

            proxies = {}
            for contender in plan.contenders:
                if (self.memory or contender.reads_redis) and (contender.speaks_tls or not self.tls):
                    with result.voiding(contender.name):
                        best = await self.at_its_best(lab, contender, setup, origin)
                        proxies[contender.name], result.tunings[contender.name] = best

            costs: dict[str, list[float]] = {name: [] for name in proxies}
            for _ in range(plan.rounds):
                for name in [name for name in proxies if name not in result.void]:
                    with result.voiding(name):
                        costs[name].append(await self.cost(proxies[name], origin, plan.seconds))

        summarise({name: rounds for name, rounds in costs.items() if name not in result.void}, result)
        return result

    async def at_its_best(
        self, lab: Lab, contender: Contender, setup: Setup, origin: FastOrigin
    ) -> tuple[Proxy, str]:
        """Fills and tries a proxy for each tuning, and keeps the cheapest. The trial is its warm-up too."""
        trials = []
        for tuning in contender.tunings:
            proxy = await contender.start(lab, replace(setup, tuning=tuning))
            await self.fill(proxy)
            trials.append((await self.cost(proxy, origin, seconds=1), proxy, tuning))
        (_, best, tuning), *others = sorted(trials, key=lambda trial: trial[0])
        for _, other, _ in others:
            other.process.kill()
        return best, tuning

    def targets(self) -> list[str]:
        return [f"{PREFIX}{index}" for index in range(self.urls)]

    async def fill(self, proxy: Proxy) -> None:
        for _ in range(2):  # A cache may admit a URL only on its second request.
            if self.tls:
                await h2load.load(proxy.secure, self.targets(), self.size, [f"--requests={self.urls}"], None)
            else:
                await get_all(proxy.port, self.targets(), self.size)

    async def load(self, proxy: Proxy, seconds: int) -> int:
        if not self.tls:
            return await wrk.load(proxy.port, PREFIX, self.urls, self.size, seconds, LOAD_CPU)
        options = [*self.tls, f"--duration={seconds}"]
        return await h2load.load(proxy.secure, self.targets(), self.size, options, LOAD_CPU)

    async def cost(self, proxy: Proxy, origin: FastOrigin, seconds: int) -> float:
        """One turn, in microseconds a request."""
        earlier_fetches = await origin.fetch_count()
        before = proxy.process.cpu_nanoseconds()
        requests = await self.load(proxy, seconds)
        after = proxy.process.cpu_nanoseconds()
        fetches = await origin.fetch_count() - earlier_fetches
        if fetches > 0 if self.cacheable else fetches < requests:
            raise Void(f"{fetches} of {requests} requests reached the origin")
        return sum(spent - before.get(pid, 0) for pid, spent in after.items()) / requests / 1000


def summarise(costs: dict[str, list[float]], result: Result) -> None:
    medians = {name: statistics.median(rounds) for name, rounds in costs.items()}
    for name, rounds in costs.items():
        figures = {"CPU µs a request": medians[name], "best round": min(rounds), "worst round": max(rounds)}
        if Levee.name in medians:
            figures["times Levee's"] = medians[name] / medians[Levee.name]
        result.figures[name] = figures
