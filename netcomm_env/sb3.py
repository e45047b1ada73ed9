"""Metrics for Stable-Baselines3. Importing this module loads SB3 and PyTorch."""

from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from typing_extensions import override

from netcomm_env.core.arrays import means
from netcomm_env.core.options import checked
from netcomm_env.evaluation.monitor import Monitor, Monitored, simulations_behind
from netcomm_env.views.sb3 import SB3View

__all__ = ["MetricsCallback"]


class MonitoredVecEnv(Monitored, VecEnvWrapper):
    """What `RecordMetrics` and `TensorBoard` return for an SB3 `VecEnv`."""

    @override
    def reset(self) -> Any:
        return self.venv.reset()

    @override
    def step_async(self, actions: Any) -> None:
        self.monitor.before_step()
        self.venv.step_async(actions)

    @override
    def step_wait(self) -> VecEnvStepReturn:
        result = self.venv.step_wait()
        self.monitor.after_step(np.split(result[1], len(self.monitor.recorders)))
        return result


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
        if isinstance(env, DummyVecEnv | SB3View):
            self._monitor = Monitor(simulations_behind(env), **self._options)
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
