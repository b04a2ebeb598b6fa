"""What a fleet asks of Redis when it idles, fills and purges, and what a far larger one would."""

import asyncio
import collections
import contextlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from .client import Connection, connect, get_all
from .contenders import Levee, Proxy, Setup
from .lab import Lab
from .origins import ScriptedOrigin
from .purges import SITE, purge, until_logs_count
from .redis import Node, start_nodes
from .row import Figures, Plan

PROXIES, NODES, PROJECTED = 8, 8, 100
IDLE, FILL, PURGE = "an idle second", "a fill", "a purge"
FILLS, PURGES = 800, 40
COMMANDS, IN_SCRIPTS, MESSAGES, CPU = "commands", "commands inside scripts", "messages", "Redis CPU ms"
MONITORED = re.compile(r'\[\d+ (\S+)\] "(\w+)"(?: "([^"]*)")?')
SETTLE = 0.2


async def subscribers(node: Node, channel: str) -> int:
    return await node.integer(f"EVAL \"return redis.call('PUBSUB', 'NUMSUB', ARGV[1])[2]\" 0 {channel}")


@contextlib.asynccontextmanager
async def counting(node: Node, counts: Figures) -> AsyncIterator[None]:
    """A message counts once for each proxy that gets it."""
    async def watch(monitor: Connection) -> None:
        async for line in monitor.reader:
            if match := MONITORED.search(line.decode("latin-1")):
                client, command, argument = match.groups()
                counts[IN_SCRIPTS if client == "lua" else COMMANDS] += 1
                if command.upper() == "PUBLISH":
                    published[argument] += 1

    published = collections.Counter[str]()
    async with connect(node.port) as monitor:
        monitor.writer.write(b"MONITOR\r\n")
        await monitor.reader.readline()
        watcher = asyncio.create_task(watch(monitor))
        try:
            yield
        finally:
            watcher.cancel()
    for channel, count in published.items():
        counts[MESSAGES] += count * await subscribers(node, channel)


async def totals(
    nodes: Sequence[Node], act: Callable[[], Awaitable[object]], count: int | None, idle: Figures
) -> Figures:
    """What each of `count` acts, or else each second, costs all nodes beyond idling."""
    def cpu() -> float:
        return sum(sum(node.process.cpu_nanoseconds().values()) for node in nodes) / 1e6

    def net(what: str, total: float, seconds: float) -> float:
        return (total - seconds * idle.get(what, 0)) / (count or seconds)

    async def seconds_of_acting() -> float:
        started = time.monotonic()
        await act()
        await asyncio.sleep(SETTLE)
        return time.monotonic() - started

    counts: Figures = dict.fromkeys((COMMANDS, IN_SCRIPTS, MESSAGES), 0)
    async with contextlib.AsyncExitStack() as stack:
        for node in nodes:
            await stack.enter_async_context(counting(node, counts))
        seconds = await seconds_of_acting()
    figures = {what: net(what, total, seconds) for what, total in counts.items()}
    before, seconds = cpu(), await seconds_of_acting()  # Again, as MONITOR costs CPU time itself.
    return figures | {CPU: net(CPU, cpu() - before, seconds)}


async def costs(nodes: Sequence[Node], proxies: Sequence[Proxy], size: int) -> dict[str, Figures]:
    def new_paths(count: int) -> list[str]:
        return [f"/{time.monotonic_ns()}/{index}" for index in range(count)]

    async def fills() -> None:
        for proxy in proxies:
            await get_all(proxy.port, new_paths(FILLS // len(proxies)), size)

    async def purges() -> None:
        for index, path in enumerate(new_paths(PURGES)):
            await purge(proxies[index % len(proxies)], urls=[SITE + path])
            await asyncio.sleep(0.02)  # Or purges would share heartbeats.

    await until_logs_count(proxies[0])
    await fills()  # For the scripts to be loaded and the connections made.
    idle = await totals(nodes, lambda: asyncio.sleep(4), None, {})
    fill = await totals(nodes, fills, FILLS, idle)
    return {IDLE: idle, FILL: fill, PURGE: await totals(nodes, purges, PURGES, idle)}


async def chatter(lab: Lab, levee: Levee, _: Plan) -> Figures:
    origin = ScriptedOrigin()
    await origin.start(lab)
    nodes, proxies, fleets = await start_nodes(lab, [1] * NODES), list[Proxy](), []
    for _half in range(2):
        proxies += [await levee.start(lab, Setup(origin.port, nodes)) for _ in range(PROXIES // 2)]
        fleets.append(await costs(nodes, proxies, origin.size))
    half, full = fleets
    figures: Figures = {}
    for work in full:
        figures |= {f"{work}: {what}": cost for what, cost in full[work].items()}
        figures[f"{work}: commands, times half the fleet's"] = full[work][COMMANDS] / half[work][COMMANDS]

    # Every proxy beats and hears of a purge, but only one takes part in a fill; the ratios above check that.
    # A beat reads the whole roster, so CPU time grows faster than this.
    for work, scale in ((IDLE, PROJECTED / PROXIES), (FILL, 1), (PURGE, PROJECTED / PROXIES)):
        for what, label in ((COMMANDS, COMMANDS), (MESSAGES, MESSAGES), (CPU, f"{CPU}, at least")):
            figures[f"projected to {PROJECTED} proxies, {work}: {label}"] = scale * full[work][what]
    return figures
