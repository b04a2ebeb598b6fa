"""The traffic. Each kind of visitor checks the promise that was made to it."""

import asyncio
import contextlib
import gzip
import itertools
import random
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable

from benchmark.client import Connection, Response, read_response, request
from benchmark.lab import FAILURES, LOOPBACK

from .journal import Check, Journal
from .site import ACCOUNTS, CREDENTIALS, PAGES, Site, body_of, tag_of, version_in
from .stack import PATIENCE, Proxy, Stack

NO_ANSWER = Response(0, {}, b"")


class Visitors:
    def __init__(self, stack: Stack, site: Site, journal: Journal, dice: random.Random) -> None:
        self.stack = stack
        self.site = site
        self.journal = journal
        self.dice = dice
        self.serial = itertools.count()
        self.idle = defaultdict[int, list[Connection]](list)  # By the proxy's process.
        self.purged = Counter[str]()  # The oldest version of each page that may still be served.
        self.likes = Counter[str]()
        self.uncertain_likes = Counter[str]()
        self.events: set[str] = set()
        self.users: list[str] = []
        self.running = True

    async def run(self) -> None:
        paces: list[tuple[Callable[[], Awaitable[None]], int, float]] = [
            (self.read_page, 8, 0.04), (self.crawl, 2, 0.04), (self.log_in, 6, 0.15), (self.leave, 1, 0.2),
            (self.edit, 3, 0.5), (self.comment, 1, 0.3), (self.stampede, 1, 0.7), (self.like, 2, 0.1),
            (self.send_event, 2, 0.1), (self.sign_up, 1, 2), (self.view_user, 1, 0.1),
            (self.export_users, 1, 4),
        ]
        async with asyncio.TaskGroup() as group:
            for visit, count, pause in paces:
                for _ in range(count):
                    group.create_task(self.repeat(visit, pause))

    async def repeat(self, visit: Callable[[], Awaitable[None]], pause: float) -> None:
        while self.running:
            await visit()
            await asyncio.sleep(self.dice.uniform(0, 2 * pause))

    def hang_up(self) -> None:
        for connection in itertools.chain(*self.idle.values()):
            connection.writer.close()

    def any_proxy(self) -> Proxy:
        """As a balancer would, it soon passes over one that is out."""
        while True:
            proxy = self.dice.choice(self.stack.proxies)
            if not self.journal.disturbed(time.monotonic(), proxy.name) or self.dice.random() < 0.02:
                return proxy

    async def exchange(self, proxy: Proxy, message: bytes) -> Response:
        idle = self.idle[proxy.process.popen.pid]
        while idle and idle[-1].reader.at_eof():
            idle.pop().writer.close()
        connection = idle.pop() if idle else Connection(*await asyncio.open_connection(LOOPBACK, proxy.port))
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(connection.writer.close)
            connection.writer.write(message)
            response = await read_response(connection.reader)
            if len(idle) < 8 and "connection" not in response.fields:
                cleanup.pop_all()
                idle.append(connection)
        return response

    async def ask(self, path: str, fields: dict[str, str] = {}, body: str | None = None,
                  proxy: Proxy | None = None, needs: str = "origin") -> Response:
        """An error is excused only by an outage of that very proxy, or of what the request `needs`."""
        proxy, began = proxy or self.any_proxy(), time.monotonic()
        fields = {"Host": "soak.test"} | fields | ({} if body is None else {"Content-Length": str(len(body))})
        message = request(path, fields, "GET" if body is None else "POST") + (body or "").encode()
        try:
            async with asyncio.timeout(PATIENCE):
                response = await self.exchange(proxy, message)
            outcome = f"{response.status} {response.fields.get('cache-status')}"
        except FAILURES as failure:
            response, outcome = NO_ANSWER, repr(failure)[:200]
        self.journal.counts["requests"] += 1
        failed = response is NO_ANSWER or response.status >= 500
        # A proxy takes a moment to find that a server is back.
        if failed and (self.journal.disturbed(began, proxy.name) or self.journal.disturbed(began - 3, needs)):
            self.journal.counts["requests that failed with what they needed"] += 1
        else:
            self.journal.check(Check.ERROR, not failed, f"{path} at {proxy.name}: {outcome}")
        return NO_ANSWER if failed else response

    async def read(self, path: str, fields: dict[str, str] = {}, proxy: Proxy | None = None) -> str:
        """Returns its Cache-Status."""
        oldest, proxy = self.purged[path], proxy or self.any_proxy()
        response = await self.ask(path, fields, proxy=proxy)
        if response is NO_ANSWER:
            return ""
        etag = response.fields.get("etag", '"0-none"').removeprefix("W/")
        expected, body = body_of(path, etag), response.body
        if response.status == 206:
            first, last = map(int, fields["Range"].removeprefix("bytes=").split("-"))
            expected = expected[first:last + 1]
        if "content-encoding" in response.fields:
            body = gzip.decompress(body)
        status = response.fields.get("cache-status", "")
        what = f"{path} at {proxy.name}: {response.status}, {etag}, {len(body)} bytes, {status}"
        right_variant = etag.endswith(f'-{fields.get("Accept-Language", "")}"')
        self.journal.check(Check.BYTES, body == expected and right_variant, what)
        self.journal.counts["pages that were hits"] += response.is_hit()
        if oldest > 0:
            self.journal.check(Check.PURGE, version_in(etag) >= oldest, f"{what}; purged below {oldest}")
        return status

    def any_page(self) -> str:
        return PAGES[int(len(PAGES) * self.dice.random() ** 4)]

    async def read_page(self) -> None:
        page = self.any_page()
        first = self.dice.randrange(len(body_of(page, "")))
        extra: dict[str, str] = self.dice.choice([
            {}, {}, {"Accept-Encoding": "gzip"}, {"Cookie": "sid=reader"},
            {"Range": f"bytes={first}-{first + self.dice.randrange(600_000)}"}])
        await self.read(page, {"Accept-Language": self.dice.choice(["en", "en", "fr"])} | extra)

    async def crawl(self) -> None:
        """Twice, since a full memory tier takes nothing at first sight."""
        # Sabotage has to show in the memory even on a machine that gets few requests done.
        section = "ballast" if self.site.sabotaged else "crawl"
        path, proxy = f"/{section}/{next(self.serial)}", self.any_proxy()
        for _ in range(2):
            await self.read(path, proxy=proxy)

    async def leave(self) -> None:
        """Goes away in the middle of a request, of the wait or of the answer."""
        message = request(self.any_page(), {"Host": "soak.test", "Accept-Language": "en"})
        with contextlib.suppress(*FAILURES):
            reader, writer = await asyncio.open_connection(LOOPBACK, self.any_proxy().port)
            writer.write(message if self.site.sabotaged else message[:self.dice.randrange(3 * len(message))])
            await asyncio.sleep(self.dice.uniform(0, 0.02))
            if self.site.sabotaged:
                self.idle[0].append(Connection(reader, writer))
            else:
                writer.transport.abort()

    async def log_in(self) -> None:
        user = f"sid={next(self.serial)}"
        path = self.dice.choice([*ACCOUNTS, "/welcome"])
        if path == "/welcome":
            response = await self.ask(path, {"X-Visit": user})
            seen = response.fields.get("set-cookie")
        else:
            user = self.dice.choice([user, user, ""])
            response = await self.ask(path, {self.dice.choice(CREDENTIALS): user} if user else {})
            seen = response.body.decode()
        if response is not NO_ANSWER:
            self.journal.check(Check.LEAK, seen == user, f"{path} showed {seen!r} to {user!r}")

    async def edit(self) -> None:
        page = self.any_page()
        prefix = page.rpartition("/")[0] + "/"
        order, pages = self.dice.choice([
            ({"urls": [f"http://soak.test{page}"]}, [page]),
            ({"urls": [page]}, [page]),
            ({"prefixes": [prefix]}, [other for other in PAGES if other.startswith(prefix)]),
            ({"tags": [tag_of(page)]}, [other for other in PAGES if tag_of(other) == tag_of(page)]),
        ])
        self.site.versions.update(pages)
        versions = Counter({each: self.site.versions[each] for each in pages})
        order = {"urls": ["/elsewhere"]} if self.site.slips() else order
        response = await self.any_proxy().call("POST", "/purge", order)
        self.journal.counts[f"purges that answered {response.status or 'nothing'}"] += 1
        if response.status == 200:
            self.purged |= versions

    async def comment(self) -> None:
        await self.ask(self.any_page(), body="")

    async def stampede(self) -> None:
        """Once for the fleet; while Redis fails or a proxy is paused, once for each proxy."""
        path, proxies, began = f"/cold/{next(self.serial)}", self.stack.proxies, time.monotonic()
        if self.journal.disturbed(began, "proxy"):
            proxies = [proxy for proxy in proxies if not self.journal.disturbed(began, proxy.name)]
        timeouts = self.stack.timeouts()
        calm = proxies is self.stack.proxies and await self.stack.is_well()
        await asyncio.gather(*(self.read(path, proxy=proxy) for proxy in proxies * 4))
        calm = calm and timeouts == self.stack.timeouts()
        calm = calm and not self.journal.disturbed(began, "proxy", "redis", "ring")
        fetches = self.site.fetches.pop(path, 0)
        if not self.journal.disturbed(began, "origin"):
            self.journal.counts["stampedes on a fleet that was well"] += calm
            most = 1 if calm else len(proxies)
            self.journal.check(Check.FETCH, fetches <= most, f"{fetches} fetches of {path}, not {most}")

    async def like(self) -> None:
        path = f"/posts/{self.dice.randrange(20)}/likes"
        response = await self.ask(path, body="", needs="writes")
        (self.likes if response.status == 202 else self.uncertain_likes)[path] += 1

    async def send_event(self) -> None:
        event, path = str(next(self.serial)), self.dice.choice(["/events", "/clicks"])
        if (await self.ask(path, body=event, needs="writes")).status == 202:
            self.events.add(event)

    async def check_writes(self) -> None:
        give_up = time.monotonic() + PATIENCE
        while (self.likes - self.site.likes or self.events - self.site.events) and time.monotonic() < give_up:
            await asyncio.sleep(0.2)
        self.journal.counts["writes that answered 202"] = self.likes.total() + len(self.events)
        for event in self.events:
            self.journal.check(Check.WRITE, event in self.site.events, f"event {event} never arrived")
        for path, accepted in self.likes.items():
            counted, most = self.site.likes[path], accepted + self.uncertain_likes[path]
            self.journal.check(
                Check.WRITE, accepted <= counted <= most, f"{path} has {counted}, not {accepted} to {most}")

    async def sign_up(self) -> None:
        if location := (await self.ask("/users", body="")).fields.get("location"):
            self.users.append(location)
            await asyncio.gather(*(self.view_user(location) for _ in range(4)))

    async def export_users(self) -> None:
        """After a proxy is killed, only this makes the filter refuse anything again."""
        ids = () if self.site.sabotaged else range(1, self.site.users + 1)
        await self.stack.survivor.call("PUT", "/filters/users", "\n".join(["seed", *map(str, ids)]))

    async def view_user(self, path: str = "") -> None:
        if not self.users:
            return
        path, proxy = path or self.dice.choice(self.users), self.any_proxy()
        response = await self.ask(path, proxy=proxy)
        self.journal.check(Check.FILTER, response.status != 404, f"{path} at {proxy.name}")
        self.journal.counts["absent ids refused"] += (await self.ask("/users/0", proxy=proxy)).status == 404
