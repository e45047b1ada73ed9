"""A wrapper for each kind of view, so that a monitored environment still passes for what it was."""

from typing import Any

import gymnasium
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from netcomm_env.core.arrays import Array
from netcomm_env.core.game import Game
from netcomm_env.core.monitor import Monitor


class Monitored:
    """What `RecordMetrics` and `TensorBoard` add to an environment."""

    monitor: Monitor

    def metrics(self, game: int | None = None, **options: Any) -> dict[str, Any]:
        """Return the metrics so far: floats, or on a vector view arrays with an entry for each game.

        `game` picks one game of a vector view. `options` override those given to the wrapper.
        """
        return self.monitor.metrics(game, **options)

    @property
    def log(self) -> dict[str, Array]:
        """The rounds so far, as columns. On a vector view, those of the first game."""
        return self.monitor.log()

    def log_of(self, game: int) -> dict[str, Array]:
        """Return the rounds of one game of a vector view, as columns."""
        return self.monitor.log(game)

    def close(self, **options: Any) -> None:
        """Finish logging, and close the environment."""
        self.monitor.close()
        super().close(**options)  # type: ignore[misc]


class _MonitoredPettingZoo(Monitored):
    env: Any

    # PettingZoo's wrappers read attributes through to the environment, but do not write them through.
    @property
    def max_cycles(self) -> Any:
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        self.env.max_cycles = rounds

    def render(self, *_: Any) -> Any:
        return self.env.render()


class _MonitoredAEC(_MonitoredPettingZoo, BaseWrapper):  # type: ignore[misc]
    pass


class _MonitoredParallel(_MonitoredPettingZoo, BaseParallelWrapper):  # type: ignore[misc]
    pass


class _MonitoredGym(Monitored, gymnasium.Wrapper[Any, Any, Any, Any]):
    pass


class _MonitoredVector(Monitored, gymnasium.vector.VectorWrapper):
    pass


def games_behind(env: Any) -> list[Game]:
    """Return the games that `env` shows, through any wrappers."""
    inner: Any = getattr(env, "unwrapped", None)
    games = getattr(inner, "games", None)
    if games is None and hasattr(inner, "envs"):  # A vector of Gymnasium views in this process.
        games = [game for each in inner.envs for game in games_behind(each)]
    if games is None:
        raise ValueError(f"expected an environment from netcomm_env or pattern_env, not {env!r}")
    return list(games)


def monitored(env: Any, monitor: Monitor) -> Any:
    """Return `env` in the wrapper of its own kind, reporting from `monitor`."""
    wrapper: Monitored
    if isinstance(env, AECEnv):
        wrapper = _MonitoredAEC(env)
    elif isinstance(env, ParallelEnv):
        wrapper = _MonitoredParallel(env)
    elif isinstance(env, gymnasium.Env):
        wrapper = _MonitoredGym(env)
    elif isinstance(env, gymnasium.vector.VectorEnv):
        wrapper = _MonitoredVector(env)
    else:
        from netcomm_env.sb3 import MonitoredVecEnv

        wrapper = MonitoredVecEnv(env)
    wrapper.monitor = monitor
    return wrapper
