"""Measures Levee beside its peers. Trust only ratios from one run. Exits with 1 if anything was void."""

import argparse
import asyncio
import dataclasses
import json
import os
import resource
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from .chart import MAIN_ROWS, chart
from .command_line import build_levee, positive
from .contenders import Contender, Levee
from .lab import LOAD_CPU, SERVER_CPU, Void, cancel_on_signals
from .peers import PEERS
from .report import markdown, table
from .row import Plan, Result
from .rows import GROUPS, ROWS
from .targets import verdicts

CONTENDERS = [Levee.name, *(peer.name for peer in PEERS)]


def some_of(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if not set(names) <= set(known):
            raise argparse.ArgumentTypeError(f"expected some of {','.join(known)}")
        return names
    return parse


def row_names(text: str) -> list[str]:
    names = some_of([*GROUPS, *ROWS])(text)
    return list(dict.fromkeys(row for name in names for row in GROUPS.get(name, [name])))


def output_file(text: str) -> Path:
    """Checked now, so that a long run does not end in an error."""
    file = Path(text).resolve()
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write {file}")
    return file


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(
            f"rows of the group {group}:\n" + "".join(f"  {name:<12}{rows[name].title}\n" for name in rows)
            for group, rows in GROUPS.items()))
    add = parser.add_argument
    add("--rows", type=row_names, default=list(ROWS), metavar="A,B", help="rows or groups; default: all")
    add("--contenders", type=some_of(CONTENDERS), default=CONTENDERS, metavar="A,B",
        help=f"default: {','.join(CONTENDERS)}")
    add("--rounds", type=positive, default=5, help="of the rows that repeat; default: 5")
    add("--seconds", type=positive, default=3, help="of one turn in a CPU row; default: 3")
    add("--entries", type=positive, default=1_000_000, help="in the rows of many keys; default: 1000000")
    add("--levee", type=Path, action="append", metavar="PATH",
        help="measure this program, and build none; further ones take turns with it as levee2 and so on")
    add("--json", action="store_true", help="print JSON; the tables go to standard error")
    add("--markdown", type=output_file, metavar="FILE", help="write the tables in Markdown too")
    add("--chart", type=output_file, metavar="FILE", help=f"draw the rows {','.join(MAIN_ROWS)} as SVG")
    add("--profile", type=output_file, metavar="FILE",
        help="end a CPU row with an uncounted turn of Levee under perf record -g; FILE.ROW for several rows")
    options = parser.parse_args()
    if options.profile and not shutil.which("perf"):
        parser.error("--profile needs perf")
    if options.chart and not set(options.rows) & set(MAIN_ROWS):
        parser.error(f"--chart needs one of the rows {','.join(MAIN_ROWS)}")
    return options


async def measure(options: argparse.Namespace, plan: Plan) -> int:
    cancel_on_signals()
    results, rows = dict[str, Result](), {}
    for name in options.rows:
        profile = options.profile
        if profile and len(options.rows) > 1:
            profile = profile.with_name(f"{profile.name}.{name}")
        started = time.monotonic()
        result = results[name] = await ROWS[name].measure(dataclasses.replace(plan, profile=profile))
        took = time.monotonic() - started
        print(table(name, result, took), file=sys.stderr if options.json else None, flush=True)
        targets = [dataclasses.asdict(verdict) for verdict in verdicts(name, result)]
        rows[name] = {"title": ROWS[name].title, **dataclasses.asdict(result), "targets": targets}
    if options.json:
        print(json.dumps({"rounds": plan.rounds, "seconds": plan.seconds, "rows": rows}, indent=2))
    if options.markdown:
        options.markdown.write_text(markdown(results))
    if options.chart:
        options.chart.write_text(chart(results))
    return 1 if any(result.void for result in results.values()) else 0


def main() -> int:
    options = parse_options()
    if not {SERVER_CPU, LOAD_CPU} <= os.sched_getaffinity(0):
        sys.exit(f"The benchmark needs CPUs {SERVER_CPU} and {LOAD_CPU}.")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    contenders: list[Contender] = [peer for peer in PEERS if peer.name in options.contenders]
    if Levee.name in options.contenders:
        contenders[:0] = [
            Levee(program.resolve(), name=f"{Levee.name}{number if number > 1 else ''}")
            for number, program in enumerate(options.levee or [build_levee()], start=1)
        ]
    plan = Plan(contenders, options.rounds, options.seconds, options.entries)
    try:
        return asyncio.run(measure(options, plan))
    except Void as failure:
        sys.exit(str(failure))
    except asyncio.CancelledError:
        return 130


if __name__ == "__main__":
    sys.exit(main())
