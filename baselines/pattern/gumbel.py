"""Straight-through Gumbel-Softmax: tokens are discrete going forward, and soft for the gradient."""

import numpy as np
from torch import Tensor
from typing_extensions import override

from baselines.pattern.pair import PairTrainer, Player, numpy, squashed
from baselines.runs.plan import Plan
from pattern_env import rules
from pattern_env.rewards import gp_matrices


class GumbelTrainer(PairTrainer):
    """Ascends the `gp` score itself, through the drawer and on into the describer."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        matrices = gp_matrices(self.config.supply.n_points, self.rules.n_dots)
        self.from_dots, self.from_pattern = (self.tensor(np.array(matrix)) for matrix in matrices)

    @override
    def loss(self, describer: Player, drawer: Player, count: int) -> Tensor:
        indices, views = self.deal(count)
        logits = describer(views)
        soft = ((logits + self.gumbel_noise(logits)) / self.options.temperature).softmax(2)
        tokens = numpy(soft.argmax(2))
        heard = self.transmit(tokens)
        # Only a token that got through has a say in the drawing.
        slope = (soft - soft.detach()) * self.tensor(heard == tokens)[..., None]
        heights = squashed(drawer(self.tensor(rules.one_hot(self.rules, heard)) + slope.flatten(1)))
        reward = self.score(self.tensor(self.training.patterns.values[indices]), heights)
        if self.rules.length_cost:
            reward = reward - self.cost_share * self.rules.length_cost * (1 - soft[..., -1]).cumprod(1).sum(1)
        return -reward.mean()

    def score(self, patterns: Tensor, heights: Tensor) -> Tensor:
        """Return the `gp` score without its floor at 0, below which there would be no gradient."""
        wanted, drawn = patterns @ self.from_pattern, heights @ self.from_dots
        offset = wanted.mean(1) - drawn.mean(1)
        wanted, drawn = wanted - wanted.mean(1, keepdim=True), drawn - drawn.mean(1, keepdim=True)
        return 2 * (wanted * drawn).mean(1) / ((wanted**2 + drawn**2).mean(1) + offset**2)
