"""A row's result as a table, with a column for each contender."""

from .row import Result


def cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def table(title: str, result: Result) -> str:
    def line(label: str, cells: list[str]) -> str:
        return f"{label:<56}" + "".join(f"{text:>10}" for text in cells)

    columns = result.figures.values()
    labels = dict.fromkeys(label for figures in columns for label in figures)
    lines = [line(title, list(result.figures)).rstrip()]
    lines += [line(f"  {label}", [cell(figures.get(label)) for figures in columns]) for label in labels]
    lines += [f"  {name} ran with: {tuning}" for name, tuning in result.tunings.items() if tuning]
    lines += [f"  {name} is VOID: {reason}" for name, reason in result.void.items()]
    if not result.figures and not result.void:
        lines.append("  none of the chosen contenders can take part")
    return "\n".join(lines) + "\n"
