"""Benchmarks of the coordination game."""

import multiprocessing
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pettingzoo

import netcomm_env
from baselines.bench.timing import REPEATS, Row, best_seconds, micro, peak_gigabytes, yardstick, yardstick_seconds
from baselines.training import train

_STEPS, _TURNS = 20_000, 10


def training_seconds(id: str, rounds: int, repeats: int = REPEATS, **options: Any) -> float:
    """Return the CPU time of a round in a whole run: set-up, metrics, TensorBoard, the log and the weights."""

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            train(id, rounds=rounds, out=folder, keep=["log"], **options)

    train("ring-v0", rounds=100)  # Compiles, or loads the cache.
    return best_seconds(run, repeats) / rounds


def step_seconds(*envs: Any) -> list[float]:
    """Return the CPU time of one `last` and `step` in each environment.

    They take short turns, so that a spell of other load on the machine falls on all alike.
    """

    def run(env: Any) -> None:
        for _ in env.agent_iter(_STEPS):
            env.last()
            env.step(1)

    for env in envs:
        env.reset(seed=0)
    turns = [[best_seconds(partial(run, env), repeats=1) for env in envs] for _ in range(_TURNS)]
    return [min(seconds) / _STEPS for seconds in zip(*turns, strict=True)]


def fused() -> Iterator[Row]:
    """Time the default run against the yardstick."""
    seconds = training_seconds("ring-v0", 120_000, repeats=8, supervision=0.5)
    yield Row("fused engine, speed", micro(seconds, "round"), yardstick(), yardstick_seconds() / seconds, 250)


def aec() -> Iterator[Row]:
    """Time AEC steps against PettingZoo's simplest game."""
    if find_spec("pygame") is None:
        raise ModuleNotFoundError("PettingZoo's rps_v2 needs pygame-ce: pip install pygame-ce")
    ours, peer, large = step_seconds(
        netcomm_env.make("ring-v0", max_cycles=10**9),
        pettingzoo.make("aec", "classic/rps-v2", max_cycles=10**9),
        netcomm_env.make("ring-v0", n_agents=10_000, max_cycles=10**9),
    )
    yield Row("AEC step, speed", micro(ours, "step"), f"rps_v2, {micro(peer, 'step')}", peer / ours, 2)
    yield Row(
        "AEC step with 10,000 agents, cost",
        micro(large, "step"),
        f"10 agents, {micro(ours, 'step')}",
        large / ours,
        2,
        True,
    )


def vector() -> Iterator[Row]:
    """Count the turns that 4,096 games play in the time of one yardstick round."""
    env, steps = netcomm_env.make_vec("ring-v0", 4096), 500
    actions = np.random.default_rng(0).integers(16, size=(steps, env.num_envs))
    env.reset(seed=0)

    def run() -> None:
        for row in actions:
            env.step(row)

    seconds = best_seconds(run) / actions.size
    yield Row("vector view, speed", micro(seconds, "turn"), yardstick(), yardstick_seconds() / seconds, 15_000)


def scale() -> Iterator[Row]:
    """Time whole runs of 10,000 agents and of ten on a small world, and find the memory that the large one takes."""
    rounds = 5_000_000
    small = training_seconds("small-world-v0", rounds, repeats=1)
    # In a process of its own, so that the peak of memory is this run's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        large, gigabytes = pool.submit(_large_run, rounds).result()
    yield Row(
        "training 10,000 agents, cost",
        micro(large, "round"),
        f"10 agents, {micro(small, 'round')}",
        large / small,
        3,
        True,
    )
    yield Row("training 10,000 agents, memory", f"{gigabytes:.2f} GB", "1 GB", gigabytes, 2, True)


def _large_run(rounds: int) -> tuple[float, float]:
    return training_seconds("small-world-v0", rounds, repeats=1, n_agents=10_000), peak_gigabytes()
