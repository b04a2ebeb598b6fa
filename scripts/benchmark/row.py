"""What every row of the benchmark is given, and gives back."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from .contenders import Contender
from .lab import FAILURES

Figures = dict[str, float]


@dataclass(frozen=True)
class Plan:
    contenders: Sequence[Contender]
    rounds: int
    seconds: int


@dataclass
class Result:
    """All by contender. One that is void has no figures."""

    figures: dict[str, Figures] = field(default_factory=dict)
    void: dict[str, str] = field(default_factory=dict)
    tunings: dict[str, str] = field(default_factory=dict)

    @contextlib.contextmanager
    def voiding(self, name: str) -> Iterator[None]:
        """A failure in here voids that contender, and the others go on."""
        try:
            yield
        except FAILURES as failure:
            self.void[name] = str(failure) or type(failure).__name__


class Row(Protocol):
    @property
    def title(self) -> str: ...

    async def measure(self, plan: Plan) -> Result: ...
