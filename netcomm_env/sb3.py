"""Stable-Baselines3 support. Importing this module loads SB3 and PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn
from supersuit import pettingzoo_env_to_vec_env_v1
from supersuit.vector import ConcatVecEnv
from typing_extensions import override

from netcomm_env.core.arrays import Array, means
from netcomm_env.core.game import Game
from netcomm_env.core.monitor import Monitor
from netcomm_env.core.monitored import Monitored, games_behind
from netcomm_env.core.options import checked
from netcomm_env.core.parallel import ParallelView

__all__ = ["MetricsCallback"]


class SuperSuitVecEnv(VecEnv):
    """SuperSuit's vector of Parallel games, with a row for each agent of each game, as SB3 expects it.

    SuperSuit's own SB3 class cannot be seeded, has no `get_attr`, and does not report truncation.
    """

    def __init__(self, copies: Sequence[ParallelView], seed: int | None) -> None:
        self.copies = copies
        self._next_seed = seed
        self._suit = ConcatVecEnv([lambda copy=copy: pettingzoo_env_to_vec_env_v1(copy) for copy in copies])
        super().__init__(self._suit.num_envs, self._suit.observation_space, self._suit.action_space)

    @property
    def games(self) -> list[Game]:
        """The games behind this view, where wrappers attach."""
        return [copy.game for copy in self.copies]

    @override
    def seed(self, seed: int | None = None) -> list[int | None]:
        self._next_seed = seed
        return [None if seed is None else seed + self._copy_number(row) for row in range(self.num_envs)]

    @override
    def reset(self) -> Array:
        observations, self.reset_infos = self._suit.reset(seed=self._next_seed)
        self._next_seed = None
        return np.asarray(observations)

    @override
    def step_async(self, actions: Array) -> None:
        self._suit.step_async(actions)

    @override
    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, infos = self._suit.step_wait()
        for info, cut_short in zip(infos, (truncated > terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_short
        return observations, rewards, (terminated | truncated).astype(bool), infos

    @override
    def close(self) -> None:
        self._suit.close()

    @override
    def get_images(self) -> list[Array | None]:
        return [copy.render() for copy in self.copies]

    @override
    def render(self, mode: str | None = None) -> Any:
        return super().render(mode) if self.render_mode == "rgb_array" else self.copies[0].render()

    @override
    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.copies[number], attr_name) for number in self._copy_numbers(indices)]

    @override
    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for number in self._copy_numbers(indices):
            setattr(self.copies[number], attr_name, value)

    @override
    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        numbers = self._copy_numbers(indices)
        results = {number: getattr(self.copies[number], method_name)(*args, **kwargs) for number in set(numbers)}
        return [results[number] for number in numbers]

    @override
    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _copy_number(self, row: int) -> int:
        return row * len(self.copies) // self.num_envs

    def _copy_numbers(self, indices: VecEnvIndices) -> list[int]:
        return [self._copy_number(row) for row in self._get_indices(indices)]


class MonitoredVecEnv(Monitored, VecEnvWrapper):
    """What `RecordMetrics` and `TensorBoard` return for an SB3 `VecEnv`."""

    @override
    def reset(self) -> Any:
        return self.venv.reset()

    @override
    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()


class MetricsCallback(BaseCallback):
    """Adds the game's metrics to SB3's logger as `metrics/<key>`, every `every` steps and at the end.

    They are means over the games, and `latest` holds the last ones. Under `SubprocVecEnv`, wrap each
    environment in `RecordMetrics`. `options` are those of that wrapper.
    """

    def __init__(self, every: int = 1000, **options: Any) -> None:
        super().__init__()
        self._every, self._options = checked("every", every, int, low=1), options
        self._monitor: Monitor | None = None
        self._watched: VecEnv | None = None
        self.latest: dict[str, float] = {}

    @override
    def _init_callback(self) -> None:
        env = self.training_env.unwrapped
        if env is self._watched:
            return
        self._watched, self._monitor = env, None
        if isinstance(env, DummyVecEnv | SuperSuitVecEnv):
            self._monitor = Monitor(games_behind(env), **self._options)
        elif not env.has_attr("metrics"):
            raise ValueError("the games run in other processes: wrap each environment in RecordMetrics")

    @override
    def _on_step(self) -> bool:
        if self.n_calls % self._every == 0:
            self._report()
        return True

    @override
    def _on_training_end(self) -> None:
        if self.n_calls % self._every:
            self._report()

    def _report(self) -> None:
        if self._monitor:
            self.latest = self._monitor.mean_metrics()
        else:
            self.latest = means(self.training_env.env_method("metrics", **self._options))
        for name, value in self.latest.items():
            self.logger.record(f"metrics/{name}", value)
        self.logger.dump(self.num_timesteps)
