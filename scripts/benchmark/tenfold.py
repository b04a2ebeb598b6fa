"""Time and memory at the usual number of keys, routes, tags and connections, and at ten times it."""

import statistics
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from .client import connect
from .contenders import PREFIX, Levee, Need, Proxy, route_paths
from .cost import column, set_up, take_turn
from .idlers import check_idlers, park_idlers
from .lab import Lab, Void
from .memory import MIB
from .origins import Origin
from .purges import purge
from .row import Figures, Plan, Result
from .work import Scattered, Work
from .workloads import ROOMY, WORKLOADS

FACTORS = (1, 10)
TURNS = 3  # Of a second each, whatever the options say: there are eight proxies to measure.
PURGES = 10


@dataclass(frozen=True)
class Trial:
    work: Work
    origin: Origin
    proxy: Proxy

    def cpu_ms(self) -> float:
        """Since the proxy started."""
        return sum(self.proxy.process.cpu_nanoseconds().values()) / 1e6

    async def cpu_ms_of(self, job: Awaitable[object]) -> float:
        before = self.cpu_ms()
        await job
        return self.cpu_ms() - before


async def start(lab: Lab, levee: Levee, work: Work, route_count: int = 0) -> Trial:
    origin = await work.start_origin(lab)
    setup = replace(await set_up(lab, work, origin, workers=1), routes=route_paths(route_count))
    return Trial(work, origin, await levee.start(lab, setup))


async def keys(lab: Lab, levee: Levee, plan: Plan, factor: int) -> tuple[Trial, Figures]:
    count = max(1, plan.entries // 10) * factor
    trial = await start(lab, levee, Scattered("", size=100, urls=count, storage=ROOMY))
    return trial, {"count": count, "CPU ms to fill": await trial.cpu_ms_of(trial.work.fill(trial.proxy))}


async def routes(lab: Lab, levee: Levee, _: Plan, factor: int) -> tuple[Trial, Figures]:
    trial = await start(lab, levee, WORKLOADS["routes"], count := 200 * factor)
    figures: Figures = {"count": count, "CPU ms to start": trial.cpu_ms()}
    await trial.work.fill(trial.proxy)
    return trial, figures


async def tags(lab: Lab, levee: Levee, _: Plan, factor: int) -> tuple[Trial, Figures]:
    """The purges come after the fills, so every entry is checked against them."""
    async def purge_others() -> None:
        for order in range(PURGES):
            await purge(trial.proxy, tags=[f"other-{order}-{index}" for index in range(1000 * factor)])

    trial = await start(lab, levee, Work("", size=100, urls=10_000, tags=10 * factor))
    figures: Figures = {
        "on each of 10,000 responses": trial.work.tags,
        "CPU ms to fill": await trial.cpu_ms_of(trial.work.fill(trial.proxy)),
        f"purged, in {PURGES} purges": PURGES * 1000 * factor,
        "CPU ms to purge": await trial.cpu_ms_of(purge_others()),
    }
    await purge(trial.proxy, tags=[f"{PREFIX}0-{trial.work.tags - 1}"])
    async with connect(trial.proxy.port) as connection:
        if (await connection.get(f"{PREFIX}0")).is_hit():
            raise Void("a response outlived a purge of its last tag")
    return trial, figures


async def connections(lab: Lab, levee: Levee, _: Plan, factor: int) -> tuple[Trial, Figures]:
    trial, count = await start(lab, levee, Work("", needs=Need.IDLERS)), 1000 * factor
    await trial.work.fill(trial.proxy)
    opening = await trial.cpu_ms_of(park_idlers(lab, trial.proxy, trial.work.size, count))
    check_idlers(trial.proxy, count)
    return trial, {"idle": count, "CPU ms to accept and answer once": opening}


Dimension = Callable[[Lab, Levee, Plan, int], Awaitable[tuple[Trial, Figures]]]


async def compare(dimension: Dimension, levee: Levee, plan: Plan) -> list[Figures]:
    """For each factor. The sizes take turns, since a machine's speed drifts."""
    with Lab() as lab:
        trials = [await dimension(lab, levee, plan, factor) for factor in FACTORS]
        rounds = [
            [await take_turn(trial.work, trial.proxy, trial.origin, 1) for trial, _ in trials]
            for _ in range(TURNS)
        ]
        for (trial, figures), turns in zip(trials, zip(*rounds)):
            figures["CPU µs a hit"] = statistics.median(turn.microseconds for turn in turns)
            figures["resident MiB"] = trial.proxy.process.resident_bytes() / MIB
    return [figures for _, figures in trials]


class Tenfold:
    title = "the usual size and ten times it (x10), one worker"

    async def measure(self, plan: Plan) -> Result:
        result = Result()
        for levee in (contender for contender in plan.contenders if isinstance(contender, Levee)):
            with result.voiding(levee.name):
                columns: dict[str, Figures] = {column(levee.name, factor): {} for factor in FACTORS}
                for dimension in (keys, routes, tags, connections):
                    for cells, figures in zip(columns.values(), await compare(dimension, levee, plan)):
                        cells |= {f"{dimension.__name__}: {label}": figures[label] for label in figures}
                result.figures |= columns
        return result
