"""Checks Levee's promises on a fleet on loopback, while its processes are killed, frozen and reloaded."""

import argparse
import asyncio
import os
import random
import signal
import sys
import time
from pathlib import Path

from benchmark.lab import Lab, Void

from .faults import Faults
from .journal import Journal
from .levels import watch_levels
from .site import Site
from .stack import Stack
from .visitors import Visitors


async def soak(options: argparse.Namespace, lab: Lab, journal: Journal) -> None:
    # The faults have dice of their own, so that a seed gives the same ones however the traffic falls.
    dice = random.Random(options.seed)
    site = Site(dice, options.sabotage)
    stack = Stack(lab, site, options.levee.resolve())
    visitors = Visitors(stack, site, journal, dice)
    faults = Faults(stack, visitors, journal, random.Random(options.seed))
    await stack.start()
    await faults.recover()
    if (status := (await stack.survivor.call("PUT", "/filters/users", "seed")).status) != 200:
        raise Void(f"loading a filter answered {status}")

    async with asyncio.TaskGroup() as group:
        group.create_task(visitors.run())
        group.create_task(faults.keep_reloading())
        group.create_task(watch_levels(stack.survivor, journal, lambda: visitors.running))
        await faults.run(until=time.monotonic() + 60 * options.minutes)
        visitors.running = False
    await faults.recover()
    await visitors.check_writes()
    visitors.hang_up()
    await asyncio.gather(*(proxy.stop() for proxy in stack.proxies))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="how long (default: 20)")
    parser.add_argument("--levee", type=Path, default=Path(__file__).parents[2] / "build/levee",
                        metavar="PATH", help="the program (default: build/levee)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="picks the faults")
    parser.add_argument("--sabotage", action="store_true", help="break every promise, to see each check fail")
    options = parser.parse_args()
    if not os.access(options.levee, os.X_OK):
        parser.error(f"there is no program at {options.levee}: run scripts/build, or name one with --levee")
    if not options.minutes >= 0.5:
        parser.error("expected --minutes of at least 0.5")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"seed {options.seed}", flush=True)
    journal, finished = Journal(), False
    try:
        with Lab() as lab:
            asyncio.run(soak(options, lab, journal))
        finished = True
    except* Void as stopped:
        journal.say(f"STOPPED: {stopped.exceptions[0]}")
    journal.counts["% of a core used"] = round(100 * sum(os.times()[:4]) / (time.monotonic() - journal.began))
    return 0 if journal.report() and finished else 1


if __name__ == "__main__":
    sys.exit(main())
