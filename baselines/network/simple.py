"""Agents without a network: tabular Q-learning, and scripted ones that mark the floor and the ceiling."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines.agent import Seat, generator_state, restore_generator
from baselines.network.options import TabularOptions
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options
from netcomm_env.policies import ConstantPolicy, FixedCode, RandomPolicy


class TabularQ:
    """Q-learning. The state is the role, and the message heard or else the largest entry of the noise."""

    def __init__(self, seat: Seat, options: TabularOptions) -> None:
        self.options, self.rng = options, seat.rng
        self.n_messages, self.n_actions = seat.settings["n_messages"], seat.settings["n_actions"]
        # Small random values break ties, so that agents do not start with a convention in common.
        self.values = self.rng.uniform(0, 1e-3, (2, self.n_messages, self.n_messages * self.n_actions))
        self.epsilon = options.epsilon_start
        self.explore = True

    def act(self, observation: Array) -> int:
        """Return `message * n_actions + action`, ε-greedily."""
        values = self._values_at(observation)
        if self.explore and self.rng.random() < self.epsilon:
            return int(self.rng.integers(len(values)))
        return int(values.argmax())

    def learn(self, transition: Transition) -> None:
        """Move the value of the choice towards its reward."""
        values = self._values_at(transition.observation)
        choice = transition.action % len(values)
        values[choice] += self.options.learning_rate * (transition.reward - values[choice])
        self.epsilon = self.options.decayed(self.epsilon)

    def state(self) -> dict[str, Array]:
        """Return everything that the agent's future depends on."""
        return {"values": self.values, "epsilon": np.array(self.epsilon), "rng": generator_state(self.rng)}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        self.values, self.epsilon = state["values"].copy(), float(state["epsilon"])
        restore_generator(self.rng, state["rng"])

    def _values_at(self, observation: Array) -> Array:
        is_speaker = int(observation[0])
        values: Array = self.values[is_speaker, observation[1 : 1 + self.n_messages].argmax()]
        return values if is_speaker else values[: self.n_actions]  # A listener's message is ignored.


class Scripted:
    """A policy as an agent that learns nothing."""

    explore = False

    def __init__(self, seat: Seat, policy: Any) -> None:
        self.rng, self.act = seat.rng, policy.act

    def learn(self, transition: Transition) -> None:
        """Stay as scripted."""

    def state(self) -> dict[str, Array]:
        """Return the state of the generator."""
        return {"rng": generator_state(self.rng)}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        restore_generator(self.rng, state["rng"])


def random_agent(seat: Seat, options: Options) -> Scripted:
    """Return an agent that chooses uniformly."""
    return Scripted(seat, RandomPolicy(seat.settings["n_messages"], seat.settings["n_actions"], seed=seat.rng))


def constant_agent(seat: Seat, options: Options) -> Scripted:
    """Return an agent that always sends message 0 and plays action 0."""
    return Scripted(seat, ConstantPolicy())


def fixed_code_agent(seat: Seat, options: Options) -> Scripted:
    """Return an agent that speaks uniformly, and whose action is the message."""
    return Scripted(seat, FixedCode(seat.settings["n_messages"], seat.settings["n_actions"]))
