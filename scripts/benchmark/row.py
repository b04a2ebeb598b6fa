"""What every row of the benchmark is given, and gives back."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from .contenders import Contender, Levee
from .lab import FAILURES, Lab, Void

Figures = dict[str, float]


@dataclass(frozen=True)
class Plan:
    contenders: Sequence[Contender]
    rounds: int
    seconds: int
    entries: int
    profile: Path | None = None
    # The winners of earlier trials, by contender and kind of work.
    tunings: dict[tuple[str, object], str] = field(default_factory=dict)


@dataclass
class Result:
    """All by contender. One that is void has no figures."""

    figures: dict[str, Figures] = field(default_factory=dict)
    void: dict[str, str] = field(default_factory=dict)
    tunings: dict[str, str] = field(default_factory=dict)
    # For the JSON alone.
    details: dict[str, dict[str, object]] = field(default_factory=dict)

    @contextlib.contextmanager
    def voiding(self, name: str) -> Iterator[None]:
        """A failure in here voids that contender, and the others go on."""
        try:
            yield
        except FAILURES as failure:
            self.void[name] = str(failure) or type(failure).__name__


def spread(label: str, seconds: Sequence[float]) -> Figures:
    if not seconds:
        raise Void(f"{label}: nothing was timed")
    ms = sorted(1000 * each for each in seconds)
    return {f"{label}: median ms": ms[len(ms) // 2], f"{label}: p99 ms": ms[len(ms) * 99 // 100]}


class Row(Protocol):
    @property
    def title(self) -> str: ...

    async def measure(self, plan: Plan) -> Result: ...


@dataclass(frozen=True)
class PeerRow:
    """A row that Levee and these peers play one after another, each with servers of its own."""

    title: str
    play: Callable[[Lab, Contender, Plan], Awaitable[Figures]]
    peers: Sequence[str]

    async def measure(self, plan: Plan) -> Result:
        result = Result()
        for contender in plan.contenders:
            if isinstance(contender, Levee) or contender.name in self.peers:
                with result.voiding(contender.name), Lab() as lab:
                    result.figures[contender.name] = await self.play(lab, contender, plan)
        return result


@dataclass(frozen=True)
class LeveeRow:
    """A row for Levee alone, which starts its own servers."""

    title: str
    play: Callable[[Lab, Levee, Plan], Awaitable[Figures]]

    async def measure(self, plan: Plan) -> Result:
        def play(lab: Lab, contender: Contender, plan: Plan) -> Awaitable[Figures]:
            assert isinstance(contender, Levee)
            return self.play(lab, contender, plan)

        return await PeerRow(self.title, play, peers=()).measure(plan)
