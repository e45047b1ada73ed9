"""The Stable-Baselines3 view. Importing this module loads SB3 and PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.views.parallel import ParallelView


class SB3View(VecEnv):
    """Parallel games as one `VecEnv`, with a row for each agent of each game, so that one policy plays for all."""

    def __init__(self, envs: Sequence[ParallelView], seed: int | None) -> None:
        self.envs, self._next_seed = envs, seed
        first, self._names = envs[0], envs[0].possible_agents
        spaces = [
            (first.observation_space(name), first.action_space(name)) for name in (self._names[0], self._names[-1])
        ]
        if spaces[0] != spaces[1]:
            raise ValueError(
                f"one policy cannot play both roles of {first.config.id}, whose spaces differ: use make_gym for each"
            )
        super().__init__(len(envs) * len(self._names), *spaces[0])

    @override
    def seed(self, seed: int | None = None) -> list[int | None]:
        self._next_seed = seed
        return [None if seed is None else seed + self._copy_number(row) for row in range(self.num_envs)]

    @override
    def reset(self) -> Any:
        seed, self._next_seed = self._next_seed, None
        return _stacked(
            [row for copy in range(len(self.envs)) for row in self._reset(copy, None if seed is None else seed + copy)]
        )

    @override
    def step_async(self, actions: Array) -> None:
        self._actions = np.split(np.asarray(actions), len(self.envs))

    @override
    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = list[Any](), list[float](), [], []
        for copy, (env, actions) in enumerate(zip(self.envs, self._actions, strict=True)):
            seen, paid, _, truncated, news = env.step(dict(zip(self._names, actions, strict=True)))
            done = not env.agents
            for name, info in news.items():
                last = {"terminal_observation": seen[name]} if done else {}
                infos.append({**info, "TimeLimit.truncated": truncated[name], **last})
            observations += self._reset(copy, None) if done else seen.values()
            rewards += paid.values()
            dones += [done] * len(paid)
        return _stacked(observations), np.array(rewards, np.float32), np.array(dones), infos

    @override
    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _reset(self, copy: int, seed: int | None) -> list[Any]:
        seen, infos = self.envs[copy].reset(seed)
        self.reset_infos[copy * len(seen) : (copy + 1) * len(seen)] = infos.values()
        return list(seen.values())

    @override
    def get_images(self) -> list[Array | None]:
        return [copy.render() for copy in self.envs]

    @override
    def render(self, mode: str | None = None) -> Any:
        return super().render(mode) if self.render_mode == "rgb_array" else self.envs[0].render()

    @override
    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs[number], attr_name) for number in self._copy_numbers(indices)]

    @override
    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for number in self._copy_numbers(indices):
            setattr(self.envs[number], attr_name, value)

    @override
    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        numbers = self._copy_numbers(indices)
        results = {number: getattr(self.envs[number], method_name)(*args, **kwargs) for number in set(numbers)}
        return [results[number] for number in numbers]

    @override
    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _copy_number(self, row: int) -> int:
        return row * len(self.envs) // self.num_envs

    def _copy_numbers(self, indices: VecEnvIndices) -> list[int]:
        return [self._copy_number(row) for row in self._get_indices(indices)]


def _stacked(rows: list[Any]) -> Any:
    if type(rows[0]) is tuple:  # The mask of a MultiDiscrete.
        return tuple(_stacked([*each]) for each in zip(*rows, strict=True))
    return {key: _stacked([row[key] for row in rows]) for key in rows[0]} if type(rows[0]) is dict else np.array(rows)
