"""How several proxies and Redis nodes behave together, with default settings. The peers do without Redis."""

import asyncio
import re
import statistics
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from .client import BROWSER, connect, get_all, get_json, request
from .contenders import Contender, Levee, Proxy, Setup
from .crowd import arrival, connect_crowd
from .lab import Lab, Void
from .origins import ScriptedOrigin, answered_at
from .redis import Node, start_nodes
from .row import Figures, Plan, Result
from .traffic import Traffic


@dataclass(frozen=True)
class Fleet:
    origin: ScriptedOrigin
    nodes: list[Node]
    proxies: list[Proxy]
    rounds: int


@dataclass(frozen=True)
class Scenario:
    title: str
    play: Callable[[Fleet], Awaitable[Figures]]
    proxies: int = 1
    weights: list[int] = field(default_factory=lambda: [1, 1, 1])
    max_age: int = 3600
    delay: float = 0
    memory: bool = True
    peers: bool = False

    async def measure(self, plan: Plan) -> Result:
        result = Result()
        for contender in plan.contenders:
            if self.peers or isinstance(contender, Levee):
                with result.voiding(contender.name), Lab() as lab:
                    result.figures[contender.name] = await self.play(await self.start(lab, contender, plan))
        return result

    async def start(self, lab: Lab, contender: Contender, plan: Plan) -> Fleet:
        origin = ScriptedOrigin(self.max_age, self.delay)
        await origin.start(lab)
        nodes = await start_nodes(lab, self.weights) if isinstance(contender, Levee) else []
        setup = Setup(origin.port, nodes, self.memory)
        proxies = [await contender.start(lab, setup) for _ in range(self.proxies)]
        return Fleet(origin, nodes, proxies, plan.rounds)


async def stampede(fleet: Fleet) -> Figures:
    """The median time of the rounds, and the most fetches in any."""
    rounds = [await one_stampede(fleet, f"/cold/{index}") for index in range(fleet.rounds)]
    medians = {name: statistics.median(figures[name] for figures in rounds) for name in rounds[0]}
    return medians | {"fetches": max(figures["fetches"] for figures in rounds)}


async def one_stampede(fleet: Fleet, path: str) -> Figures:
    origin = fleet.origin
    origin.fetches.clear()
    with Lab() as lab:
        crowds = [connect_crowd(lab, proxy.port, 100) for proxy in fleet.proxies]
        requests = [request(path, BROWSER | {"X-Proxy": str(index)}) for index in range(len(crowds))]
        await asyncio.sleep(0.2)  # For the proxies to accept them all.
        for clients in zip(*crowds):
            for client, message in zip(clients, requests):
                client.sendall(message)
        await asyncio.sleep(2)
        arrivals = [[await arrival(client, origin.size) for client in crowd] for crowd in crowds]

    # A proxy that fetched for itself is timed from its own first answer, the others from the fleet's.
    answered = {int(fetch.fields["x-proxy"]): fetch.answered for fetch in reversed(origin.fetches)}
    leader = min(answered, key=answered.__getitem__)
    waits = [
        [(moment - answered.get(index, answered[leader])) * 1000 for moment in moments]
        for index, moments in enumerate(arrivals) if index != leader
    ]
    figures: Figures = {"fetches": len(origin.fetches)}
    for number, wait in enumerate(sorted(waits, key=max), start=1):
        figures[f"other proxy {number}: ms to its first waiter"] = min(wait)
        figures[f"other proxy {number}: ms to its last waiter"] = max(wait)
    return figures


async def expiry(fleet: Fleet) -> Figures:
    origin, path = fleet.origin, "/busy"
    await asyncio.gather(*(get_all(proxy.port, [path], origin.size) for proxy in fleet.proxies))
    ports = [proxy.port for proxy in fleet.proxies]
    async with Traffic(path, origin.size, pause=0.02).to(ports * 5) as traffic:
        await asyncio.sleep(16)
    traffic.check()
    ages = [answer.asked - answered_at(answer.response) for answer in traffic.answers]
    return {
        "requests": len(traffic.answers),
        "fetches": len(origin.fetches),
        "clients that waited (over 100 ms)": sum(answer.took > 0.1 for answer in traffic.answers),
        "expired copies served": sum(age > origin.max_age for age in ages),
    }


async def balance(fleet: Fleet) -> Figures:
    origin, (first, second) = fleet.origin, fleet.proxies
    paths = [f"/key/{index}" for index in range(10_000)]
    await get_all(first.port, paths, origin.size)
    await asyncio.sleep(2)  # For the last writes to land and any leases to lapse.
    counts = [await node.key_count() for node in fleet.nodes]
    if sum(counts) < len(paths):
        raise Void(f"Redis holds only {sum(counts)} keys")
    fair = sum(counts) / sum(node.weight for node in fleet.nodes)

    origin.fetches.clear()
    await get_all(second.port, paths, origin.size)
    return {
        "keys in Redis": sum(counts),
        "fullest node over its share": max(n / node.weight for n, node in zip(counts, fleet.nodes)) / fair,
        "fetches by a second proxy": len(origin.fetches),
    }


async def jitter(fleet: Fleet) -> Figures:
    ttls = []
    async with connect(fleet.proxies[0].port) as connection:
        for index in range(1000):
            # Each is read straight after its fill, so that its age takes little off.
            _, hit = [await connection.get(f"/key/{index}") for _ in range(2)]
            status = hit.expect(fleet.origin.size).fields.get("cache-status", "")
            if not (match := re.search(r"hit;.*ttl=(\d+)", status)):
                raise Void(f"a second request was no hit: {status}")
            ttls.append(int(match[1]))
    names = ("shortest ttl", "first quartile", "median", "third quartile", "longest ttl")
    ttls.sort()
    return {name: ttls[(len(ttls) - 1) * quarter // 4] for quarter, name in enumerate(names)}


async def hot_key(fleet: Fleet) -> Figures:
    origin, (proxy,), path = fleet.origin, fleet.proxies, "/hot"
    async with Traffic(path, origin.size, pause=0.005).to([proxy.port] * 8) as traffic:
        started = time.monotonic()
        holders = await until_hot(proxy, path)
        noticed = time.monotonic() - started

        await asyncio.sleep(1)  # For the copies to be made.
        before = await reads_by_node(proxy)
        await asyncio.sleep(2)
        reads = [count - before[name] for name, count in (await reads_by_node(proxy)).items()]
        if traffic.errors or not sum(reads):
            raise Void(f"{traffic.errors} errors and {sum(reads)} reads with every node up")

        origin.fetches.clear()
        for node in fleet.nodes:
            if node.name in holders[:2]:
                node.process.kill()
        await asyncio.sleep(3)
    return {
        "seconds until listed": noticed,
        "nodes that hold it": len(holders),
        "% of its reads on the busiest": 100 * max(reads) / sum(reads),
        "fetches after two are killed": len(origin.fetches),
        "errors after two are killed": traffic.errors,
    }


async def until_hot(proxy: Proxy, path: str) -> list[str]:
    """The names of the key's nodes, once it is listed."""
    for _ in range(500):
        for key in (await get_json(proxy.admin, "/hot-keys"))["keys"]:
            if key["url"].endswith(path):
                return list(key["nodes"])
        await asyncio.sleep(0.02)
    raise Void("the key was not listed as hot within 10 s")


async def reads_by_node(proxy: Proxy) -> dict[str, int]:
    return {node["name"]: node["reads"] for node in (await get_json(proxy.admin, "/ring"))["nodes"]}
