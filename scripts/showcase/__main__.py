"""Plays a viral post, a killed node and a ring change on a fleet on loopback. It runs until Ctrl-C."""

import argparse
import asyncio
import sys
from pathlib import Path

from benchmark.command_line import build_levee, positive
from benchmark.lab import FAILURES, Lab, cancel_on_signals

from .story import play


async def show(levee: Path, seconds: int) -> None:
    cancel_on_signals()
    with Lab() as lab:
        await play(lab, levee, seconds)
        print("\nThe traffic goes on, for the dashboard. Ctrl-C stops everything.", flush=True)
        await asyncio.Event().wait()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--seconds", type=positive, default=10, help="of each act; default: 10")
    parser.add_argument("--levee", type=Path, metavar="PATH", help="run this program, and build none")
    options = parser.parse_args()
    try:
        asyncio.run(show((options.levee or build_levee()).resolve(), options.seconds))
    except FAILURES as failure:
        sys.exit(f"\n{failure}")
    except asyncio.CancelledError:
        print()


if __name__ == "__main__":
    main()
