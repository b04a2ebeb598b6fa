"""Whether a proxy's memory and descriptors stay level."""

import asyncio
import statistics
from collections.abc import Callable

from .journal import Check, Journal
from .stack import Proxy

# Each with its unit, and by how much it may rise besides a tenth.
MEASURES = [(Check.MEMORY, "KiB", 4096), (Check.DESCRIPTORS, "descriptors", 16)]


async def watch_levels(proxy: Proxy, journal: Journal, running: Callable[[], bool]) -> None:
    """Compares the last quarter of the run with the second, since the first fills caches and pools."""
    samples: list[tuple[int, int]] = []
    while running():
        proxy.expect_running()
        samples.append((proxy.process.resident_bytes() // 1024, proxy.process.open_files()))
        await asyncio.sleep(1)

    quarter = len(samples) // 4
    for (check, unit, slack), values in zip(MEASURES, zip(*samples)):
        early = statistics.median_low(values[quarter:2 * quarter])
        late = statistics.median_low(values[-quarter:])
        journal.counts[f"{proxy.name}: {unit} in the second quarter"] = early
        journal.counts[f"{proxy.name}: {unit} in the last quarter"] = late
        journal.check(check, late <= early * 1.1 + slack, f"from {early} to {late} {unit}")
