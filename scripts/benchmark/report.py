"""Results as tables, with a column for each contender: plain for a terminal, and in Markdown."""

from collections.abc import Iterable, Sequence

from .contenders import Levee
from .cost import CPU
from .row import Result
from .rows import ROWS
from .targets import Verdict, verdicts
from .workloads import WORKLOADS

PROPER_NAMES = {"levee": "Levee", "varnish": "Varnish", "haproxy": "HAProxy"}


def proper(name: str) -> str:
    return PROPER_NAMES.get(name, name)


def cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def outcome(verdict: Verdict) -> str:
    if verdict.met is None:
        return f"{verdict.target}: not measured"
    return f"{verdict.target}: {'met' if verdict.met else 'MISSED'} ({cell(verdict.measured)})"


def grid(result: Result) -> dict[str, list[str]]:
    columns = result.figures.values()
    labels = dict.fromkeys(label for figures in columns for label in figures)
    return {label: [cell(figures.get(label)) for figures in columns] for label in labels}


def notes(row: str, result: Result) -> list[str]:
    lines = [f"{name} is VOID: {reason}" for name, reason in result.void.items()]
    return lines + [f"{verdict.contender}'s target, {outcome(verdict)}" for verdict in verdicts(row, result)]


def table(row: str, result: Result, seconds: float) -> str:
    def line(label: str, cells: Iterable[str]) -> str:
        return f"{label:<68}" + "".join(f"{text:>11}" for text in cells)

    lines = [line(f"{row}: {ROWS[row].title}", result.figures).rstrip()]
    lines += [line(f"  {label}", cells) for label, cells in grid(result).items()]
    lines += [f"  {name} ran with: {tuning}" for name, tuning in result.tunings.items() if tuning]
    lines += [f"  {note}" for note in notes(row, result)]
    if not result.figures and not result.void:
        lines.append("  none of the chosen contenders can take part")
    return "\n".join([*lines, f"  took {seconds:.0f} s", ""])


def markdown_table(head: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    head_line, *others = ("| " + " | ".join(line) + " |" for line in (head, *lines))
    return "\n".join([head_line, "|---" * len(head) + "|", *others])


def cpu_table(results: dict[str, Result]) -> str:
    """One line for each row and number of workers."""
    def cost(result: Result, column: str) -> str:
        if column in result.figures:
            return f"{result.figures[column][CPU]:,.1f}"
        return "void" if column in result.void else ""

    names = dict.fromkeys(name.split()[0] for result in results.values() for name in result.figures)
    lines = []
    for row, result in results.items():
        for suffix in dict.fromkeys(name.partition(" ")[2] for name in result.figures):
            columns = [f"{name} {suffix}".strip() for name in names]
            levee = f"{Levee.name} {suffix}".strip()
            own = [verdict for verdict in verdicts(row, result) if verdict.contender == levee]
            lines.append([
                f"`{row}` {suffix}".strip(), ROWS[row].title, *(cost(result, column) for column in columns),
                "; ".join(map(outcome, own)).replace("MISSED", "missed"),
            ])
    return markdown_table(["row", "load", *map(proper, names), "target"], lines)


def markdown(results: dict[str, Result]) -> str:
    costs = {row: result for row, result in results.items() if row in WORKLOADS}
    parts = [cpu_table(costs)] if costs else []
    for row, result in results.items():
        if row not in costs:
            head = [f"`{row}`: {ROWS[row].title}", *map(proper, result.figures)]
            parts.append(markdown_table(head, ([label, *cells] for label, cells in grid(result).items())))
            parts.append("\n".join(f"- {note}" for note in notes(row, result)))
    return "\n\n".join(filter(None, parts)) + "\n"
