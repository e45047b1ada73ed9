"""Straight-through Gumbel-Softmax: tokens are discrete going forward, and soft for the gradient."""

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.learners.pattern.pair import PairTrainer, Player, numpy, squashed
from baselines.runs.plan import Plan
from pattern_env import rules
from pattern_env.rewards import gp_matrices


class GumbelTrainer(PairTrainer):
    """Ascends the `gp` score itself, through the drawer and on into the describer."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        matrices = gp_matrices(self.rules.n_points, self.rules.n_dots)
        self.from_dots, self.from_pattern = (self.tensor(np.array(matrix)) for matrix in matrices)

    @override
    def loss(self, describer: Player, drawer: Player, count: int) -> Tensor:
        indices, views = self.deal(count)
        game, logits = self.rules, describer(views)
        words = logits[..., : game.vocab_size]
        soft = ((words + self.gumbel_noise(words)) / self.options.temperature).softmax(2)
        patterns = self.tensor(self.training.patterns.values[indices])
        if not game.length_cost:
            return -self._scores(drawer, patterns, soft, game.message_length).mean()

        # A straight-through gradient undervalues what an early end erases, and would fall silent. So every
        # length is played, and weighted by its exact chance.
        ends = logits.softmax(2)[..., -1]
        reached, gain = torch.ones_like(ends[:, 0]), torch.zeros_like(ends[:, 0])
        for length in range(game.message_length + 1):
            chance = reached * ends[:, length] if length < game.message_length else reached
            reward = self._scores(drawer, patterns, soft, length) - self.cost_share * game.length_cost * length
            reached, gain = reached - chance, gain + chance * reward
        return -gain.mean()

    def _scores(self, drawer: Player, patterns: Tensor, soft: Tensor, length: int) -> Tensor:
        """Return the scores when the first `length` tokens are sent."""
        tokens = numpy(soft.argmax(2))
        sent = np.where(np.arange(tokens.shape[1]) < length, tokens, self.rules.vocab_size)
        heard = self.transmit(sent)
        # Only a token that got through has a say in the drawing.
        slope = (soft - soft.detach()) * self.tensor((heard == sent) & (sent == tokens))[..., None]
        slope = torch.nn.functional.pad(slope, (0, rules.n_symbols(self.rules) - self.rules.vocab_size))
        return self.score(patterns, squashed(drawer(self.tensor(rules.one_hot(self.rules, heard)) + slope.flatten(1))))

    def score(self, patterns: Tensor, heights: Tensor) -> Tensor:
        """Return the `gp` score without its floor at 0, below which there would be no gradient."""
        wanted, drawn = patterns @ self.from_pattern, heights @ self.from_dots
        offset = wanted.mean(1) - drawn.mean(1)
        wanted, drawn = wanted - wanted.mean(1, keepdim=True), drawn - drawn.mean(1, keepdim=True)
        return 2 * (wanted * drawn).mean(1) / ((wanted**2 + drawn**2).mean(1) + offset**2)
