"""What ring changes, repairs and slot moves cost, with default settings and the memory tier off."""

import asyncio
import contextlib
import json
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import wrk
from .client import connect, get, get_all, get_json, request
from .contenders import Levee, Ports, Proxy, Setup
from .lab import FAILURES, LOOPBACK, Lab, Void, free_port
from .origins import LONG_LIVED, FastOrigin, ScriptedOrigin
from .purges import key_count
from .redis import Node, start_nodes
from .row import Figures, Plan

PATHS = [f"/key/{index}" for index in range(10_000)]
READ_PATHS = PATHS[::2]  # The others have to move unread.
UPKEEP_SIZE = 16


@dataclass
class Configured(Levee):
    """With further keys in the sections of its file."""

    sections: dict[str, dict[str, object]]

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        command = super().command(setup, ports, folder)
        config = json.loads((folder / "levee.yaml").read_text())
        config |= {name: config.get(name, {}) | keys for name, keys in self.sections.items()}
        (folder / "levee.yaml").write_text(json.dumps(config))
        return command


async def start_etcd(lab: Lab) -> dict[str, object]:
    """Returns its section of Levee's file."""
    port, peer = free_port(), f"http://{LOOPBACK}:{free_port()}"
    url = f"http://{LOOPBACK}:{port}"
    command = [
        "etcd", f"--listen-client-urls={url}", f"--advertise-client-urls={url}", f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}",
    ]

    async def is_ready() -> bool:
        return (await get(port, "/health")).status == 200

    await lab.spawn(command, lab.folder("etcd"), None).until(is_ready)
    return {"endpoints": [url]}


async def redis_cli(node: Node, *words: str) -> str:
    with Lab() as lab:
        cli = lab.spawn(["redis-cli", "-h", LOOPBACK, "-p", str(node.port), *words], lab.folder("cli"), None)
        status = await asyncio.to_thread(cli.popen.wait)
        output = cli.log.read_text("latin-1").strip()  # SLOWLOG shows binary arguments.
    if status != 0:
        raise Void(f"redis-cli failed: {output[-500:]}")
    return output


async def order(proxy: Proxy, method: str, path: str, body: Any) -> None:
    text = json.dumps(body).encode()
    async with connect(proxy.admin) as connection:
        head = request(path, {"Host": LOOPBACK, "Content-Length": str(len(text))}, method)
        if (response := await connection.ask(head + text)).status != 202:
            raise Void(f"{method} {path} answered {response.body!r}")


async def watch_ring(proxy: Proxy) -> AsyncIterator[Any]:
    deadline = time.monotonic() + 900
    while time.monotonic() < deadline:
        yield await get_json(proxy.admin, "/ring")
        await asyncio.sleep(0.05)
    raise Void("it did not end within 15 minutes")


async def change(proxy: Proxy, label: str, nodes: Sequence[Node]) -> Figures:
    listed = [{"name": node.name, "url": f"redis://{LOOPBACK}:{node.port}"} for node in nodes]
    started, began = time.monotonic(), dict[str, float]()
    await order(proxy, "PUT", "/ring", {"nodes": listed})
    async for ring in watch_ring(proxy):
        began.setdefault(ring["state"], time.monotonic())
        if ring["state"] == "active":
            break
    if ring["last_change"] != "completed":
        raise Void(f"the change {ring['last_change']}")
    return {
        f"{label}: seconds to active": began["active"] - started,
        f"{label}: seconds switching": began["active"] - began["switching"],
    }


@contextlib.asynccontextmanager
async def repeating(step: Callable[[asyncio.Event], Awaitable[None]]) -> AsyncIterator[None]:
    """In the background. The event tells a step that it is the last."""
    async def repeat() -> None:
        while not over.is_set():
            await step(over)

    over = asyncio.Event()
    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        over.set()
        await task


@contextlib.asynccontextmanager
async def reading(proxy: Proxy, size: int) -> AsyncIterator[list[Exception]]:
    """Gives the list of the reads' failures."""
    async def read_all(over: asyncio.Event) -> None:
        try:
            await get_all(proxy.port, (path for path in READ_PATHS if not over.is_set()), size)
        except FAILURES as failure:
            failures.append(failure)

    failures = list[Exception]()
    async with repeating(read_all):
        yield failures


async def refetched(proxy: Proxy, origin: ScriptedOrigin) -> float:
    """The percentage since the last call, once every key has been asked for."""
    await get_all(proxy.port, PATHS, origin.size)
    count = len(origin.fetches)
    origin.fetches.clear()
    return 100 * count / len(PATHS)


async def reshard(lab: Lab, levee: Levee, _: Plan) -> Figures:
    origin = ScriptedOrigin()
    await origin.start(lab)
    nodes = await start_nodes(lab, [1] * 4)
    levee = Configured(levee.program, {"etcd": await start_etcd(lab)})
    asked, read = [await levee.start(lab, Setup(origin.port, nodes[:3], memory=False)) for _ in range(2)]
    await refetched(read, origin)
    async with reading(read, origin.size) as failures:
        figures = await change(asked, "adding a node", nodes)
        figures |= await change(asked, "removing another", nodes[1:])
        nodes[0].process.kill()
        await asyncio.sleep(1)
    return figures | {"% fetched again": await refetched(read, origin), "errors": len(failures)}


