"""The fleet, and what happens to it."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from benchmark.contenders import Setup
from benchmark.lab import LOOPBACK, Lab
from benchmark.origins import ScriptedOrigin
from benchmark.redis import start_nodes
from benchmark.resharding import Configured, change, start_etcd

from .audience import Audience

PAGES = [f"/posts/{number}" for number in range(1000)]
VIRAL = "/posts/viral"
ROW = "{:<48}{:>14}{:>8}{:>13}"

SETTINGS: dict[str, dict[str, object]] = {
    "memory": {"size": "2MiB"},  # Too little for the pages, or Redis would have nothing to do.
    "redis": {"copies": 2, "timeout": "5s", "lease": "10s"},  # Patient, since all share one machine.
}

OPENING = """\
Two proxies, three Redis nodes and etcd stand in front of an origin that takes 100 ms over each page.

    dashboard  http://{host}:{first.admin}/
    proxies    http://{host}:{first.port}/ and http://{host}:{second.port}/
"""


@contextlib.contextmanager
def act(title: str, audience: Audience, origin: ScriptedOrigin) -> Iterator[None]:
    """Prints the title, and then what was counted meanwhile."""
    def counts() -> tuple[int, int, int]:
        return audience.asked, audience.errors, len(origin.fetches)

    before = counts()
    print(title, end="", flush=True)
    yield
    row = ROW.format(title, *(f"{now - then:,}" for now, then in zip(counts(), before)))
    print(row.removeprefix(title), flush=True)


async def play(lab: Lab, program: Path, seconds: int) -> None:
    """The fleet and its clients go on until the lab closes."""
    origin = ScriptedOrigin(delay=0.1, size=4096)
    await origin.start(lab)
    nodes = await start_nodes(lab, [1, 1, 1])
    levee = Configured(program, SETTINGS | {"etcd": await start_etcd(lab)})
    first, second = [await levee.start(lab, Setup(origin.port, nodes)) for _ in range(2)]
    audience = Audience([first, second], origin.size)
    print(OPENING.format(host=LOOPBACK, first=first, second=second))
    print(ROW.format("", "clients asked", "errors", "origin felt"))

    with act(f"Readers browse {len(PAGES):,} pages, from a cold start", audience, origin):
        await audience.read_once(PAGES, clients=50)
        audience.keep_reading(lab, PAGES, clients=20)
        await asyncio.sleep(seconds)

    with act("A new post goes viral", audience, origin):
        audience.keep_reading(lab, [VIRAL], clients=60)
        await asyncio.sleep(seconds)

    doomed, *survivors = nodes
    with act(f"Redis {doomed.name} is killed", audience, origin):
        doomed.process.kill()
        await asyncio.sleep(seconds)

    (spare,) = await start_nodes(lab, [1])
    spare = dataclasses.replace(spare, name=f"node{len(nodes)}")
    with act(f"The ring changes: {spare.name} takes its place", audience, origin):
        await change(first, "", [*survivors, spare])
        await asyncio.sleep(seconds)
