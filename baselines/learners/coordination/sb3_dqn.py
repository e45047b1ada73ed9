"""One stock SB3 DQN for each agent, driven through SB3's public calls."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger

from baselines.agent import Seat
from baselines.learners.coordination.options import SB3DQNOptions
from baselines.learners.sb3 import logged_by
from baselines.torch_tools import checked_device, module_state, restore_module
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.core.spaces import Space


class Spaces(gymnasium.Env[Any, Any]):
    """Carries the spaces to an SB3 model that is fed from outside. It is never stepped."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        self.observation_space, self.action_space = observation_space, action_space


class SB3DQN:
    """γ is 0: a round's reward is all that a choice earns."""

    def __init__(self, seat: Seat, options: SB3DQNOptions) -> None:
        self.options, self.rng = options, seat.rng
        self.model = DQN(
            "MlpPolicy",
            Spaces(seat.observation_space, seat.action_space),
            learning_rate=options.learning_rate,
            buffer_size=options.memory,
            gamma=0.0,
            policy_kwargs={"net_arch": list(options.hidden_sizes)},
            seed=int(self.rng.integers(2**31)),
            device=checked_device(options.device),
        )
        self.model.set_logger(Logger(None, []))
        self.epsilon = options.epsilon_start
        self.explore = True
        self._stored = 0

    def act(self, observation: Array) -> int:
        """Return `message * n_actions + action`, ε-greedily."""
        if self.explore and self.rng.random() < self.epsilon:
            return int(self.rng.integers(self.model.action_space.n))  # type: ignore[attr-defined]
        return int(self.model.predict(observation, deterministic=True)[0])

    def learn(self, transition: Transition) -> None:
        """Store the experience as a whole episode, and take a gradient step after every few."""
        assert self.model.replay_buffer is not None
        observation, action, reward = transition.observation, np.array([transition.action]), transition.reward
        self.model.replay_buffer.add(observation, observation, action, np.array([reward]), np.array([True]), [{}])
        self._stored += 1
        self.epsilon = self.options.decayed(self.epsilon)
        if self._stored >= self.options.batch_size and self._stored % self.options.train_every == 0:
            self.model.train(gradient_steps=1, batch_size=self.options.batch_size)

    def diagnostics(self) -> dict[str, float]:
        """Return SB3's last loss, and ε."""
        return {**logged_by(self.model), "epsilon": self.epsilon}

    def state(self) -> dict[str, Array]:
        """Return the Q-network, which is enough to play but not to resume."""
        return module_state(self.model.q_net)

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a Q-network."""
        restore_module(self.model.q_net, state)