@contextlib.asynccontextmanager
async def slow_commands(nodes: Sequence[Node], label: str, figures: Figures) -> AsyncIterator[None]:
    """SLOWLOG goes by the clock, so it also counts the time for which a node was kept from a CPU."""
    for node in nodes:
        await redis_cli(node, "CONFIG", "SET", "slowlog-log-slower-than", "1000", "slowlog-max-len", "100000")
        await redis_cli(node, "SLOWLOG", "RESET")
    yield
    logs = [json.loads(await redis_cli(node, "-2", "--json", "SLOWLOG", "GET", "-1")) for node in nodes]
    slow = sorted((us / 1000, name) for log in logs for _, _, us, (name, *_), *_ in log if name != "SLOWLOG")
    ms, command = slow[-1] if slow else (0, "all under 1 ms")
    figures[f"{label}: longest command, ms ({command})"] = ms
    figures[f"{label}: commands over 10 ms"] = sum(ms > 10 for ms, _ in slow)


@contextlib.asynccontextmanager
async def browsing(proxy: Proxy, entries: int) -> AsyncIterator[None]:
    """Paced, so that the nodes need not compete with the load for a CPU."""
    async def read_one(_: asyncio.Event) -> None:
        (await connection.get(f"/many/{random.randrange(entries)}")).expect(UPKEEP_SIZE)
        await asyncio.sleep(0.002)

    async with connect(proxy.port) as connection, repeating(read_one):
        yield


async def upkeep(lab: Lab, levee: Levee, plan: Plan) -> Figures:
    origin = FastOrigin(UPKEEP_SIZE, LONG_LIVED)
    await origin.start(lab)
    nodes = await start_nodes(lab, [1] * 4)
    levee = Configured(levee.program, {"etcd": await start_etcd(lab), "redis": {"copies": 2}})
    proxy = await levee.start(lab, Setup(origin.port, nodes[:3], memory=False))
    await wrk.fill(proxy.port, "/many/", plan.entries)
    figures: Figures = {"keys in Redis, with their copies": await key_count(nodes)}
    lose_some = "for _, key in ipairs(redis.call('SCAN', 0, 'MATCH', '*:c:*', 'COUNT', 1000)[2]) do "
    await redis_cli(nodes[0], "EVAL", lose_some + "redis.call('DEL', key) end", "0")

    async with slow_commands(nodes, "repair", figures), browsing(proxy, plan.entries):
        started = time.monotonic()
        await order(proxy, "POST", "/repair", {})
        async for ring in watch_ring(proxy):
            if not ring["repair"]["running"]:
                break
        if ring["repair"]["error"]:
            raise Void(f"the repair stopped: {ring['repair']['error']}")
        figures["repair: seconds"] = time.monotonic() - started
        figures["repair: keys copied"] = ring["repair"]["keys_copied"]
    async with slow_commands(nodes, "migration", figures), browsing(proxy, plan.entries):
        figures |= await change(proxy, "migration", nodes)
    return figures


async def start_cluster(lab: Lab) -> list[Node]:
    """Three masters, and then a replica of each."""
    nodes = []
    for index in range(6):
        port = free_port()
        command = [
            "redis-server", "--bind", LOOPBACK, "--port", str(port), "--save", "", "--cluster-enabled", "yes",
            "--cluster-port", str(free_port()), "--cluster-node-timeout", "3000",
            "--repl-diskless-sync-delay", "0",
        ]
        nodes.append(node := Node(f"node{index}", 1, port, lab.spawn(command, lab.folder("redis"), None)))
        await node.process.until(node.is_ready)
    addresses = [f"{LOOPBACK}:{node.port}" for node in nodes]
    await redis_cli(nodes[0], "--cluster", "create", *addresses, "--cluster-replicas", "1", "--cluster-yes")
    for node in nodes:
        await node.process.until(lambda: serves_all_slots(node))
    return nodes


async def serves_all_slots(node: Node) -> bool:
    return "cluster_state:ok" in await redis_cli(node, "CLUSTER", "INFO")


async def slot_move(lab: Lab, levee: Levee, _: Plan) -> Figures:
    origin = ScriptedOrigin()
    await origin.start(lab)
    source, target, doomed, *_others = await start_cluster(lab)
    levee = Configured(levee.program, {"redis": {"cluster": [f"redis://{LOOPBACK}:{source.port}"]}})
    proxy = await levee.start(lab, Setup(origin.port, memory=False))
    await refetched(proxy, origin)
    async with reading(proxy, origin.size) as failures:
        await redis_cli(
            source, "--cluster", "reshard", f"{LOOPBACK}:{source.port}", "--cluster-slots", "2000",
            "--cluster-from", await redis_cli(source, "CLUSTER", "MYID"),
            "--cluster-to", await redis_cli(target, "CLUSTER", "MYID"), "--cluster-yes")
        figures = {"slot move: % fetched again": await refetched(proxy, origin)}
        doomed.process.kill()
        await asyncio.sleep(10)
    if not await serves_all_slots(source):
        raise Void("no replica took over within 10 s")
    return figures | {"failover: % fetched again": await refetched(proxy, origin), "errors": len(failures)}
