"""Benchmarks of the views, for the coordination game, the pattern game and a game in plain NumPy."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
import pettingzoo
from gymnasium.spaces import Discrete
from threadpoolctl import threadpool_limits

import netcomm_env
import pattern_env
from baselines.bench.timing import Row, against_yardstick, alternating, micro, timer
from netcomm_env import Config, Game, Rounds
from netcomm_env.core.arrays import Array
from netcomm_env.simulation import ENDLESS, Simulation
from netcomm_env.society.topology.regular import Ring
from netcomm_env.views.aec import AECView
from netcomm_env.views.meetings import Meetings
from netcomm_env.views.vector import VectorView

_STEPS, _GAMES, _VECTOR_STEPS, _EPISODES = 30_000, 4096, 512, 250


class _Guessing(Game):
    """A game as a user would write it, with nothing compiled."""

    turns, messages = ("teller", "guesser"), (0,)

    def observation_space(self, role: str) -> Any:
        return Discrete(4)

    action_space = observation_space

    def deal(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        return {"secret": rng.integers(4, size=count)}

    def observe(self, turn: int, rounds: Rounds) -> Array:
        return rounds.heard[0] if turn else rounds["secret"]

    def rewards(self, rounds: Rounds) -> tuple[Array, Array]:
        right = rounds.actions[1] == rounds["secret"]
        return right, right


_USERS = Config("guessing", _Guessing(max_cycles=ENDLESS), Ring())


def _aec_step(env: Any) -> Callable[[], float]:
    """Return a timer of one `last` and `step`."""

    def run() -> None:
        for _ in env.agent_iter(_STEPS):
            env.last()
            env.step(1)

    env.reset(seed=0)
    return timer(run, _STEPS)


def _vector_turn(env: Any) -> Callable[[], float]:
    """Return a timer of one turn of one game. Its steps span whole blocks of dealt rounds."""
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=(_VECTOR_STEPS, _GAMES))

    def run() -> None:
        for row in actions:
            env.step(row)

    env.reset(seed=0)
    return timer(run, actions.size)


def _rps_step() -> Callable[[], float]:
    if find_spec("pygame") is None:
        raise ModuleNotFoundError("PettingZoo's rps_v2 needs pygame-ce: pip install pygame-ce")
    return _aec_step(pettingzoo.make("aec", "classic/rps-v2", max_cycles=10**9))


def aec() -> Iterator[Row]:
    """Time AEC steps against PettingZoo's simplest game."""
    envs = [netcomm_env.make("ring-v0", n_agents=count, max_cycles=10**9) for count in (10, 10_000)]
    peer, ours, large = alternating(_rps_step(), *map(_aec_step, envs))
    yield Row("AEC step, speed", micro(ours, "step"), f"rps_v2, {micro(peer, 'step')}", peer / ours, 3)
    small = f"10 agents, {micro(ours, 'step')}"
    yield Row("AEC step with 10,000 agents, cost", micro(large, "step"), small, large / ours, 2, True)


def vector() -> Iterator[Row]:
    """Count the turns that 4,096 games play in the time of one yardstick round."""
    turn = _vector_turn(netcomm_env.make_vec("ring-v0", _GAMES))
    yield against_yardstick("vector view, speed", turn, "turn", 15_000)


def pattern() -> Iterator[Row]:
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
        yield against_yardstick("pattern vector view, speed", timer(run, _GAMES * _EPISODES), "episode", 250)


def users_game() -> Iterator[Row]:
    """Time a game in plain NumPy, on a ring of ten, against PettingZoo's simplest game."""
    timers = _aec_step(AECView(Meetings(_USERS))), _vector_turn(VectorView(Simulation(_USERS, _GAMES)))
    peer, step, turn = alternating(_rps_step(), *timers)
    rps = f"rps_v2, {micro(peer, 'step')}"
    yield Row("a NumPy game's AEC step, speed", micro(step, "step"), rps, peer / step, 1)
    yield Row("a NumPy game's vector view, speed", micro(turn, "turn"), rps, peer / turn, 50)
