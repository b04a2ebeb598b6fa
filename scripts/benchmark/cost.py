"""CPU time a request. Requests a second would measure wrk, which is slower than the servers."""

import statistics
from dataclasses import dataclass, replace

from . import wrk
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

    async def measure(self, plan: Plan) -> Result:
        result = Result()
        with Lab() as lab:
            origin = FastOrigin(self.size, LONG_LIVED if self.cacheable else "no-store")
            await origin.start(lab, LOAD_CPU)
            redis = [] if self.memory else await start_nodes(lab, [1], LOAD_CPU)
            setup = Setup(origin.port, redis, self.memory, self.cacheable, SERVER_CPU)

            proxies = {}
            for contender in plan.contenders:
                if self.memory or contender.reads_redis:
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

    async def fill(self, proxy: Proxy) -> None:
        for _ in range(2):  # A cache may admit a URL only on its second request.
            await get_all(proxy.port, (f"{PREFIX}{index}" for index in range(self.urls)), self.size)

    async def cost(self, proxy: Proxy, origin: FastOrigin, seconds: int) -> float:
        """One turn, in microseconds a request."""
        earlier_fetches = await origin.fetch_count()
        before = proxy.process.cpu_nanoseconds()
        requests = await wrk.load(proxy.port, PREFIX, self.urls, self.size, seconds, LOAD_CPU)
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
