"""What Levee is meant to reach in each row."""

from collections.abc import Sequence
from dataclasses import dataclass

from .contenders import Levee
from .cost import CPU, IDLE_BYTES
from .memory import FLOOD_LIMIT, MIB, RESPONSE_BYTES
from .peers import PEERS
from .row import Result
from .rush import WAIT
from .workloads import WORKLOADS


@dataclass(frozen=True)
class Verdict:
    contender: str
    target: str
    measured: float | None  # None if a figure is missing.
    met: bool | None


@dataclass(frozen=True)
class Lead:
    """A peer's figure is at least this many times Levee's."""

    factor: float = 1
    peer: str | None = None  # Or the best.
    label: str = CPU

    def judge(self, name: str, result: Result) -> Verdict:
        workers = name.partition(" ")[2]
        rivals = [f"{peer.name} {workers}".strip() for peer in PEERS if self.peer in (None, peer.name)]
        theirs = [each for rival in rivals if (each := result.figures.get(rival, {}).get(self.label))]
        what = "" if self.label == CPU else f"{self.label}: "
        target = f"{what}{self.factor:.3g}x {self.peer or 'the best peer'}"
        if not theirs or result.void.keys() & rivals:
            return Verdict(name, target, None, None)
        lead = min(theirs) / max(result.figures[name][self.label], 1e-9)
        return Verdict(name, target, lead, lead >= self.factor)


@dataclass(frozen=True)
class Bound:
    """On every figure whose label ends so."""

    label: str
    limit: float
    at_least: bool = False

    def judge(self, name: str, result: Result) -> Verdict:
        target = f"{self.label}: at {'least' if self.at_least else 'most'} {self.limit:g}"
        values = [value for label, value in result.figures[name].items() if label.endswith(self.label)]
        if not values:
            return Verdict(name, target, None, None)
        worst = min(values) if self.at_least else max(values)
        return Verdict(name, target, worst, worst >= self.limit if self.at_least else worst <= self.limit)


TARGETS: dict[str, Sequence[Lead | Bound]] = {
    **{name: [Lead()] for name in WORKLOADS},
    "hit": [Lead(1.7, "nginx"), Lead(2.6, "varnish"), Lead(1.35, "haproxy")],
    "large": [Lead(2)],
    "idle": [Lead(), Lead(label=IDLE_BYTES)],
    "tls": [Lead(1.4)],
    "http2": [Lead(2)],
    "redis": [Lead(2, "nginx")],
    "pass": [Lead(1.1)],
    "footprint": [Bound("resident bytes for each", RESPONSE_BYTES)],
    "flood": [Bound("resident MiB at the peak", FLOOD_LIMIT / MIB + 48)],
    "flood-mixed": [Bound("resident MiB at the peak", FLOOD_LIMIT / MIB + 48)],
    "crawl": [Lead(1 / 0.6, "varnish", "repeat fetches")],
    "tail": [
        Lead(label=f"{phase}: {rank} ms")
        for phase in ("quiet", "compression", "purges") for rank in ("p99", "p99.9")
    ],
    "rush": [Lead(label=WAIT)],
    "stampede": [Bound("fetches", 1), Bound("ms to its last waiter", 10)],
    "expiry": [Bound("clients that waited (over 100 ms)", 0), Bound("expired copies served", 0)],
    "upkeep": [Bound("commands over 10 ms", 0)],
    "likes": [Bound("ratio", 20, at_least=True)],
}


def verdicts(row: str, result: Result) -> list[Verdict]:
    builds = [name for name in result.figures if name.startswith(Levee.name)]
    return [target.judge(name, result) for name in builds for target in TARGETS.get(row, ())]
