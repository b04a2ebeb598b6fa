"""What purges cost: their own time, fetches, and the speed of hits."""

import asyncio
import json
import statistics
import time
from collections.abc import Sequence

from . import wrk
from .client import BROWSER, connect, get, get_all
from .contenders import Levee, Proxy, Setup
from .cost import take_turn
from .fleet import Fleet, until_hot
from .lab import LOAD_CPU, LOOPBACK, SERVER_CPU, Lab, Void
from .origins import LONG_LIVED, FastOrigin, answered_at
from .redis import Node, start_nodes
from .row import Figures, Plan, spread
from .traffic import Traffic
from .workloads import WORKLOADS

SITE = f"http://{BROWSER['Host']}"
TIMED_PURGES = 300


async def purge(proxy: Proxy, **order: Sequence[str]) -> float:
    """Returns the seconds until its 200."""
    body = json.dumps(order).encode()
    async with connect(proxy.admin) as connection:
        started = time.perf_counter()
        response = await connection.post("/purge", body, {"Host": LOOPBACK})
        took = time.perf_counter() - started
    if response.status != 200:
        raise Void(f"a purge answered {response.status}")
    return took


async def until_logs_count(proxy: Proxy) -> None:
    """A new fleet's first purge takes seconds, by design. A URL with its host sets off no sweep."""
    await purge(proxy, urls=[SITE + "/unused"])


async def purge_latency(fleet: Fleet) -> Figures:
    async def series(label: str) -> Figures:
        times = []
        for index in range(TIMED_PURGES):
            times.append(await purge(fleet.proxies[index % len(fleet.proxies)], urls=[SITE + paths[index]]))
            await get_all(fleet.proxies[0].port, [paths[index]], fleet.origin.size)
        return spread(label, times) | {f"{label}: slowest ms": 1000 * max(times)}

    paths = [f"/page/{index}" for index in range(TIMED_PURGES)]
    await get_all(fleet.proxies[0].port, paths, fleet.origin.size)
    await until_logs_count(fleet.proxies[0])
    figures = await series("all nodes well")
    victim = fleet.nodes[0].process
    with victim.frozen():
        figures |= await series("one node frozen")
    await asyncio.sleep(2)  # For the proxies to readmit it.
    victim.kill()
    return figures | await series("one node dead")


async def sweep(lab: Lab, levee: Levee, plan: Plan) -> Figures:
    origin = FastOrigin(16, LONG_LIVED)
    await origin.start(lab)
    nodes = await start_nodes(lab, [1, 1, 1])
    # The last proxy has no memory tier, so that its hits feel what the sweep does to Redis.
    purger, _, _, forgetful = [
        await levee.start(lab, Setup(origin.port, nodes, memory)) for memory in (True, True, True, False)
    ]
    await wrk.fill(purger.port, "/many/", plan.entries)
    await until_logs_count(purger)
    if (filled := await key_count(nodes)) < plan.entries * 0.99:
        raise Void(f"Redis holds only {filled} keys")

    readers = {"memory": purger, "Redis": forgetful}
    before = await hit_times(readers, origin.size)
    # Of a million keys, the sweep has taken few by the last of these, so each matches nearly all.
    times = [await purge(purger, prefixes=["/many/"]) for _ in range(TIMED_PURGES)]
    unswept = await key_count(nodes)
    await asyncio.sleep(0.5)  # For the sweep to begin.
    during = await hit_times(readers, origin.size)
    if (left := await key_count(nodes)) > filled * 0.99:
        raise Void("nothing was swept while the hits were timed")

    figures: Figures = {"keys in Redis": filled, "keys left after the last purge": unswept}
    figures |= {"the first purge: ms": 1000 * times[0]} | spread("purges", times)
    for tier in before:
        figures |= spread(f"{tier} hits before", before[tier])
        figures |= spread(f"{tier} hits in the sweep", during[tier])
    return figures | {"keys left after those hits": left}


async def key_count(nodes: Sequence[Node]) -> int:
    return sum([await node.key_count() for node in nodes])


async def hit_times(readers: dict[str, Proxy], size: int) -> dict[str, list[float]]:
    """Those of each proxy's hits on one page, over the same few seconds."""
    async def time_hits(proxy: Proxy) -> list[float]:
        await get_all(proxy.port, ["/kept"] * 20, size)
        async with Traffic("/kept", size, pause=0.002).to([proxy.port]) as traffic:
            await asyncio.sleep(4)
        traffic.check()
        if not all(answer.response.is_hit() for answer in traffic.answers):
            raise Void("a page that was not purged missed")
        return [answer.took for answer in traffic.answers]

    return dict(zip(readers, await asyncio.gather(*map(time_hits, readers.values()))))


async def hot_purge(fleet: Fleet) -> Figures:
    origin, path = fleet.origin, "/hot"
    purger = fleet.proxies[0]
    fetches, purges = [], []
    ports = [proxy.port for proxy in fleet.proxies]
    async with Traffic(path, origin.size, pause=0.005).to(ports * 4) as traffic:
        await until_logs_count(purger)
        await until_hot(purger, path)
        for _ in range(4 * fleet.rounds):
            origin.fetches.clear()
            began = time.time()
            await purge(purger, urls=[SITE + path])
            purges.append((began, time.time()))
            await asyncio.sleep(0.3)
            fetches.append(len(origin.fetches))
    traffic.check()
    return {
        "requests": len(traffic.answers),
        "purges": len(purges),
        "fetches": sum(fetches),
        "most fetches for one purge": max(fetches),
        "responses older than a purge": sum(
            any(answered_at(answer.response) < began and ended < answer.asked for began, ended in purges)
            for answer in traffic.answers),
    }


async def records(lab: Lab, levee: Levee, plan: Plan) -> Figures:
    hit = WORKLOADS["hit"]
    origin = await hit.start_origin(lab)
    plain, laden = [
        await levee.start(lab, Setup(origin.port, await start_nodes(lab, [1], LOAD_CPU), cpu=SERVER_CPU))
        for _ in range(2)
    ]
    # The entries are older than the records, so every record could apply to them.
    for proxy in (plain, laden):
        await hit.fill(proxy)
    for batch in range(1000):
        names = [f"/gone/{100 * batch + index}" for index in range(100)]
        await purge(laden, urls=names[:40], prefixes=names[40:60], tags=names[60:])
    if b"\nlevee_purge_records 100000\n" not in (await get(laden.admin, "/metrics")).body:
        raise Void("the proxy does not hold 100,000 records")

    turns = [
        [(await take_turn(hit, proxy, origin, plan.seconds)).microseconds for proxy in (plain, laden)]
        for _ in range(plan.rounds)
    ]
    without, with_records = (statistics.median(costs) for costs in zip(*turns))
    return {
        "CPU µs a hit with none": without,
        "CPU µs a hit with 100,000": with_records,
        "% more": 100 * (with_records / without - 1),
    }
