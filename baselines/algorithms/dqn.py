"""A DQN with a replay memory, for any game with Discrete actions.

The target is what the round paid from the choice on. Nothing is bootstrapped, so there is no target network.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Algorithm, Turn
from baselines.networks.base import MLP
from netcomm_env import option


class DQN(Algorithm):
    """Has a value for each action, plays ε-greedily, and learns from samples of its recent rounds."""

    learning_rate, batch_size, memory, replay_size = 3e-3, 4, 250, 16
    hidden_sizes: tuple[int, ...] = option((64,), "Units in each hidden layer.", low=1, high=8192)
    epsilon_start: float = option(1.0, "Chance of a random choice at first.", low=0, high=1)
    epsilon_decay: float = option(0.997, "Factor on ε after each of an agent's choices.", low=0, high=1)
    epsilon_floor: float = option(0.1, "ε decays no further than this.", low=0, high=1)

    @override
    def make_network(self, seat: Seat) -> Any:
        return MLP([seat.n_features, *self.hidden_sizes, seat.n_outputs])

    @override
    def act(self, turn: Turn) -> Tensor:
        values = turn.network(turn.features)
        if turn.explore:
            is_random = torch.rand_like(values[:, 0]) < self.epsilon(turn)
            values = torch.where(is_random[:, None], torch.rand_like(values), values)
        return turn.head.choose(turn.masked(values))

    @override
    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        for turn in turns:
            space: Any = turn.action_space
            chosen = turn.network(turn.features).gather(1, turn.actions[:, None] - int(space.start))[:, 0]
            turn.report(epsilon=self.epsilon(turn))
            yield (chosen - turn.returns).square()

    def epsilon(self, turn: Turn) -> Tensor:
        """Return each row's chance of a random choice, shape (n,). A newcomer's starts afresh."""
        decayed: Tensor = self.epsilon_start * self.epsilon_decay**turn.experience
        return decayed.clamp(min=min(self.epsilon_floor, self.epsilon_start))
