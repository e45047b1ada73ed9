"""What every benchmark uses."""

import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

T = TypeVar("T")
REPEATS = 5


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


def timer(
    work: Callable[[], object], units: int = 1, clock: Callable[[], float] = time.process_time
) -> Callable[[], float]:
    """Return a function that does `work`, and gives the seconds on `clock` for each of its `units`."""

    def seconds() -> float:
        start = clock()
        work()
        return (clock() - start) / units

    return seconds


def alternating(*timers: Callable[[], float], repeats: int = REPEATS) -> list[float]:
    """Return each timer's median. They take turns, so that a spell of other load on the machine falls on all alike."""
    turns = [[seconds() for seconds in timers] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def against_yardstick(what: str, seconds: Callable[[], float], unit: str, target: float) -> Row:
    """Return how many of `unit`, which `seconds` times, take as long as one round of the plain PyTorch loop."""
    from baselines.bench.yardstick import microseconds_per_round

    ours, peer = alternating(seconds, lambda: microseconds_per_round() / 1e6)
    return Row(what, micro(ours, unit), f"yardstick, {micro(peer, 'round')}", peer / ours, target)


def micro(seconds: float, unit: str) -> str:
    """Format a cost in microseconds."""
    value = seconds * 1e6
    return f"{value:,.0f} µs/{unit}" if value >= 100 else f"{value:.3g} µs/{unit}"


def peak_gigabytes() -> float:
    """Return the most memory that this process has held."""
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would also count the peak of the process that started this one.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    if sys.platform == "win32":
        return float(psutil.Process().memory_info().peak_wset) / 1e9
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def in_own_process(work: Callable[..., T], /, *arguments: Any, **options: Any) -> tuple[T, float]:
    """Return the result of `work`, and the gigabytes that a new process needs for it at its peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments, **options).result(), pool.submit(peak_gigabytes).result()
