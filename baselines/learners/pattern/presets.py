"""The algorithms with the pattern game's networks, and with options that are tuned for it."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Turn
from baselines.algorithms.policy import PolicyAlgorithm
from baselines.algorithms.ppo import PPO
from baselines.algorithms.reinforce import Reinforce
from baselines.learners.tokens import EndingGumbel, PhasedCost
from baselines.networks.base import MLP, Weights
from baselines.networks.heads import Policy
from netcomm_env import Game
from pattern_env.game import Patterns
from pattern_env.rewards import gp_matrices


class Describing(MLP):
    """A describer's network, which centres the patterns that it sees."""

    @override
    def __call__(self, weights: Weights, *inputs: Tensor) -> Tensor:
        return super().__call__(weights, 4 * (inputs[0] - 0.5))


class Annealed(PhasedCost):
    """The learning rate falls to 0 over the second half of the run."""

    @override
    def rate_factor(self, progress: float) -> float:
        return min(1.0, 2 * (1 - progress))

    def first_of(self, turn: Turn, count: int) -> Tensor:
        """Return for each row of `act` the row of the first among `count` rounds in a row of its population."""
        rows = torch.arange(len(turn), device=turn.features.device)
        return (rows - (turn.round + rows // self.populations) % count * self.populations).clamp(min=0)


class _Preset(Annealed, PolicyAlgorithm):
    hidden_sizes: tuple[int, ...] = (128,)
    batch_size, learning_rate, action_noise = 1024, 5e-3, 0.05

    @override
    def make_actor(self, seat: Seat) -> Any:
        sizes = [seat.n_features, *self.hidden_sizes, seat.n_outputs]
        return Describing(sizes) if "describer" in seat.roles and not self.is_recurrent else super().make_actor(seat)


class PatternPPO(_Preset, PPO):
    """PPO for both players."""

    learning_rate, batch_size, entropy_weight = 2e-3, 256, 0.003


class PatternReinforce(_Preset, Reinforce):
    """Each pattern gets several messages, and each message two drawings with opposite noise.

    The drawer's baseline is the mean of those two, which leaves out all the variance that it is not to blame for.
    """

    samples: int = 16
    entropy_weight = 0.01

    @override
    def check(self) -> None:
        super().check()
        if self.samples % 2 or self.samples < 4:
            raise ValueError(
                f"each of several messages is drawn twice, so samples must be 4, 6, ..., not {self.samples}"
            )

    @override
    def noise(self, turn: Turn) -> Tensor:
        firsts = self.first_of(turn, 2)
        noise = super().noise(turn).index_select(0, firsts)
        is_second = firsts != torch.arange(len(turn), device=firsts.device)
        return noise if turn.role == "describer" else noise * (1 - 2 * is_second[:, None])

    @override
    def mean_of_peers(self, turn: Turn, values: Tensor) -> Tensor:
        if turn.role == "describer":
            return super().mean_of_peers(turn, values)
        return values.view(-1, 2).mean(1).repeat_interleave(2)


class PatternGumbel(_Preset, EndingGumbel):
    """Ascends the `gp` score itself, through the drawer and on into the describer."""

    learning_rate, batch_size, entropy_weight, temperature = 1e-2, 512, 0.004, 2.0

    @override
    def check_game(self, game: Game) -> None:
        if not isinstance(game, Patterns) or game.reward != "gp" or type(game).rewards is not Patterns.rewards:
            raise ValueError("gumbel differentiates the gp reward: use reinforce, ppo or dqn for any other")

    @override
    def noise(self, turn: Turn) -> Tensor:
        """The drawer need not explore, since it has the gradient of its score."""
        return super().noise(turn) if turn.role == "describer" else turn.features.new_zeros(1, 1)

    @override
    def choice_loss(self, turn: Turn, policy: Policy) -> Tensor:
        game: Any = turn.game
        patterns = game.supply.patterns.values[turn.values("index").cpu().numpy()]
        return -concordance(torch.as_tensor(patterns, dtype=torch.float32, device=turn.features.device), policy.mean())


def concordance(patterns: Tensor, heights: Tensor) -> Tensor:
    """Return the `gp` score of `heights` (n, n_dots) for `patterns` (n, n_points), without its floor at 0."""
    from_pattern, dot_means, dot_curves, gram = _matrices(patterns.shape[1], heights.shape[1], heights.device)
    wanted = patterns @ from_pattern
    mean = wanted.mean(1)
    wanted = wanted - mean[:, None]
    # A drawing's moments follow from its heights, so its curve is never made.
    rises, count = heights - heights[:, :1].detach(), patterns.shape[1]
    spread = wanted.square().mean(1) + (rises * (rises @ gram)).sum(1) + (mean - heights @ dot_means).square()
    return 2 * (rises * (wanted @ dot_curves.T)).sum(1) / count / spread


@lru_cache(maxsize=4)
def _matrices(n_points: int, n_dots: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    matrices = gp_matrices(n_points, n_dots)
    from_dots, from_pattern = (torch.tensor(np.array(each), dtype=torch.float32, device=device) for each in matrices)
    curves = from_dots - from_dots.mean(1, keepdim=True)
    return from_pattern, from_dots.mean(1), curves, curves @ curves.T / n_points
