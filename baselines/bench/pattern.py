"""Benchmarks of the pattern game."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

import pattern_env
from baselines.bench.timing import Row, alternating, micro, timer, yardstick_round

_GAMES, _EPISODES = 4096, 250


def vector() -> Iterator[Row]:
    """Count the episodes played in the time of one yardstick round, the drawing of the patterns included."""
    rng = np.random.default_rng(0)
    tokens, heights = rng.integers(8, size=(_GAMES, 6)), rng.random((_GAMES, 21), np.float32)

    def run() -> None:
        # A seed that is new to this process, so that no cached set of patterns serves.
        env = pattern_env.make_vec("pattern-v0", _GAMES, pattern_seed=int(rng.integers(1, 2**31)))
        for episode in range(_EPISODES):
            env.reset(seed=None if episode else 0)
            env.step(tokens)
            env.step(heights)

    with threadpool_limits(1):
        ours, peer = alternating(timer(run, _GAMES * _EPISODES), yardstick_round)
    yield Row(
        "pattern vector view, speed", micro(ours, "episode"), f"yardstick, {micro(peer, 'round')}", peer / ours, 250
    )
