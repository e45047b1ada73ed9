"""What every benchmark uses."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

REPEATS = 3


class Row(NamedTuple):
    """One measurement, as a ratio to its peer."""

    what: str
    ours: str
    peer: str
    ratio: float
    target: float
    at_most: bool = False
    """Whether the target is a ceiling on a cost, rather than a floor on a speed."""

    @property
    def met(self) -> bool:
        """Whether the ratio meets its target."""
        return self.ratio <= self.target if self.at_most else self.ratio >= self.target


def best_seconds(
    work: Callable[[], object], repeats: int = REPEATS, clock: Callable[[], float] = time.process_time
) -> float:
    """Return the least time on `clock` of several runs of `work`. Other load on a machine only ever adds to it."""

    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(repeats))


@cache
def yardstick_seconds() -> float:
    """Return the CPU time of one round of the plain PyTorch loop."""
    from baselines.bench.yardstick import microseconds_per_round

    return min(microseconds_per_round() for _ in range(REPEATS)) / 1e6


def micro(seconds: float, unit: str) -> str:
    """Format a cost in microseconds."""
    value = seconds * 1e6
    return f"{value:,.0f} µs/{unit}" if value >= 100 else f"{value:.3g} µs/{unit}"


def yardstick() -> str:
    """Describe the yardstick as a peer."""
    return f"yardstick, {micro(yardstick_seconds(), 'round')}"


def peak_gigabytes() -> float:
    """Return the most memory that this process has held."""
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would also count the peak of the process that started this one.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
