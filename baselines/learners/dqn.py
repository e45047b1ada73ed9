"""A DQN for any game with Discrete actions.

The target is what the round paid from the choice on. Nothing is bootstrapped, so there is no target network.
"""

from typing import Any

import numpy as np

from baselines.agent import Seat
from baselines.learners.networks import NetworkAgent
from baselines.learners.options import ReplayOptions
from netcomm_env import Transition
from netcomm_env.core.masks import legal_values


class DQN(NetworkAgent):
    """Has a value for each action, plays ε-greedily, and learns from a sample of its recent choices."""

    def __init__(self, seat: Seat, options: ReplayOptions) -> None:
        actions: Any = seat.action_space
        self.options, self.n_actions, self.first_action = options, int(actions.n), int(actions.start)
        super().__init__(seat, options, self.n_actions)
        self.latest["epsilon"] = options.epsilon_start

    def act(self, observation: Any) -> int:
        """Return an action, ε-greedily."""
        legal = np.flatnonzero(legal_values(self.actions, observation).get(0, np.ones(self.n_actions)))
        if self.explore and self.rng.random() < self.latest["epsilon"]:
            return self.first_action + int(legal[self.rng.integers(len(legal))])
        return self.first_action + int(legal[self.outputs(observation)[legal].argmax()])

    def learn(self, transition: Transition) -> None:
        """Store the choice, and after every few take a step on a batch."""
        options = self.options
        self.remember(transition)
        self.latest["epsilon"] = options.decayed(self.latest["epsilon"])
        if self.stored >= options.batch_size and self.stored % options.train_every == 0:
            rows = self.rng.integers(min(self.stored, options.memory), size=options.batch_size)
            observations, actions, rewards = (self.tensor(column[rows]) for column in self.memory.values())
            chosen = self.network(observations).gather(1, actions.long()[:, None] - self.first_action)[:, 0]
            self.descend(((chosen - rewards) ** 2).mean())
