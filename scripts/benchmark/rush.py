"""New clients that arrive together at a proxy that has no time to spare."""

import asyncio
import time

from .contenders import Contender, Need
from .cost import set_up
from .idlers import ask_together
from .lab import LOAD_CPU, Lab, staying_on
from .row import Figures, Plan
from .work import Work

CLIENTS = 400  # Within the smallest of the contenders' backlogs.
WAIT = "ms until all are answered"
LOAD = Work("hits over HTTP/2", needs=Need.TLS, h2load=("--clients=100", "--max-concurrent-streams=16"))
LOAD_SECONDS = 6  # The longest wait that can be measured, since the clients get through once the load ends.


async def rush(lab: Lab, contender: Contender, plan: Plan) -> Figures:
    with staying_on(LOAD_CPU):
        origin = await LOAD.start_origin(lab)
        proxy = await contender.start(lab, await set_up(lab, LOAD, origin, workers=1))
        await LOAD.fill(proxy)
        await LOAD.probe(proxy)
        load = asyncio.ensure_future(LOAD.load(proxy, LOAD_SECONDS + 1))
        await asyncio.sleep(1)

        started = time.monotonic()
        ask_together(lab, proxy, CLIENTS, LOAD.size)
        waited = time.monotonic() - started
        await load
        return {WAIT: 1000 * waited}
