"""Branching DQN: a head for each token and each dot. A choice's value is the mean of its chosen heads."""

import math

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.learners.pattern.pair import Heads, PairTrainer, Player, largest
from baselines.learners.stacked.network import Network, Part, Weights
from baselines.learners.stacked.player import as_rows
from baselines.learners.stacked.trainer import Batch
from netcomm_env.core.arrays import Array
from pattern_env import rules


class HeightValues(Heads):
    """A drawer whose outputs for a dot are turned into values by a fixed `basis`, which is saved with the weights.

    It makes the values mostly a parabola in the height, so that what is learned of one height tells of the others.
    """

    def __init__(self, sizes: list[int], n_heads: int) -> None:
        super().__init__(sizes, n_heads)
        self._n_heights = sizes[-1] // n_heads
        Network.__init__(self, self.parts | {"basis": Part((self._n_heights, self._n_heights))})

    @override
    def first_weights(self, rng: np.random.Generator) -> Array:
        heights, basis = np.linspace(-1, 1, self._n_heights), 0.02 * np.eye(self._n_heights)
        basis[:, 0], basis[:, 1] = 2 * heights, heights**2
        row = super().first_weights(rng)
        row[-basis.size :] = basis.ravel()
        return row

    @override
    def heads(self, weights: Weights, inputs: Tensor) -> Tensor:
        return weights["basis"].detach()[:, None] @ super().heads(weights, inputs)


class BranchingPlayer(Player):
    """A player whose drawer has a value for each of a dot's `n_heights`."""

    drawer_network = HeightValues

    @override
    def heights(self, heads: Tensor) -> Tensor:
        return torch.tensor(rules.height_levels(heads.shape[2]))[largest(heads).cpu()]


class BranchingTrainer(PairTrainer):
    """The target is the round's reward. Rounds are cheap, so each batch is fresh and there is no replay.

    Each pattern gets several messages, and each message several drawings. A player fits only how its choices in
    one situation differ in reward. What the situation itself is worth varies far more, and would drown that.
    """

    @override
    def loss(self, batch: Batch) -> Tensor:
        indices = self.deal(batch)
        token_values = self.describe(batch, indices)
        chosen = self._messages(token_values)
        tokens = as_rows(chosen)
        height_values = self.draw(batch, self.transmit(tokens))
        levels = self._drawings(height_values)
        scores = self.scores(indices, self.tensor(rules.height_levels(self.rules.n_heights)).take(levels))
        self.report(batch, scores[:, 0], tokens)

        message_values, drawing_values = token_values.gather(2, chosen).mean(1), height_values.gather(2, levels).mean(1)
        # As in Q-learning, a message is worth what the greedy drawing makes of it.
        rewards = scores[:, 0].view_as(message_values) - self.costs(tokens, message_values.shape)
        # A variance ignores the error that all the choices of a situation share.
        return (message_values - rewards).var(1).mean(1) + (drawing_values - scores).var(1).mean(1)

    @override
    def diagnostics(self) -> dict[str, float]:
        return super().diagnostics() | {"epsilon": self._epsilon}

    @property
    def _epsilon(self) -> float:
        options = self.options
        return float(
            np.interp(self.progress, [0, options.exploration_share], [options.epsilon_start, options.epsilon_floor])
        )

    def _messages(self, values: Tensor) -> Tensor:
        """Return ε-greedy tokens, shape (pairs, tokens, samples, patterns)."""
        pairs, heads, symbols, count = values.shape
        shape = pairs, heads, self.options.samples, count
        exploring = self.tensor(self.rng.random(shape, np.float32) < self._epsilon)
        return torch.where(exploring, self.tensor(self.rng.integers(symbols, size=shape)), largest(values)[:, :, None])

    def _drawings(self, values: Tensor) -> Tensor:
        """Return levels, shape (pairs, dots, drawings, messages): the greedy drawing, and then some near to it."""
        pairs, dots, n_heights, count = values.shape
        draws = self.rng.random((pairs, dots, self.options.drawings, count), np.float32)
        moves = (draws < self.options.nudge / 2).astype(np.int8) - (draws >= 1 - self.options.nudge / 2)
        moves[:, :, 0] = 0
        # However fine the levels are, a move must be large enough to show in the score.
        step = math.ceil((n_heights - 1) / 8)
        return largest(values)[:, :, None].add(self.tensor(moves), alpha=step).clamp_(0, n_heights - 1)
