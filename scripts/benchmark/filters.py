"""An id filter on a fleet: whom it refuses, and what it takes."""

import asyncio
import json
import time
from pathlib import Path

from .client import connect, get, read_response, request
from .contenders import Levee, Ports, Proxy, Setup
from .lab import LOOPBACK, Lab, Void
from .origins import FastOrigin
from .redis import Node, start_nodes
from .row import Figures, Plan

IDS_AN_ENTRY = 10
SAMPLE = 50_000  # Asking for every id would take many minutes.
PIPELINE = 100


class FilteringLevee(Levee):
    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        command, file = super().command(setup, ports, folder), folder / "levee.yaml"
        routes = [{"path": "/users/{id}", "exists_in": "users"}]
        file.write_text(json.dumps(json.loads(file.read_text()) | {"routes": routes}))
        return command


async def absent_ids(lab: Lab, levee: Levee, plan: Plan) -> Figures:
    count = IDS_AN_ENTRY * plan.entries
    origin = FastOrigin(1, "no-store")
    await origin.start(lab)
    nodes = await start_nodes(lab, [1, 1, 1])
    proxies = [await FilteringLevee(levee.program).start(lab, Setup(origin.port, nodes)) for _ in range(2)]

    ids = "\n".join(map(str, range(count)))
    started = time.monotonic()
    await load_filter(proxies[0], "users", ids)
    sizes = [await size_once_ready(proxy) for proxy in proxies]
    seconds = time.monotonic() - started

    real = range(count - 1, -1, -max(1, count // SAMPLE))
    absent = range(count, count + len(real))
    real_refused = sum(await asyncio.gather(*(refusals(proxy, real) for proxy in proxies)))
    fetches = await origin.fetch_count()
    await asyncio.gather(*(refusals(proxy, absent) for proxy in proxies))
    fetches = await origin.fetch_count() - fetches
    return {
        "ids": count,
        "seconds until every proxy has them": seconds,
        "real ids asked of each proxy": len(real),
        "real ids refused": real_refused,
        "% of absent ids that reach the origin": 100 * fetches / (len(absent) * len(proxies)),
        "bytes an id in a proxy": max(sizes) / count,
        "bytes an id on a Redis node": max([await stored_size(node) for node in nodes]) / count,
    }


async def load_filter(proxy: Proxy, name: str, ids: str) -> None:
    body = ids.encode()
    async with connect(proxy.admin) as connection, asyncio.timeout(120):
        fields = {"Host": LOOPBACK, "Content-Length": str(len(body))}
        connection.writer.write(request(f"/filters/{name}", fields, "PUT") + body)
        response = await read_response(connection.reader)
    if response.status != 200:
        raise Void(f"loading a filter answered {response.status}: {response.body.decode()}")


async def size_once_ready(proxy: Proxy) -> int:
    for _ in range(1000):
        report, = json.loads((await get(proxy.admin, "/health")).body)["filters"]
        if report["state"] == "ready":
            return int(report["bytes"])
        await asyncio.sleep(0.02)
    raise Void("a proxy's filter was not ready within 20 s")


async def refusals(proxy: Proxy, ids: range) -> int:
    statuses = []
    async with connect(proxy.port) as connection, asyncio.timeout(120):
        for first in range(0, len(ids), PIPELINE):
            batch = ids[first:first + PIPELINE]
            connection.writer.write(b"".join(request(f"/users/{id}") for id in batch))
            statuses += [(await read_response(connection.reader)).status for _ in batch]
    if others := set(statuses) - {200, 404}:
        raise Void(f"some ids answered {others}")
    return statuses.count(404)


async def stored_size(node: Node) -> int:
    return await node.integer("MEMORY USAGE levee:filter:1:users SAMPLES 0")
