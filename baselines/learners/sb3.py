"""What the learners that are built on Stable-Baselines3 share."""

from collections.abc import Mapping
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from typing_extensions import override

from baselines.agent import PlayOnly
from baselines.torch_tools import module_state, restore_module
from netcomm_env.core.arrays import Array

_REPORTED = {"train/loss": "loss", "train/entropy_loss": "entropy_loss", "rollout/exploration_rate": "epsilon"}


def logged_by(model: BaseAlgorithm) -> dict[str, float]:
    """Return the values of a model's last update that a run reports."""
    logged = model.logger.name_to_value
    return {name: float(logged[key]) for key, name in _REPORTED.items() if key in logged}


class SB3Player(PlayOnly):
    """An SB3 policy. Its Box actions are centred on 0, as SB3 expects, and are moved to between 0 and 1."""

    def __init__(self, policy: BasePolicy) -> None:
        self.policy = policy

    @override
    def act(self, observation: Array) -> Any:
        return self.act_batch(observation[None])[0]

    def act_batch(self, observations: Array) -> Array:
        """Return the greedy action for each row."""
        actions = self.policy.predict(observations, deterministic=True)[0]
        return (actions + 1) / 2 if actions.dtype.kind == "f" else actions

    def state(self) -> dict[str, Array]:
        """Return the weights."""
        return module_state(self.policy)

    @override
    def restore(self, state: Mapping[str, Array]) -> None:
        restore_module(self.policy, state)
