"""Straight-through Gumbel-Softmax: tokens are discrete going forward, and soft for the gradient."""

from typing import Any

import numpy as np
import torch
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
        sent, length = self.tensor(rules.one_hot(self.rules, tokens)).view_as(soft) + soft - soft.detach(), 0.0
        if self.rules.length_cost:
            sent, length = _ended(sent)
        # Only a token that got through has a say in the drawing.
        heard = self.transmit(tokens)
        slope = (sent - sent.detach()) * self.tensor(heard == rules.ended(self.rules, tokens))[..., None]
        heights = squashed(drawer(self.tensor(rules.one_hot(self.rules, heard)) + slope.flatten(1)))
        scores = self.score(self.tensor(self.training.patterns.values[indices]), heights)
        losses: Tensor = self.cost_share * self.rules.length_cost * length - scores
        return losses.mean()

    def score(self, patterns: Tensor, heights: Tensor) -> Tensor:
        """Return the `gp` score without its floor at 0, below which there would be no gradient."""
        wanted, drawn = patterns @ self.from_pattern, heights @ self.from_dots
        offset = wanted.mean(1) - drawn.mean(1)
        wanted, drawn = wanted - wanted.mean(1, keepdim=True), drawn - drawn.mean(1, keepdim=True)
        return 2 * (wanted * drawn).mean(1) / ((wanted**2 + drawn**2).mean(1) + offset**2)


def _ended(message: Tensor) -> tuple[Tensor, Any]:
    """Return `rules.ended` of one-hot messages, and their lengths. The gradient sees what an early end erases."""
    goes_on = (1 - message[..., -1:]).cumprod(1)
    reached = torch.cat([torch.ones_like(goes_on[:, :1]), goes_on[:, :-1]], dim=1)
    return torch.cat([message[..., :-1] * reached, 1 - goes_on], dim=2), goes_on.sum((1, 2))
