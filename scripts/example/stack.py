"""Starts the example's servers, which end with the Lab."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.client import get
from benchmark.contenders import Ports, Proxy
from benchmark.filters import load_filter
from benchmark.lab import LOOPBACK, Lab, free_port
from benchmark.redis import Node

from .postgres import Postgres, start_postgres

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SYSTEM_PYTHON = "/usr/bin/python3"  # The one that sees the distribution's packages.


@dataclass(frozen=True)
class Site:
    """All but the proxies, of which it can have any number."""

    database: Postgres
    backend: int
    write_node: Node

    async def start_proxy(self, lab: Lab, levee: Path, ports: Ports, cache: Sequence[Node] = ()) -> Proxy:
        command = [
            "env", f"WRITE_NODE={url_of(self.write_node)}", str(levee), f"--config={ROOT}/conf/likes.yaml",
            f"--origin=http://{LOOPBACK}:{self.backend}", f"--listen={LOOPBACK}:{ports.public}",
            f"--admin={LOOPBACK}:{ports.admin}", *(f"--redis={url_of(node)}" for node in cache),
        ]
        process = lab.spawn(command, lab.folder("levee"), None)
        proxy = Proxy(ports.public, ports.admin, ports.secure, process)
        await process.until(proxy.is_ready)
        await load_filter(proxy, "posts", await self.database.query("SELECT id FROM posts"))
        return proxy


def url_of(node: Node) -> str:
    return f"redis://{LOOPBACK}:{node.port}"


async def start_site(lab: Lab) -> Site:
    database = await start_postgres(lab)
    await database.query((HERE / "schema.sql").read_text())
    return Site(database, await start_backend(lab, database), await start_write_node(lab))


async def start_backend(lab: Lab, database: Postgres) -> int:
    async def is_ready() -> bool:
        return (await get(port, "/posts/1")).status == 200

    port = free_port()
    command = [SYSTEM_PYTHON, "-I", str(HERE / "backend.py"), str(port), database.conninfo]
    await lab.spawn(command, lab.folder("backend"), None).until(is_ready)
    return port


async def start_write_node(lab: Lab) -> Node:
    port = free_port()
    command = [
        "redis-server", "--bind", LOOPBACK, "--port", str(port), "--save", "",
        "--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction",
    ]
    node = Node("writes", 1, port, lab.spawn(command, lab.folder("redis"), None))
    await node.process.until(node.is_ready)
    return node
