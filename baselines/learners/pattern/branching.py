"""Branching DQN: a head for each token and each dot. A choice's value is the mean of its chosen heads."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Algorithm, Turn
from baselines.learners.pattern.presets import Annealed, Describing
from baselines.networks.base import MLP, Network, Part, Weights
from baselines.networks.heads import Head
from netcomm_env import Config, option
from netcomm_env.core.arrays import Array
from pattern_env import rules


class HeightValues(MLP):
    """A drawer whose outputs for a dot are turned into values by a fixed `basis`, which is saved with the weights.

    It makes the values mostly a parabola in the height, so that what is learned of one height tells of the others.
    """

    def __init__(self, sizes: list[int], n_heights: int) -> None:
        super().__init__(sizes)
        self._n_heights = n_heights
        Network.__init__(self, self.parts | {"basis": Part((n_heights, n_heights))})

    @override
    def first_weights(self, rng: np.random.Generator) -> Array:
        heights, basis = np.linspace(-1, 1, self._n_heights), 0.02 * np.eye(self._n_heights)
        basis[:, 0], basis[:, 1] = 2 * heights, heights**2
        row = super().first_weights(rng)
        row[-basis.size :] = basis.ravel()
        return row

    @override
    def __call__(self, weights: Weights, *inputs: Tensor) -> Tensor:
        outputs = torch.unflatten(super().__call__(weights, *inputs).mT, 1, (-1, self._n_heights))
        return (weights["basis"].detach()[:, None] @ outputs).flatten(1, 2).mT


class _Branching(Algorithm):
    learning_rate, batch_size = 2e-3, 1024
    samples: int = 32
    hidden_sizes: tuple[int, ...] = option((128,), "Units in each hidden layer.", low=1, high=8192)
    drawings: int = option(4, "Drawings for each message, of which the first is greedy.", low=2, high=1024)
    nudge: float = option(0.5, "Chance that a dot of the other drawings is moved up or down.", low=0, high=1)
    epsilon_start: float = option(1.0, "Chance that a token is chosen at random, at first.", low=0, high=1)
    epsilon_floor: float = option(0.1, "That chance after exploration_share of the run.", low=0, high=1)
    exploration_share: float = option(0.03, "Share of the run over which ε falls.", low=1e-6, high=1)

    @override
    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        # As in Q-learning, a message is worth what the greedy drawing makes of it.
        targets = turns[0].returns[:: self.drawings].repeat_interleave(self.drawings), turns[1].returns
        for turn, target, count in zip(turns, targets, (self.samples, self.drawings), strict=True):
            values = turn.kept["values"] if turn.kept["values"].requires_grad else turn.network(turn.features)
            errors = (values.gather(1, turn.kept["places"]).mean(1) - target).view(-1, count)
            yield (errors - errors.mean(1, keepdim=True)).square().ravel()


class Branching(Annealed, _Branching):
    """The target is the round's reward. Rounds are cheap, so each batch is fresh and there is no replay.

    Each pattern gets several messages, and each message several drawings. A player fits only how its choices in
    one situation differ in reward. What the situation itself is worth varies far more, and would drown that.
    """

    acts_with_gradient = True

    @override
    def check(self) -> None:
        super().check()
        if self.samples % self.drawings or self.samples == self.drawings:
            raise ValueError(f"samples must be two or more times the {self.drawings} drawings, not {self.samples}")

    @override
    def size(self, config: Config[Any]) -> int:
        values: int = self.batch_size * config.game.n_dots * config.game.n_heights
        return super().size(config) + 16 * self.populations * config.n_agents * values

    @override
    def make_network(self, seat: Seat) -> Any:
        sizes, size = [seat.n_features, *self.hidden_sizes], Head.of(seat.action_space).size
        if "describer" in seat.roles:
            return Describing([*sizes, size])
        return HeightValues([*sizes, size * seat.config.game.n_heights], seat.config.game.n_heights)

    @override
    def act(self, turn: Turn) -> Tensor:
        game: Any = turn.game
        values = turn.kept["values"] = turn.network(turn.features)
        n_heads = game.message_length if turn.role == "describer" else game.n_dots
        width, firsts = values.shape[1] // n_heads, self.first_of(turn, self.drawings if turn.explore else 1)
        # Without noise, the rounds of one message have the same values, so the best is sought once.
        rows, places = firsts.unique_consecutive(return_inverse=True) if not game.message_noise else (..., ...)
        choices: Tensor = values.detach()[rows].T.reshape(n_heads, width, -1).max(1).indices.T[places]
        draws = torch.rand(choices.shape, device=choices.device)
        if turn.explore and turn.role == "describer":
            epsilon = np.interp(turn.progress, [0, self.exploration_share], [self.epsilon_start, self.epsilon_floor])
            choices = torch.where(draws < epsilon, torch.randint_like(choices, width), choices)[firsts]
        elif turn.explore:
            # However fine the levels are, a move must be large enough to show in the score.
            moves = math.ceil((width - 1) / 8) * (
                (draws < self.nudge / 2).long() - (draws >= 1 - self.nudge / 2).long()
            )
            is_nudged = firsts != torch.arange(len(turn), device=firsts.device)
            choices = (choices + moves * is_nudged[:, None]).clamp(0, width - 1)
        turn.kept["places"] = choices + width * torch.arange(n_heads, device=choices.device)
        return choices if turn.role == "describer" else values.new_tensor(rules.height_levels(width))[choices]
