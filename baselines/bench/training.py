"""Benchmarks of whole runs of the fused engine."""

import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from baselines.bench.timing import Row, against_yardstick, in_own_process, micro, timer
from baselines.training import train


def training_round(id: str, rounds: int, **options: Any) -> Callable[[], float]:
    """Return a timer of a round in a whole run: set-up, metrics, tests, TensorBoard, the log and the weights."""

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            train(id, rounds=rounds, out=folder, keep=["log"], **options)

    train("ring-v0", rounds=100)  # Compiles, or loads the cache.
    return timer(run, rounds)


def fused() -> Iterator[Row]:
    """Time the default run against the yardstick."""
    yield against_yardstick("fused engine, speed", training_round("ring-v0", 120_000, supervision=0.5), "round", 250)


def scale() -> Iterator[Row]:
    """Time whole runs of 10,000 agents and of ten on a small world, and find the memory that the large one takes."""
    rounds = 5_000_000
    small = training_round("small-world-v0", rounds)()
    large, gigabytes = in_own_process(_large_run, rounds)
    peer = f"10 agents, {micro(small, 'round')}"
    yield Row("training 10,000 agents, cost", micro(large, "round"), peer, large / small, 3, True)
    yield Row("training 10,000 agents, memory", f"{gigabytes:.2f} GB", "1 GB", gigabytes, 2, True)


def _large_run(rounds: int) -> float:
    return training_round("small-world-v0", rounds, n_agents=10_000)()
