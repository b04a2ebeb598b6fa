"""CPU time a request. Requests a second would measure wrk, which is slower than the servers."""

import asyncio
import shutil
import signal
import statistics
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import h2load
from .contenders import Contender, Levee, Need, Proxy, Setup
from .idlers import check_idlers, park_idlers
from .lab import LOAD_CPU, SERVER_CPU, Lab, Void
from .origins import Origin
from .redis import start_nodes
from .row import Figures, Plan, Result
from .work import FEW_URLS, Scattered, Work

CPU = "CPU µs a request"
IDLE_BYTES = "resident bytes an idle connection"


@dataclass(frozen=True)
class Turn:
    requests: int
    fetches: int
    microseconds: float  # A request.
    user_ticks: int
    system_ticks: int


@dataclass
class Entrant:
    contender: Contender
    proxy: Proxy
    tuning: str
    turns: list[Turn] = field(default_factory=list)
    figures: Figures = field(default_factory=dict)


def column(name: str, workers: int) -> str:
    return name if workers == 1 else f"{name} x{workers}"


async def take_turn(work: Work, proxy: Proxy, origin: Origin, seconds: int) -> Turn:
    process = proxy.process
    earlier_fetches = await origin.fetch_count()
    (user, system), before = process.cpu_ticks(), process.cpu_nanoseconds()
    requests = await work.load(proxy, seconds)
    after, (later_user, later_system) = process.cpu_nanoseconds(), process.cpu_ticks()
    fetches = await origin.fetch_count() - earlier_fetches
    if not work.allows(fetches, requests):
        raise Void(f"{fetches} of {requests} requests reached the origin")
    await work.check_turn(proxy, origin)
    nanoseconds = sum(spent - before.get(pid, 0) for pid, spent in after.items())
    return Turn(requests, fetches, nanoseconds / requests / 1000, later_user - user, later_system - system)


@dataclass(frozen=True)
class Cost:
    """The row of one kind of work: each contender is filled once, and then they take turns."""

    work: Work

    @property
    def title(self) -> str:
        return self.work.title

    async def measure(self, plan: Plan) -> Result:
        work = replace(self.work, urls=plan.entries) if isinstance(self.work, Scattered) else self.work
        result, entrants = Result(), dict[str, Entrant]()
        with Lab() as lab:
            origin = await work.start_origin(lab)
            for contender in plan.contenders:
                for workers in work.workers if contender.can(work.needs) else ():
                    with result.voiding(name := column(contender.name, workers)):
                        setup = await set_up(lab, work, origin, workers)
                        entrants[name] = await enter(lab, work, contender, setup, origin, plan)

            for _ in range(plan.rounds):
                for name, entrant in entrants.items():
                    if name not in result.void:
                        with result.voiding(name):
                            entrant.turns.append(await take_turn(work, entrant.proxy, origin, plan.seconds))

            for name, entrant in entrants.items():
                if name not in result.void:
                    with result.voiding(name):
                        await check_needs(work, entrant)
                        if plan.profile and isinstance(entrant.contender, Levee):
                            await profile(work, entrant.proxy, plan.seconds, profile_of(name, plan.profile))
                        summarise(name, entrant, result)
        return result


async def set_up(lab: Lab, work: Work, origin: Origin, workers: int) -> Setup:
    """Several workers are not pinned, so they may share a CPU with the load."""
    redis = await start_nodes(lab, [1], LOAD_CPU) if Need.REDIS in work.needs else []
    return Setup(
        origin.port, redis, not redis, work.cacheable, SERVER_CPU if workers == 1 else None,
        certificate=h2load.make_certificate(lab.folder("tls")) if Need.TLS in work.needs else None,
        needs=work.needs, storage=work.storage, workers=workers)


async def enter(
    lab: Lab, work: Work, contender: Contender, setup: Setup, origin: Origin, plan: Plan
) -> Entrant:
    """Starts a proxy for each tuning, and keeps the one that is cheapest in a trial on few URLs."""
    trial = replace(work, urls=min(work.urls, FEW_URLS))
    key, entrants = (contender.name, work.kind()), []
    tunings = [plan.tunings[key]] if key in plan.tunings else contender.tunings
    for tuning in tunings:
        entrant = Entrant(contender, await contender.start(lab, replace(setup, tuning=tuning)), tuning)
        await trial.fill(entrant.proxy)
        cost = (await take_turn(trial, entrant.proxy, origin, 1)).microseconds if len(tunings) > 1 else 0
        entrants.append((cost, entrant))
    best, *others = (entrant for _, entrant in sorted(entrants, key=lambda pair: pair[0]))
    plan.tunings[key] = best.tuning
    for other in others:
        other.proxy.process.kill()
    if trial.urls < work.urls:
        await work.fill(best.proxy)
    if Need.IDLERS in work.needs:
        best.figures[IDLE_BYTES] = round(await park_idlers(lab, best.proxy, work.size))
    return best


async def check_needs(work: Work, entrant: Entrant) -> None:
    if Need.IDLERS in work.needs:
        check_idlers(entrant.proxy)
    if Need.ACCESS_LOG in work.needs:
        await asyncio.sleep(0.3)  # For the last buffer.
        with entrant.proxy.process.log.open("rb") as log:
            lines = sum(1 for _ in log)
        if lines < 0.99 * (requests := sum(turn.requests for turn in entrant.turns)):
            raise Void(f"it logged {lines} of {requests} requests")


def profile_of(name: str, file: Path) -> Path:
    return file if name == Levee.name else file.with_name(f"{file.name}.{name.replace(' ', '-')}")


async def profile(work: Work, proxy: Proxy, seconds: int, file: Path) -> None:
    """A last turn under perf. It is not counted, as sampling costs the proxy time."""
    async def is_recording() -> bool:
        return data.stat().st_size > 0

    with Lab() as lab:
        data = lab.folder("perf") / "data"
        command = ["perf", "record", "-g", "-o", data.name, "-p", str(proxy.process.popen.pid)]
        perf = lab.spawn(command, data.parent, LOAD_CPU)
        await perf.until(is_recording)
        await work.load(proxy, seconds)
        perf.popen.send_signal(signal.SIGINT)
        if await asyncio.to_thread(perf.popen.wait) not in (0, -signal.SIGINT):
            raise Void(f"perf failed: {perf.log.read_text()[-500:]}")
        shutil.move(data, file)


def summarise(name: str, entrant: Entrant, result: Result) -> None:
    turns = entrant.turns
    costs = [turn.microseconds for turn in turns]
    median = statistics.median(costs)
    figures = result.figures[name] = {CPU: median, "best round": min(costs), "worst round": max(costs)}
    if Levee.name in result.figures:
        figures["times Levee's"] = median / result.figures[Levee.name][CPU]
    requests, fetches = sum(turn.requests for turn in turns), sum(turn.fetches for turn in turns)
    if 0 < fetches < requests:
        figures["% fetched"] = 100 * fetches / requests
    figures |= entrant.figures

    user, system = sum(turn.user_ticks for turn in turns), sum(turn.system_ticks for turn in turns)
    user_share = user / max(1, user + system)
    result.tunings[name] = entrant.tuning
    result.details[name] = {
        "user µs": median * user_share, "system µs": median * (1 - user_share), "rounds": costs,
        "requests": requests,
    }
