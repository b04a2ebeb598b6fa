"""Measures Levee beside its peers. Trust only ratios from one run. Exits with 1 if anything was void."""

import argparse
import asyncio
import dataclasses
import json
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from .contenders import PEERS, Levee
from .cost import LOAD_CPU, SERVER_CPU
from .lab import Void
from .report import table
from .row import Plan
from .rows import ROWS

ROOT = Path(__file__).resolve().parents[2]
CONTENDERS = [Levee.name, *(peer.name for peer in PEERS)]


def some_of(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if not set(names) <= set(known):
            raise argparse.ArgumentTypeError(f"expected some of {','.join(known)}")
        return names
    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="rows:\n" + "\n".join(f"  {name:<12}{row.title}" for name, row in ROWS.items()))
    add = parser.add_argument
    add("--rows", type=some_of(ROWS), default=list(ROWS), metavar="A,B", help="default: all")
    add("--contenders", type=some_of(CONTENDERS), default=CONTENDERS, metavar="A,B",
        help=f"default: {','.join(CONTENDERS)}")
    add("--rounds", type=positive, default=5, help="of the rows that repeat; default: 5")
    add("--seconds", type=positive, default=3, help="of one turn in a CPU row; default: 3")
    add("--entries", type=positive, default=1_000_000, help="that the sweep row purges; default: 1000000")
    add("--levee", type=Path, metavar="PATH", help="measure this program, and build none")
    add("--json", action="store_true", help="print JSON; the tables go to standard error")
    return parser.parse_args()


def build_levee() -> Path:
    if subprocess.run([ROOT / "scripts" / "build"], stdout=sys.stderr).returncode != 0:
        sys.exit("Levee did not build.")
    return ROOT / "build" / "levee"


async def measure(options: argparse.Namespace, plan: Plan) -> int:
    # Cancelling unwinds every Lab, so that no server is left behind.
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    results = {}
    for name in options.rows:
        results[name] = await ROWS[name].measure(plan)
        print(table(ROWS[name].title, results[name]), file=sys.stderr if options.json else None, flush=True)
    if options.json:
        rows = {name: {"title": ROWS[name].title, **dataclasses.asdict(r)} for name, r in results.items()}
        print(json.dumps({"rounds": plan.rounds, "seconds": plan.seconds, "rows": rows}, indent=2))
    return 1 if any(result.void for result in results.values()) else 0


def main() -> int:
    options = parse_options()
    if not {SERVER_CPU, LOAD_CPU} <= os.sched_getaffinity(0):
        sys.exit(f"The benchmark needs CPUs {SERVER_CPU} and {LOAD_CPU}.")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    contenders = [peer for peer in PEERS if peer.name in options.contenders]
    if Levee.name in options.contenders:
        contenders.insert(0, Levee((options.levee or build_levee()).resolve()))
    plan = Plan(contenders, options.rounds, options.seconds, options.entries)
    try:
        return asyncio.run(measure(options, plan))
    except Void as failure:
        sys.exit(str(failure))
    except asyncio.CancelledError:
        return 130


if __name__ == "__main__":
    sys.exit(main())
