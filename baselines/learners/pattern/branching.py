"""Branching DQN: a head for each token and each dot. A choice's value is the mean of its chosen heads."""

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.learners.pattern.options import BranchingOptions
from baselines.learners.pattern.pair import PairTrainer, Player, numpy
from netcomm_env.core.arrays import Array
from pattern_env import rules


def player(seat: Seat, options: BranchingOptions) -> Player:
    """Return a player whose drawer has a value for each of a dot's `n_heights`."""
    levels = torch.tensor(rules.height_levels(seat.config.game.n_heights))
    return Player(seat, options, len(levels), lambda values: levels[values.argmax(2).cpu()])


class BranchingTrainer(PairTrainer):
    """The target is the round's reward. Rounds are cheap, so each batch is fresh and there is no replay."""

    @override
    def loss(self, describer: Player, drawer: Player, count: int) -> Tensor:
        indices, views = self.deal(count)
        tokens, message_values = self._choose(describer(views))
        levels, drawing_values = self._choose(drawer(rules.one_hot(self.rules, self.transmit(tokens))))
        scores = self.training.scorer.even(indices, rules.height_levels(self.rules.n_heights)[levels])
        rewards = self.tensor(scores - self.cost_share * rules.cost(self.rules, tokens))
        return ((message_values - rewards) ** 2 + (drawing_values - rewards) ** 2).mean()

    @override
    def diagnostics(self) -> dict[str, float]:
        return super().diagnostics() | {"epsilon": self._epsilon}

    @property
    def _epsilon(self) -> float:
        options = self.options
        return float(
            np.interp(self.progress, [0, options.exploration_share], [options.epsilon_start, options.epsilon_floor])
        )

    def _choose(self, values: Tensor) -> tuple[Array, Tensor]:
        """Return each head's ε-greedy choice, and the value of them together."""
        shape = values.shape[:2]
        exploring = self.rng.random(shape) < self._epsilon
        choices = np.where(exploring, self.rng.integers(values.shape[2], size=shape), numpy(values).argmax(2))
        return choices, values.gather(2, self.tensor(choices)[..., None]).mean((1, 2))
