"""REINFORCE. No gradient crosses the channel: a speaker learns from its reward alone."""

from collections.abc import Iterator
from typing import Literal

import torch
from torch import Tensor
from typing_extensions import override

from baselines.algorithm import Turn
from baselines.algorithms.policy import PolicyAlgorithm
from baselines.networks.base import each_tensor, tensors_in
from baselines.networks.heads import Policy
from netcomm_env import option


class Reinforce(PolicyAlgorithm):
    """Moves towards the choices that earned more than the others of the same deal, or else of the same agent."""

    baseline: Literal["standardized", "mean", "none"] = option(
        "mean", "Subtract those others' mean reward and divide by their spread, only subtract, or neither."
    )
    speaker_reward: Literal["sampled", "expected", "log-likelihood"] = option(
        "sampled", "Count whether the answer was right, the listener's chance of that, or its logarithm, as in EGG."
    )

    acts_with_gradient = True

    @override
    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        policies = [self.policy(turn) for turn in turns]
        for turn, whole in zip(turns, policies, strict=True):
            told, policy = self.told(turn, whole)
            if policy is None:
                yield told
                continue
            rewards = turn.returns if turn is turns[-1] else turn.returns + self.extra_pay(turns[-1], policies[-1])
            gain = self.advantage(turn, rewards) * policy.log_prob(turn.kept["choices"])
            yield told - gain - self.entropy_bonus(turn, policy)

    def extra_pay(self, last: Turn, policy: Policy) -> Tensor | float:
        """Return what earlier turns get in place of 1 for a right answer at the last turn, less that 1."""
        if self.speaker_reward == "sampled":
            return 0.0
        if last.answers is None:
            raise ValueError(f"speaker_reward {self.speaker_reward} needs a game that has answers: use sampled")
        likelihood = policy.log_prob(last.answers).detach()
        hits = tensors_in(each_tensor(torch.eq, last.answers, last.actions))
        was_right = torch.column_stack([each.reshape(len(last), -1) for each in hits]).all(1).float()
        return ((likelihood.exp() if self.speaker_reward == "expected" else likelihood) - was_right) * last.active

    def advantage(self, turn: Turn, rewards: Tensor) -> Tensor:
        """Return `rewards` (n,) set against the baseline."""
        if self.baseline == "none":
            return rewards
        centred = rewards - self.mean_of_peers(turn, rewards)
        if self.baseline == "mean":
            return centred
        # A distinction that listeners barely make yet is then worth as much as one that they know well. Without this,
        # a large population learns to name one attribute and stays there.
        return centred / (self.mean_of_peers(turn, centred.square()).sqrt() + 1e-6)

    def mean_of_peers(self, turn: Turn, values: Tensor) -> Tensor:
        """Return for each row the mean of `values` (n,) over its deal's samples or, with one, its agent's rows."""
        if self.samples == 1:
            return turn.agent_mean(values)
        return torch.repeat_interleave(values.view(-1, self.samples).mean(1), self.samples)
