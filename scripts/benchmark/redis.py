"""Real redis-server nodes."""

from dataclasses import dataclass

from .client import connect
from .lab import LOOPBACK, Lab, Process, Void, free_port


@dataclass(frozen=True)
class Node:
    name: str
    weight: int
    port: int
    process: Process

    async def integer(self, command: str) -> int:
        """The reply to a command, written as redis-cli takes it."""
        async with connect(self.port) as connection:
            connection.writer.write(f"{command}\r\n".encode())
            reply = await connection.reader.readuntil(b"\r\n")
        if not reply.startswith(b":"):
            raise Void(f"{self.name} answered {command} with {reply!r}")
        return int(reply[1:])

    async def key_count(self) -> int:
        return await self.integer("DBSIZE")

    async def is_ready(self) -> bool:
        return await self.key_count() == 0


async def start_nodes(lab: Lab, weights: list[int], cpu: int | None = None) -> list[Node]:
    nodes = []
    for index, weight in enumerate(weights):
        port = free_port()
        command = ["redis-server", "--bind", LOOPBACK, "--port", str(port), "--save", ""]
        node = Node(f"node{index}", weight, port, lab.spawn(command, lab.folder("redis"), cpu))
        await node.process.until(node.is_ready)
        nodes.append(node)
    return nodes
