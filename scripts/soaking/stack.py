"""The processes: three proxies, four cache nodes, a write node and etcd, each of which can start again."""

import asyncio
import json
import os
import signal
from pathlib import Path
from typing import Any

from benchmark.client import Response, connect, get, read_response, request
from benchmark.lab import FAILURES, LOOPBACK, Lab, Void, free_port

from .site import Origin, Site

# Longer than any deadline that a request meets in a proxy.
PATIENCE = 30


class Server:
    def __init__(self, lab: Lab, name: str) -> None:
        self.lab = lab
        self.name = name
        self.folder = lab.folder(name)
        self.port = free_port()

    def command(self) -> list[str]:
        raise NotImplementedError

    async def is_ready(self) -> bool:
        raise NotImplementedError

    async def start(self) -> None:
        self.process = self.lab.spawn(self.command(), self.folder, None)
        await self.process.until(self.is_ready)

    def expect_running(self) -> None:
        if (status := self.process.popen.poll()) is not None:
            raise Void(f"{self.name} ended by itself with {status}: {self.process.log.read_text()[-4000:]}")

    def kill(self) -> None:
        self.expect_running()
        self.process.kill()

    async def stop(self) -> None:
        self.expect_running()
        self.process.popen.send_signal(signal.SIGTERM)
        if (status := await asyncio.to_thread(self.process.popen.wait, 2 * PATIENCE)) != 0:
            raise Void(f"{self.name} stopped with {status}: {self.process.log.read_text()[-4000:]}")


class Redis(Server):
    # Room for all that a run stores, so that a miss after a ring change is never an eviction.
    settings = ["--maxmemory", "512mb", "--maxmemory-policy", "volatile-lru"]

    def command(self) -> list[str]:
        return ["redis-server", "--bind", LOOPBACK, "--port", str(self.port), "--save", "", *self.settings]

    async def run(self, line: str) -> bytes:
        async with connect(self.port) as connection:
            connection.writer.write(f"{line}\r\n".encode())
            if (reply := await connection.reader.readuntil(b"\r\n")).startswith(b"-"):
                raise Void(f"{self.name} answered {reply!r} to {line}")
            return reply

    async def is_ready(self) -> bool:
        return await self.run("PING") == b"+PONG\r\n"

    def listed(self) -> dict[str, str]:
        return {"name": self.name, "url": f"redis://{LOOPBACK}:{self.port}"}


class WriteNode(Redis):
    settings = ["--appendonly", "yes", "--appendfsync", "always"]


class Etcd(Server):
    def command(self) -> list[str]:
        url = f"http://{LOOPBACK}:{self.port}"
        return ["etcd", f"--listen-client-urls={url}", f"--advertise-client-urls={url}",
                f"--listen-peer-urls=http://{LOOPBACK}:{free_port()}"]

    async def is_ready(self) -> bool:
        return (await get(self.port, "/health")).status == 200


class Proxy(Server):
    def __init__(self, lab: Lab, name: str, program: Path, settings: dict[str, Any]) -> None:
        super().__init__(lab, name)
        self.program = program
        self.admin = free_port()
        self.settings: dict[str, Any] = settings | {
            "listen": f"{LOOPBACK}:{self.port}", "admin": {"listen": f"{LOOPBACK}:{self.admin}"}}

    def write_settings(self) -> None:
        (self.folder / "levee.yaml").write_text(json.dumps(self.settings))  # JSON is YAML.

    def command(self) -> list[str]:
        self.write_settings()
        return [str(self.program), "--config", "levee.yaml"]

    async def is_ready(self) -> bool:
        return (await get(self.port, "/.levee/health")).status == 200

    async def call(self, method: str, path: str, body: object = "") -> Response:
        """On the admin listener. The status is 0 if there was no answer."""
        text = (body if isinstance(body, str) else json.dumps(body)).encode()
        try:
            async with asyncio.timeout(PATIENCE), connect(self.admin) as connection:
                fields = {"Host": LOOPBACK, "Content-Length": str(len(text))}
                connection.writer.write(request(path, fields, method) + text)
                return await read_response(connection.reader)
        except FAILURES:
            return Response(0, {}, b"{}")

    async def read(self, path: str) -> Any:
        return json.loads((await self.call("GET", path)).body)


class Stack:
    def __init__(self, lab: Lab, site: Site, program: Path) -> None:
        self.origins = [Origin(site) for _ in range(2)]
        self.nodes = [Redis(lab, f"redis-{letter}") for letter in "abcd"]
        self.write_node = WriteNode(lab, "writes")
        self.etcd = Etcd(lab, "etcd")
        self.sabotaged = site.sabotaged
        # The memory tier is small, so that it is full, and so level, early on.
        sizes = ["1GiB" if site.sabotaged else "8MiB", "8MiB", "0"]
        self.proxies = [
            Proxy(lab, f"proxy-{index}", program, self.settings(size)) for index, size in enumerate(sizes)]
        self.survivor = self.proxies[0]  # Never restarted, so that a leak adds up.
        self.forgetful = self.proxies[2]  # It shows what Redis has.

    def settings(self, memory: str) -> dict[str, Any]:
        ignored = "all" if self.sabotaged else "none"
        return {
            "filters": {"keep_added_for": "10s"},
            "origin": {"urls": [f"{LOOPBACK}:{each.port}" for each in self.origins], "idle_timeout": "3s"},
            "workers": 2,
            "memory": {"size": memory},
            "redis": {"nodes": [node.listed() for node in self.nodes[:3]]},
            "hot_keys": {"threshold": "10/s"},
            "etcd": {"endpoints": [f"http://{LOOPBACK}:{self.etcd.port}"]},
            "writes": {"nodes": [self.write_node.listed()]},
            "access_log": os.devnull,
            "routes": [
                {"path": "/account/*", "default_ttl": "1s", "ignore_cookies": ignored},
                {"path": "/users/{id}", "exists_in": "users"},
                {"path": "/posts/{id}/likes", "counter": {"flush_to": "/internal/likes"}},
                {"path": "/events", "queue": {}},
                {"path": "/clicks", "queue": {"batch_to": "/internal/clicks"}},
                {"path": "/reload/first"},  # Each reload replaces this one.
            ],
        }

    async def start(self) -> None:
        for origin in self.origins:
            await origin.start()
        await asyncio.gather(*(server.start() for server in [*self.nodes, self.write_node, self.etcd]))
        await asyncio.gather(*(proxy.start() for proxy in self.proxies))

    async def is_well(self) -> bool:
        return all([(await proxy.read("/health")).get("status") == "ok" for proxy in self.proxies])

    def timeouts(self) -> int:
        """How often a proxy has given a node up. A machine that is too busy causes that with no fault."""
        return sum(proxy.process.log.read_bytes().count(b" is down: ") for proxy in self.proxies)
