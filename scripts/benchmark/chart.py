"""The main CPU rows of a run as an SVG bar chart."""

from html import escape

from .contenders import Levee
from .cost import CPU
from .report import proper
from .row import Result
from .workloads import WORKLOADS

MAIN_ROWS = ("hit", "large", "tls", "http2", "redis", "pass")
PANEL_WIDTH, NAME_WIDTH, LONGEST_BAR = 380, 66, 240
MARGIN, HEADING, LINE = 20, 52, 19
INK, FAINT, OWN, PEER = "#1f2328", "#59636e", "#0969da", "#afb8c1"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{style and " " + style}>{escape(words)}</text>'


def panel(title: str, result: Result, left: int, top: int) -> list[str]:
    """Each has a scale of its own, from zero."""
    costs = {name: figures[CPU] for name, figures in result.figures.items()}
    shapes = [text(left, top + 12, title, 'font-weight="600"')]
    for line, (name, cost) in enumerate(costs.items(), start=1):
        x, y = left + NAME_WIDTH, top + 2 + LINE * line
        width = round(LONGEST_BAR * cost / max(costs.values()), 1)
        colour = OWN if name.startswith(Levee.name) else PEER
        shapes += [
            text(left, y + 11, proper(name), f'fill="{FAINT}"'),
            f'<rect x="{x}" y="{y}" width="{width}" height="14" rx="2" fill="{colour}"/>',
            text(x + width + 6, y + 11, f"{cost:.1f}"),
        ]
    return shapes


def chart(results: dict[str, Result]) -> str:
    rows = [row for row in MAIN_ROWS if row in results and results[row].figures]
    heading = "CPU time for one request, in microseconds. Less is better."
    shapes, top = [text(MARGIN, MARGIN + 10, heading, 'font-size="14" font-weight="600"')], HEADING
    for first in range(0, len(rows), 2):
        pair = rows[first:first + 2]
        for place, row in enumerate(pair):
            shapes += panel(WORKLOADS[row].title, results[row], MARGIN + place * PANEL_WIDTH, top)
        top += LINE * (2 + max(len(results[row].figures) for row in pair))
    width = 2 * (MARGIN + PANEL_WIDTH)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" viewBox="0 0 {width} {top}" '
        f'role="img" font-family="system-ui, sans-serif" font-size="12" fill="{INK}">',
        f"<title>{heading}</title>", '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        *shapes, "</svg>\n",
    ])
