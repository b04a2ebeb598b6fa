"""What is done to the fleet: one fault after another from a shuffled deck, and reloads all the while."""

import asyncio
import contextlib
import functools
import itertools
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable

from benchmark.lab import Void

from .journal import Check, Journal
from .stack import Redis, Server, Stack
from .visitors import Visitors

STILL_PAGES = [f"/still/{index}" for index in range(300)]

DAMAGE = (
    "for _, key in ipairs(redis.call('KEYS', 'levee:c:*')) do "
    "for _, field in ipairs(redis.call('HKEYS', key)) do "
    "local value = redis.call('HGET', key, field); local at = math.random(#value + 1); "
    "redis.call('HSET', key, field, value:sub(1, at - 1) .. '?' .. value:sub(at + 1)) end end")


class Faults:
    def __init__(self, stack: Stack, visitors: Visitors, journal: Journal, dice: random.Random) -> None:
        self.stack = stack
        self.visitors = visitors
        self.journal = journal
        self.dice = dice

    async def run(self, until: float) -> None:
        stack, then = self.stack, functools.partial
        deck: list[Callable[[], Awaitable[None]]] = [
            self.kill_node, self.freeze_node, self.damage_node, self.empty_node, self.fill_node,
            self.restore_node, self.lose_nodes, self.kill_proxy, self.freeze_proxy, self.restart_proxy,
            self.kill_origin, self.freeze_origin, self.change_ring_quietly,
            then(self.kill, stack.write_node), then(self.freeze, stack.write_node),
            then(self.kill, stack.etcd),
            then(self.change_ring_under, self.kill_proxy), then(self.change_ring_under, self.kill_node),
            then(self.change_ring_under, self.freeze_proxy),
            then(self.change_ring_under, then(self.freeze, stack.etcd)),
        ]
        await self.change_ring_quietly()
        while True:
            for fault in self.dice.sample(deck, len(deck)):
                await asyncio.sleep(self.dice.uniform(0, 5))
                if time.monotonic() >= until:
                    return
                await fault()

    async def keep_reloading(self) -> None:
        for serial in itertools.count():
            await asyncio.sleep(2)
            if not self.visitors.running:
                return
            proxy, began = self.visitors.any_proxy(), time.monotonic()
            proxy.settings["routes"] = [*proxy.settings["routes"][:-1], {"path": f"/reload/{serial}"}]
            proxy.write_settings()
            status = (await proxy.call("POST", "/reload")).status
            self.journal.counts["reloads"] += status == 200
            if not self.journal.disturbed(began, proxy.name):
                self.journal.check(Check.ERROR, status == 200, f"a reload of {proxy.name} answered {status}")

    async def a_while(self) -> None:
        """Shorter or longer than a lease, and than a proxy stays in touch."""
        await asyncio.sleep(self.dice.choice([0.1, 1, 3, 7]))

    async def kill(self, server: Server) -> None:
        with self.journal.outage(server.name, "killed"):
            server.kill()
            await self.a_while()
            await server.start()

    async def freeze(self, server: Server) -> None:
        with self.journal.outage(server.name, "frozen"), server.process.frozen():
            await self.a_while()

    def any_node(self) -> Redis:
        return self.dice.choice(self.stack.nodes)

    async def kill_node(self) -> None:
        await self.kill(self.any_node())

    async def freeze_node(self) -> None:
        await self.freeze(self.any_node())

    async def lose_nodes(self) -> None:
        nodes = self.dice.sample(self.stack.nodes, self.dice.randint(2, 4))
        await asyncio.gather(*(self.dice.choice([self.kill, self.freeze])(node) for node in nodes))

    async def damage_node(self) -> None:
        with self.journal.outage((node := self.any_node()).name, "damaged"):
            await node.run(f'EVAL "{DAMAGE}" 0')

    async def empty_node(self) -> None:
        with self.journal.outage((node := self.any_node()).name, "emptied"):
            await node.run("FLUSHALL")

    async def fill_node(self) -> None:
        with self.journal.outage((node := self.any_node()).name, "full"):
            policy = self.dice.choice(["noeviction", "volatile-lru", "allkeys-lru"])
            await node.run(f"CONFIG SET maxmemory-policy {policy} maxmemory 2mb")
            await self.a_while()
            await node.run("CONFIG SET " + " ".join(word.removeprefix("--") for word in node.settings))

    async def restore_node(self) -> None:
        with self.journal.outage((node := self.any_node()).name, "put back to a snapshot"):
            await node.run("SAVE")
            await self.a_while()
            node.kill()
            await node.start()
            (node.folder / "dump.rdb").unlink()

    async def kill_proxy(self) -> None:
        await self.kill(self.dice.choice(self.stack.proxies[1:]))

    async def freeze_proxy(self) -> None:
        await self.freeze(self.dice.choice(self.stack.proxies))

    async def restart_proxy(self) -> None:
        with self.journal.outage((proxy := self.dice.choice(self.stack.proxies[1:])).name, "restarted"):
            await proxy.stop()
            await proxy.start()

    async def kill_origin(self) -> None:
        with self.journal.outage("origin", "killed"):
            (origin := self.dice.choice(self.stack.origins)).kill()
            await self.a_while()
            await origin.start()

    async def freeze_origin(self) -> None:
        with self.journal.outage("origin", "frozen"):
            (origin := self.dice.choice(self.stack.origins)).running.clear()
            await self.a_while()
            origin.running.set()

    async def until(self, what: str, condition: Callable[[], Awaitable[bool]]) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(90):
                while not await condition():
                    await asyncio.sleep(0.2)
                return
        states = [(await proxy.read("/health"), await proxy.read("/ring")) for proxy in self.stack.proxies]
        raise Void(f"{what} within 90 s: {states}")

    async def recover(self) -> None:
        await self.until("the fleet did not recover", self.stack.is_well)

    async def change_ring(self) -> bool:
        """Adds the fourth node or removes any one. Returns whether that completed."""
        async def is_over() -> bool:
            rings = [await proxy.read("/ring") for proxy in self.stack.proxies]
            return all(ring.get("state") == "active" and ring["version"] > old["version"] for ring in rings)

        asked, nodes = self.stack.survivor, self.stack.nodes
        old = await asked.read("/ring")
        nodes = self.dice.sample(nodes, 3) if len(old["nodes"]) == len(nodes) else nodes
        with self.journal.outage("ring", "changed to " + ", ".join(sorted(node.name for node in nodes))):
            if (await asked.call("PUT", "/ring", {"nodes": [node.listed() for node in nodes]})).status != 202:
                self.journal.counts["ring changes refused"] += 1
                return False
            await self.until("a ring change did not end", is_over)
        outcome = str((await asked.read("/ring"))["last_change"])
        self.journal.say(f"ring: {outcome}")
        self.journal.counts["ring changes " + ("completed" if outcome == "completed" else "rolled back")] += 1
        return outcome == "completed"

    async def change_ring_under(self, fault: Callable[[], Awaitable[None]]) -> None:
        await self.recover()
        change = asyncio.create_task(self.change_ring())
        await asyncio.sleep(self.dice.uniform(0.2, 6))
        await fault()
        await change

    async def read_still_pages(self) -> Counter[str]:
        """Returns the Cache-Status of those that were no hits."""
        statuses = []
        for first in range(0, len(STILL_PAGES), 10):
            paths, proxy = STILL_PAGES[first:first + 10], self.stack.forgetful
            statuses += await asyncio.gather(*(self.visitors.read(path, proxy=proxy) for path in paths))
        return Counter(status for status in statuses if "; hit" not in status)

    async def change_ring_quietly(self) -> None:
        """A quarter of the keys move. A copy may pass over a few, which is no burst."""
        await self.recover()
        timeouts = self.stack.timeouts()
        await self.read_still_pages()
        completed = await self.change_ring()
        if self.stack.sabotaged:
            await asyncio.gather(*(node.run("FLUSHALL") for node in self.stack.nodes))
            await self.stack.survivor.call("PUT", "/filters/users", "seed")
        misses = await self.read_still_pages()
        if timeouts != self.stack.timeouts():
            self.journal.say("ring: not judged, since a node timed out")
            return
        self.journal.counts["misses after a quiet ring change"] += misses.total()
        self.journal.check(Check.RING, completed and misses.total() <= len(STILL_PAGES) // 50,
                           f"of {len(STILL_PAGES)} pages, {dict(misses)}; completed: {completed}")
