"""The options of the networked game's learners. This file imports none of them, so flags come at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from typing_extensions import override

from baselines.options import LearnerOptions, TorchOptions, network_size
from netcomm_env.config import Config
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options, checked, option
from netcomm_env.graphs import agent_number
from netcomm_env.rules import ROUND
from netcomm_env.schedule import agent_numbers


@dataclass(frozen=True)
class NetworkRunOptions(Options):
    """How a run is measured, and what is set for single agents."""

    window: int = option(2000, "Each agent is judged on its last rounds.", low=1, high=10**9)
    learning_rates: Any = option(None, 'Learning rates of single agents, such as {"agent_3": 0.001}.')
    frozen: Any = option(None, 'Agents that never learn, [0, 1], or that stop at a round, {"agent_3": 5000}.')

    def rates(self, n_agents: int) -> dict[int, float]:
        """Return the learning rates that are set, by agent number."""
        if not isinstance(self.learning_rates, Mapping | None):
            raise ValueError(f"learning_rates must be a table from agents to rates, not {self.learning_rates!r}")
        return {
            agent_number(agent, n_agents): checked(f"the learning rate of {agent}", rate, float, low=0, high=10)
            for agent, rate in (self.learning_rates or {}).items()
        }

    def frozen_from(self, n_agents: int, rounds: int) -> Array:
        """Return the round at which each agent stops learning, shape (n_agents,)."""
        stops = np.full(n_agents, rounds)
        if isinstance(self.frozen, Mapping):
            for agent, stop in self.frozen.items():
                name = f"the round at which {agent} is frozen"
                stops[agent_number(agent, n_agents)] = checked(name, stop, int, low=0, high=rounds - 1)
        elif self.frozen is not None:
            stops[list(agent_numbers(self.frozen, n_agents))] = 0
        return stops


@dataclass(frozen=True)
class ExplorationOptions(LearnerOptions):
    """ε-greedy exploration."""

    epsilon_start: float = option(1.0, "Chance of a random choice at first.", low=0, high=1)
    epsilon_decay: float = option(0.999, "Factor on ε after each of an agent's updates.", low=0, high=1)
    epsilon_floor: float = option(0.1, "ε decays only while it is above this.", low=0, high=1)

    def decayed(self, epsilon: float) -> float:
        """Return ε after one more update."""
        return epsilon * self.epsilon_decay if epsilon > self.epsilon_floor else epsilon


@dataclass(frozen=True)
class DQNOptions(ExplorationOptions):
    """The network of the authors' scripts: one Q-value per action, for each candidate message."""

    two_heads: ClassVar[bool] = False
    engine: Literal["fused", "torch"] = option("fused", "One compiled loop, or readable PyTorch.")
    supervision: float = option(0.0, "Chance of learning from the partner's choice.", low=0, high=1)
    hidden_sizes: tuple[int, int] = option((15, 25), "Units in the two hidden layers.", low=1, high=1024)
    learning_rate: float = option(1e-4, "Adam's step size.", low=0, high=10)
    adam_betas: tuple[float, float] = option((0.3, 0.99), "Adam's decay rates.", low=0, high=0.999999)
    adam_epsilon: float = option(1e-7, "Adam's ε.", low=1e-15, high=1)
    memory: int = option(10, "Last experiences kept, all of which form the batch.", low=1, high=4096)
    fresh_noise: bool = option(
        False, "A speaker remembers new noise, not what it acted on, as in the authors' scripts."
    )

    def layer_sizes(self, n_messages: int, n_actions: int) -> tuple[int, int, int, int]:
        """Return the sizes of the input, the hidden layers and the output."""
        observed = 1 + n_messages + n_actions
        if self.two_heads:
            return (observed, *self.hidden_sizes, n_actions + n_messages)
        return (observed + n_messages, *self.hidden_sizes, n_actions)

    @override
    def size(self, config: Config) -> int:
        layers = self.layer_sizes(config.game.n_messages, config.game.n_actions)
        return config.n_agents * (network_size(layers, 0) + 4 * self.memory * layers[0])


@dataclass(frozen=True)
class TwoHeadOptions(DQNOptions):
    """The network of the paper's text: an action head and a message head."""

    two_heads = True
    hidden_sizes: tuple[int, int] = option((25, 15), "Units in the two hidden layers.", low=1, high=1024)


@dataclass(frozen=True)
class TabularOptions(ExplorationOptions):
    """Tabular Q-learning."""

    learning_rate: float = option(0.1, "Step towards each reward.", low=0, high=1)

    @override
    def size(self, config: Config) -> int:
        return config.n_agents * 16 * config.game.n_messages**2 * config.game.n_actions


@dataclass(frozen=True)
class SB3DQNOptions(ExplorationOptions, TorchOptions):
    """Independent SB3 DQNs."""

    memory: int = option(500, "Size of each agent's replay buffer.", low=1, high=10**6)
    batch_size: int = option(32, "Experiences in a gradient step.", low=1, high=10**5)
    train_every: int = option(2, "Experiences between an agent's gradient steps.", low=1)

    @override
    def size(self, config: Config) -> int:
        layers = joint_layers(config, self.hidden_sizes)
        each = network_size(layers, 0) + 8 * self.memory * layers[0]
        return config.n_agents * each + network_size(layers, self.batch_size)


@dataclass(frozen=True)
class SB3PPOOptions(TorchOptions):
    """One SB3 PPO for all agents."""

    gamma: float = option(0.5, "Discount. The speaker's reward comes one step late.", low=0, high=1)
    rollout_rounds: int = option(128, "Rounds between updates.", low=2, high=10**5)
    epochs: int = option(10, "Passes over each rollout.", low=1, high=1000)
    entropy_weight: float = option(0.0, "Weight of the entropy bonus.", low=0)

    @override
    def size(self, config: Config) -> int:
        # Every agent has a row at every turn, and a copy of the policy in the run folder.
        return config.n_agents * network_size(joint_layers(config, self.hidden_sizes), 2 * self.rollout_rounds)


@dataclass(frozen=True)
class BatchedDQNOptions(ExplorationOptions, TorchOptions):
    """Many populations of DQNs at once."""

    hidden_sizes: tuple[int, ...] = option((32, 32), "Units in each hidden layer.", low=1, high=8192)
    populations: int = option(8, "Independent populations.", low=1, high=100_000)
    memory: int = option(32, "Last experiences kept, all of which form the batch.", low=1, high=4096)

    @override
    def size(self, config: Config) -> int:
        layers = joint_layers(config, self.hidden_sizes)
        agents = config.n_agents * (network_size(layers, 0) + 4 * self.memory * layers[0])
        log = ROUND.itemsize * config.game.max_cycles
        return self.populations * (agents + 2 * network_size(layers, self.memory) + log)


def joint_layers(config: Config, hidden_sizes: Sequence[int]) -> list[int]:
    """Return the sizes of the input, the hidden layers, and an output for each (message, action)."""
    return [config.observation_size, *hidden_sizes, config.game.n_messages * config.game.n_actions]
