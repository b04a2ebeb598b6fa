"""How long clients wait when a part of the fleet fails."""

import asyncio
import contextlib
import time

from .client import connect, get_all, request
from .fleet import Fleet
from .lab import Void
from .row import Figures
from .traffic import Traffic


async def takeover(fleet: Fleet) -> Figures:
    """The holder dies just after it took the lease, which is the worst moment."""
    origin, (holder, *others), path = fleet.origin, fleet.proxies, "/cold"
    async with connect(holder.port) as doomed:
        doomed.writer.write(request(path))
        await asyncio.sleep(0.05)
        waiters = asyncio.gather(*(get_all(proxy.port, [path] * 8, origin.size) for proxy in others))
        await asyncio.sleep(0.05)
        killed = time.time()
        holder.process.kill()
        await waiters
    delays = [began - killed for fetch in origin.fetches if (began := fetch.answered - origin.delay) > killed]
    if not delays:
        raise Void("the proxy that was killed did not hold the lease")
    return {"seconds until another fetches": min(delays), "proxies that take over": len(delays)}


async def frozen_node(fleet: Fleet) -> Figures:
    size, (proxy,) = fleet.origin.size, fleet.proxies
    clients = [Traffic(f"/page/{index}", size, pause=0.02) for index in range(30)]
    await get_all(proxy.port, (client.path for client in clients), size)
    async with contextlib.AsyncExitStack() as stack:
        for client in clients:
            await stack.enter_async_context(client.to([proxy.port]))
        await asyncio.sleep(1)
        with fleet.nodes[0].process.frozen():
            await asyncio.sleep(5)
        await asyncio.sleep(2)
    delayed = [sum(answer.took > 0.1 for answer in client.answers) for client in clients]
    return {
        "requests of 30 clients": sum(len(client.answers) for client in clients),
        "errors": sum(client.errors for client in clients),
        "requests delayed (over 100 ms)": sum(delayed),
        "most delays for one client": max(delayed),
        "longest delay, ms": 1000 * max(answer.took for client in clients for answer in client.answers),
    }
