"""What happened in a run: the faults that were caused, what was checked, and which checks failed."""

import contextlib
import enum
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass


class Check(enum.Enum):
    FETCH = "one fetch"
    LEAK = "no leak"
    PURGE = "purged stays purged"
    BYTES = "no wrong byte"
    ERROR = "no client error"
    RING = "quiet ring changes"
    WRITE = "202 means kept"
    FILTER = "no created id refused"
    MEMORY = "level memory"
    DESCRIPTORS = "level descriptors"


@dataclass
class Outage:
    part: str
    ended: float = math.inf


class Journal:
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.counts = Counter[str]()
        self.checked = Counter[Check]()
        self.failures = defaultdict[Check, list[str]](list)
        self.outages: list[Outage] = []

    def say(self, text: str) -> None:
        print(f"{time.monotonic() - self.began:7.1f} s  {text}", flush=True)

    def check(self, check: Check, holds: bool, otherwise: str) -> None:
        self.checked[check] += 1
        if not holds:
            self.failures[check].append(otherwise)
            if len(self.failures[check]) <= 10:
                self.say(f"FAILED {check.value}: {otherwise}")

    @contextlib.contextmanager
    def outage(self, part: str, what: str) -> Iterator[None]:
        self.say(f"{part}: {what}")
        self.counts[f"faults of {part.partition('-')[0]}"] += 1
        self.outages.append(outage := Outage(part))
        try:
            yield
        finally:
            outage.ended = time.monotonic()

    def disturbed(self, since: float, *parts: str) -> bool:
        """Whether a part whose name begins so has been out at any time since then."""
        return any(outage.ended >= since and outage.part.startswith(parts) for outage in self.outages)

    def report(self) -> bool:
        """A check that never ran has not passed."""
        print()
        for name, count in sorted(self.counts.items()):
            print(f"{name:48}{count:10,}")
        print(f"\n{'':48}{'checked':>10}{'failed':>10}")
        for check in Check:
            print(f"{check.value:48}{self.checked[check]:10,}{len(self.failures[check]):10,}")
        return all(self.checked[check] and not self.failures[check] for check in Check)
