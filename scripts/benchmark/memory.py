"""Resident memory: for each response, under a flood of URLs, and what a set amount saves the origin."""

import itertools
from array import array
from collections.abc import Iterable, Sequence

from . import wrk
from .client import request
from .contenders import PREFIX, Contender, Levee, Proxy, Setup
from .lab import LOAD_CPU, SERVER_CPU, Lab, Void
from .origins import LONG_LIVED, FastOrigin
from .row import Figures, Plan
from .work import zipf

MIB = 2**20
SMALL = 300
RESPONSE_BYTES = 700  # What a small response may take.
FLOOD_LIMIT = 64 * MIB
# Sizes, and how many URLs have them. They grow and shrink again, so that freed space is of the wrong size.
FLOOD_PHASES = (
    ([SMALL], 100_000), ([5_000], 20_000), ([60_000], 2_000), ([SMALL, 2_000, 9_000, 40_000, 300_000], 3_000),
    ([1_500_000], 200), ([SMALL], 100_000),
)


async def start(lab: Lab, contender: Contender, storage: int) -> tuple[FastOrigin, Proxy]:
    """Warmed up, so that threads and buffers are not taken for the cache."""
    origin = FastOrigin(SMALL, LONG_LIVED, blobs=[size for sizes, _ in FLOOD_PHASES for size in sizes])
    await origin.start(lab, LOAD_CPU)
    proxy = await contender.start(lab, Setup(origin.port, cpu=SERVER_CPU, storage=storage))
    await wrk.gets("/warm/", list(range(200)) * 25).once(proxy.port, LOAD_CPU)
    return origin, proxy


async def footprint(lab: Lab, contender: Contender, plan: Plan) -> Figures:
    count = max(1000, plan.entries // 5)
    origin, proxy = await start(lab, contender, max(256 * MIB, 1300 * count))
    before = proxy.process.resident_bytes()
    await wrk.fill(proxy.port, PREFIX, count)
    grown = proxy.process.resident_bytes() - before
    fetches = await origin.fetch_count()
    await wrk.fill(proxy.port, PREFIX, count)
    if missing := await origin.fetch_count() - fetches:
        raise Void(f"{missing} responses were not cached")
    return {"responses": count, "resident bytes for each": round(grown / count)}


def twice(urls: int, lag: int) -> Iterable[int]:
    """The second request comes once the first has been answered. It gets a URL past any admission filter."""
    for first in range(0, urls, lag):
        yield from list(range(first, min(urls, first + lag))) * 2


async def flood_with(lab: Lab, contender: Contender, phases: Sequence[tuple[list[int], int]]) -> Figures:
    origin, proxy = await start(lab, contender, FLOOD_LIMIT)
    for phase, (sizes, urls) in enumerate(phases):
        templates = [request(f"/blob/{phase}/{{}}?size={size}") for size in sizes]
        connections = min(wrk.CONNECTIONS, 16 * MIB // max(sizes))  # Bodies under way are not the subject.
        await wrk.Replay(templates, twice(urls, 100), connections).once(proxy.port, LOAD_CPU)
    if (fetches := await origin.fetch_count()) < (total := sum(urls for _, urls in phases)):
        raise Void(f"only {fetches} of {total} URLs reached the origin")
    peak = proxy.process.resident_bytes(peak=True)
    return {
        "URLs": total,
        "resident MiB at the end": proxy.process.resident_bytes() / MIB,
        "resident MiB at the peak": peak / MIB,
    }


async def flood(lab: Lab, contender: Contender, plan: Plan) -> Figures:
    return await flood_with(lab, contender, [([SMALL], max(1000, plan.entries // 2))])


async def mixed_flood(lab: Lab, contender: Contender, _: Plan) -> Figures:
    return await flood_with(lab, contender, FLOOD_PHASES)


async def replay(contender: Contender, storage: int, trace: Sequence[int]) -> tuple[int, int]:
    """Returns the fetches, and the bytes by which a new proxy grew."""
    with Lab() as lab:
        origin, proxy = await start(lab, contender, storage)
        fetches, before = await origin.fetch_count(), proxy.process.resident_bytes()
        await wrk.gets(PREFIX, trace).once(proxy.port, LOAD_CPU)
        fetches, grown = await origin.fetch_count() - fetches, proxy.process.resident_bytes() - before
    return fetches, grown


async def crawl(_: Lab, contender: Contender, plan: Plan) -> Figures:
    """Each gets the resident memory that a tenth of the Zipf set may take. A third of the requests crawl."""
    urls = max(100_000, plan.entries // 5)
    budget = urls // 10 * RESPONSE_BYTES
    draws, crawled = iter(zipf(urls, 4 * urls, exponent=1)), itertools.count(urls)
    trace = array("I", itertools.chain.from_iterable(zip(draws, draws, crawled)))

    # A limit counts other things in each cache, so two short runs find what a byte of it takes.
    # What does not grow with the limit, such as the stacks of Varnish's threads, is not held against it.
    least, more = [(await replay(contender, limit, trace[:urls // 2]))[1] for limit in (MIB, budget)]
    if (slope := (more - least) / (budget - MIB)) < 0.5:
        raise Void("its resident memory did not follow its limit")
    storage, fixed = round(budget / slope), max(0, least - slope * MIB)
    fetches, grown = await replay(contender, storage, trace)
    share = (grown - fixed) / budget
    if share > 1.15 if isinstance(contender, Levee) else share < 0.85:  # An error in Levee's favour.
        raise Void(f"its cache took {share:.0%} of the {budget / MIB:.1f} MiB that it should")
    return {
        "requests": len(trace),
        "limit, MiB": storage / MIB,
        "resident MiB that the limit is set to take": budget / MIB,
        "resident MiB gained in all": grown / MIB,
        "% hits": 100 * (1 - fetches / len(trace)),
        "repeat fetches": fetches - len(set(trace)),
    }
