"""Invalidation by unsafe methods: how soon it is seen, and what a stream of it costs."""

import asyncio
import time

from .client import connect, get_all
from .contenders import Levee, Proxy, Setup
from .fleet import Fleet
from .lab import Lab, Void
from .origins import FORMS, LONG_LIVED, FastOrigin, answered_at
from .redis import start_nodes
from .row import Figures, Plan, spread

POSTS_A_SECOND = 5000
POSTERS = 50
PAGES = [f"/page/{index}" for index in range(1000)]


async def post_seen(fleet: Fleet) -> Figures:
    """Timed from the POST's answer to the end of the first GET that shows the change."""
    path, delays, stale = "/page", [], 0
    async with connect(fleet.proxies[0].port) as near, connect(fleet.proxies[1].port) as far:
        for _ in range(300):
            await far.get(path)
            changed = answered_at(await near.post(path))
            posted = time.monotonic()
            while answered_at((await far.get(path)).expect(fleet.origin.size)) < changed:
                if time.monotonic() > posted + 5:
                    raise Void("the other proxy did not see a POST within 5 s")
            delays.append(time.monotonic() - posted)
            await near.get(path)
            changed = answered_at(await near.post(path))
            stale += answered_at(await near.get(path)) < changed
    figures = spread("seen through the other", delays) | {"slowest ms": 1000 * max(delays)}
    return figures | {"old answers through the same proxy": stale}


async def post_stream(lab: Lab, levee: Levee, plan: Plan) -> Figures:
    origin = FastOrigin(1024, LONG_LIVED)
    await origin.start(lab)
    nodes = await start_nodes(lab, [1, 1, 1])
    proxies = [await levee.start(lab, Setup(origin.port, nodes)) for _ in range(2)]
    for proxy in proxies:
        await get_all(proxy.port, PAGES, origin.size)

    # Memory that is level is the same after the second stretch as after the first.
    figures: Figures = {}
    for label, seconds in (("no POSTs", 0), ("first stretch", 8), ("second stretch", 8)):
        rate, *ratios = await asyncio.gather(
            post_steadily(proxies, label.replace(" ", "-"), seconds),
            *(hit_ratio(proxy, seconds) for proxy in proxies))
        figures |= {
            f"{label}: POSTs a second": round(rate),
            f"{label}: % hits": 100 * min(ratios),
            f"{label}: MiB in the proxies": sum(proxy.process.resident_bytes() for proxy in proxies) / 2**20,
            f"{label}: MiB in Redis": sum(node.process.resident_bytes() for node in nodes) / 2**20,
        }
    return figures


async def post_steadily(proxies: list[Proxy], name: str, seconds: int) -> float:
    """Each POST goes to a URL of its own. Returns the rate that was reached."""
    started, total = time.monotonic(), POSTS_A_SECOND * seconds

    async def post(first: int) -> None:
        async with connect(proxies[first % len(proxies)].port) as connection:
            for index in range(first, total, POSTERS):
                await asyncio.sleep(started + index / POSTS_A_SECOND - time.monotonic())
                if (status := (await connection.post(f"{FORMS}{name}/{index}")).status) != 204:
                    raise Void(f"a POST answered {status}")

    await asyncio.gather(*map(post, range(POSTERS)))
    return total / (time.monotonic() - started)


async def hit_ratio(proxy: Proxy, seconds: int) -> float:
    """Of one pass over the pages, which takes about that long."""
    hits = 0
    async with connect(proxy.port) as connection:
        for page in PAGES:
            hits += (await connection.get(page)).is_hit()
            await asyncio.sleep(0.8 * seconds / len(PAGES))
    return hits / len(PAGES)
