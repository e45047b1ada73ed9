"""Benchmarks of sweeps, and of how costs grow."""

import tempfile
import time
from collections.abc import Iterator

from baselines.bench.network import training_seconds
from baselines.bench.timing import Row, best_seconds
from baselines.sweeps.running import sweep


def _sweep_seconds(runs: int, workers: int, in_a_row: int = 1, repeats: int = 2) -> float:
    def run() -> None:
        for _ in range(in_a_row):
            with tempfile.TemporaryDirectory() as folder:
                sweep({"env": "ring-v0", "seeds": runs}, folder, workers=workers, report=False)

    return best_seconds(run, repeats, time.perf_counter) / in_a_row


def sweeps() -> Iterator[Row]:
    """Time default runs by the wall clock, after the workers have started: that takes a second or two, once."""
    for workers in (1, 2):
        _sweep_seconds(4, workers, repeats=1)
    # The best of a short timing dodges other load more often than that of a long one, so each timing covers 40 runs.
    few, one, two = _sweep_seconds(4, 1, in_a_row=10), _sweep_seconds(40, 1), _sweep_seconds(40, 2)
    yield Row("sweep on two workers, speed", f"{two:.2f} s for 40 runs", f"one worker, {one:.2f} s", one / two, 1.7)
    yield Row("ten times the runs, cost", f"{one:.2f} s for 40 runs", f"4 runs, {few:.2f} s", one / few, 11, True)
    short, long = (rounds * training_seconds("ring-v0", rounds) for rounds in (120_000, 1_200_000))
    yield Row("ten times the rounds, cost", f"{long:.2f} s", f"120,000 rounds, {short:.2f} s", long / short, 11, True)
