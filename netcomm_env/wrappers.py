"""Wrappers that measure any algorithm, on any view of any game."""

import os
from typing import Any

import gymnasium
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from netcomm_env.evaluation.monitor import Monitor, Monitored, TensorBoardMonitor, simulations_behind
from netcomm_env.views.base import is_wrapped

__all__ = ["RecordMetrics", "TensorBoard"]


def RecordMetrics(env: Any, *, clear_on_seed: bool = False, **options: Any) -> Any:
    """Wrap `env` so that it keeps every round, and gives `.metrics()`, `.summary()` and `.log` at any time.

    The rewards are those that come out of `env`, after its own wrappers. The record outlives resets, unless
    `clear_on_seed` lets a seeded one clear it. `options` are `window`, and for the coordination game `estimator`.
    """
    return _monitored(
        env, Monitor(simulations_behind(env), wrapped=_has_wrappers(env), clear_on_seed=clear_on_seed, **options)
    )


def TensorBoard(env: Any, log_dir: str | os.PathLike[str], *, every: int = 1000, **options: Any) -> Any:
    """Like `RecordMetrics`, and write the metrics to `log_dir` every `every` rounds.

    On a vector view the curves are means over the games. `close()` adds the pictures.
    """
    return _monitored(
        env, TensorBoardMonitor(simulations_behind(env), log_dir, every, wrapped=_has_wrappers(env), **options)
    )


def _has_wrappers(env: Any) -> bool:
    return is_wrapped(env) or any(map(is_wrapped, vars(env.unwrapped).get("envs", ())))


def _monitored(env: Any, monitor: Monitor) -> Any:
    """Return `env` in the wrapper of its own kind, so that it still passes for what it was."""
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


class _Stepped(Monitored):
    env: Any

    def step(self, action: Any) -> Any:
        if not (self.monitor and self.monitor.wrapped):  # A copy that is made for a probe has no monitor.
            return self.env.step(action)
        self.monitor.before_step()
        result = self.env.step(action)
        self.monitor.after_step(self._rewards(result))
        return result

    def _rewards(self, result: Any) -> Any:
        """Return a step's rewards, with an entry for each simulation."""
        return [result[1]]


class _MonitoredPettingZoo(_Stepped):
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
    def _rewards(self, result: Any) -> Any:
        return [self.env.rewards]


class _MonitoredParallel(_MonitoredPettingZoo, BaseParallelWrapper):  # type: ignore[misc]
    pass


class _MonitoredGym(_Stepped, gymnasium.Wrapper[Any, Any, Any, Any]):
    pass


class _MonitoredVector(_Stepped, gymnasium.vector.VectorWrapper):
    def _rewards(self, result: Any) -> Any:
        return result[1].reshape(len(self.monitor.recorders), -1)
