"""Benchmarks of sweeps, and of how costs grow."""

import tempfile
import time
from collections.abc import Callable, Iterator

import numpy as np

from baselines.bench.timing import Row, alternating, timer
from baselines.bench.training import training_round
from baselines.sweeps.running import sweep


def _sweep(runs: int, workers: int, in_a_row: int = 1) -> Callable[[], float]:
    def run() -> None:
        for _ in range(in_a_row):
            with tempfile.TemporaryDirectory() as folder:
                sweep({"env": "ring-v0", "seeds": runs}, folder, workers=workers, report=False)

    return timer(run, in_a_row, time.perf_counter)


def sweeps() -> Iterator[Row]:
    """Time sweeps of default runs by the wall clock. Each starts its own workers, and that time counts."""
    _sweep(1, 1)()  # Compiles, or loads the cache.
    # Each timing covers 40 runs, so that all are alike in how much other load they meet.
    few, one, two = alternating(_sweep(4, 1, in_a_row=10), _sweep(40, 1), _sweep(40, 2), repeats=3)
    yield Row("sweep on two workers, speed", f"{two:.2f} s for 40 runs", f"one worker, {one:.2f} s", one / two, 1.7)
    yield Row("ten times the runs, cost", f"{one:.2f} s for 40 runs", f"4 runs, {few:.2f} s", one / few, 11, True)
    lengths = 120_000, 1_200_000
    short, long = np.multiply(lengths, alternating(*(training_round("ring-v0", rounds) for rounds in lengths)))
    yield Row("ten times the rounds, cost", f"{long:.2f} s", f"120,000 rounds, {short:.2f} s", long / short, 11, True)
