"""The options of the learners for any game. This file imports none of them, so flags come at once."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium.spaces import flatdim
from typing_extensions import override

from baselines.runs.learner import LearnerOptions
from netcomm_env import Config
from netcomm_env.core.masks import without_mask
from netcomm_env.core.options import option
from netcomm_env.core.spaces import Batches


def network_size(layers: Sequence[int], rows: int) -> int:
    """Return the bytes of a network's weights, slopes and two moments, and of a pass over `rows` there and back."""
    return 16 * sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(layers)) + 8 * rows * sum(layers)


@dataclass(frozen=True)
class TorchOptions(LearnerOptions):
    """A network trained by PyTorch."""

    hidden_sizes: tuple[int, ...] = option((64, 64), "Units in each hidden layer.", low=1, high=8192)
    learning_rate: float = option(1e-3, "Adam's step size.", low=0, high=10)
    device: str = option("cpu", "Where PyTorch computes: cpu, cuda, cuda:1, ...")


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
class TabularOptions(ExplorationOptions):
    """Tabular Q-learning."""

    learning_rate: float = option(0.1, "Step towards each reward.", low=0, high=1)

    @override
    def size(self, config: Config[Any]) -> int:
        spaces = zip(config.game.observation_batches, config.game.action_batches, strict=True)
        sizes = (Batches(without_mask(seen.space), seen.what).counts + chosen.counts for seen, chosen in spaces)
        return config.n_agents * sum(8 * math.prod(counts) for counts in sizes)


@dataclass(frozen=True)
class BatchOptions(TorchOptions):
    """A network for each agent, which learns from batches of its own choices."""

    hidden_sizes: tuple[int, ...] = option((64,), "Units in each hidden layer.", low=1, high=8192)
    learning_rate: float = option(3e-3, "Adam's step size.", low=0, high=10)
    batch_size: int = option(32, "Choices in a gradient step.", low=1, high=10**5)

    @property
    def kept(self) -> int:
        """How many of its choices an agent keeps."""
        return self.batch_size

    @override
    def size(self, config: Config[Any]) -> int:
        spaces = zip(config.game.observation_batches, config.game.action_batches, strict=True)
        layers = [[flatdim(seen.space), *self.hidden_sizes, flatdim(chosen.space)] for seen, chosen in spaces]
        return config.n_agents * sum(
            network_size(sizes, 0) + 4 * self.kept * (sizes[0] + sizes[-1]) for sizes in layers
        )


@dataclass(frozen=True)
class ReplayOptions(ExplorationOptions, BatchOptions):
    """A DQN with a replay memory."""

    epsilon_decay: float = option(0.997, "Factor on ε after each of an agent's choices.", low=0, high=1)
    memory: int = option(500, "Last choices that each agent keeps to learn from.", low=1, high=10**6)
    train_every: int = option(4, "Choices between an agent's gradient steps.", low=1)

    @property
    @override
    def kept(self) -> int:
        return self.memory


@dataclass(frozen=True)
class PolicyOptions(BatchOptions):
    """REINFORCE."""

    learning_rate: float = option(1e-2, "Adam's step size.", low=0, high=10)
    batch_size: int = option(16, "Choices in a gradient step, whose mean reward is the baseline.", low=2, high=10**5)
    entropy_weight: float = option(0.05, "Weight of the entropy bonus on discrete actions.", low=0)
