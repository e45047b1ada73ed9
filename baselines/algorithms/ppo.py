"""Proximal policy optimisation (Schulman et al., 2017), with a critic for each agent."""

from collections.abc import Iterator
from typing import Any, Literal

import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Turn
from baselines.algorithms.policy import PolicyAlgorithm
from baselines.networks.base import MLP
from baselines.networks.features import Features
from netcomm_env import option


class PPO(PolicyAlgorithm):
    """Takes several steps on each batch, and stops favouring a choice once its chance has moved by `clip`.

    A choice is credited with what the round paid from then on, so nothing is bootstrapped. Advantages are not
    normalised: that magnifies noise where rewards hardly vary, and a population then collapses to one action.
    """

    epochs = 2
    clip: float = option(0.2, "How far the ratio of a choice's new chance to its old may move from 1.", low=0)
    critic: Literal["own", "central"] = option("own", "A central critic also sees what the partner has seen (MAPPO).")

    @override
    def make_network(self, seat: Seat) -> Any:
        game = seat.config.game
        both = sum(Features(game.observation_space(role)).size for role in game.roles)
        seen = both if self.critic == "central" else seat.n_features
        critic = MLP([seen + (self.hidden_sizes[-1] if self.is_recurrent else 0), *self.hidden_sizes, 1])
        return {"": self.make_actor(seat), "critic": critic}

    @override
    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        for turn in turns:
            told, policy = self.told(turn, self.policy(turn))
            if policy is None:
                yield told
                continue
            log_prob = policy.log_prob(turn.kept["choices"])
            error = turn.returns - turn.network(self.critics_view(turn, turns), part="critic", only=turn.active)[:, 0]
            # In the first epoch, the weights are still those that played.
            ratio = (log_prob - turn.kept.setdefault("log_prob", log_prob.detach())).exp()
            advantage = turn.kept.setdefault("advantage", error.detach())
            gain = torch.minimum(ratio * advantage, ratio.clamp(1 - self.clip, 1 + self.clip) * advantage)
            yield told + error.square() - gain - self.entropy_bonus(turn, policy)

    def critics_view(self, turn: Turn, turns: list[Turn]) -> Tensor:
        """Return the critic's input: any state, and its agent's features or, if central, each role's latest so far.

        A later observation would show the choice that is being judged, and its advantage would vanish.
        """
        state = [turn.kept["state"].detach()] if self.is_recurrent else []
        if self.critic == "own":
            return torch.cat([turn.features, *state], dim=1) if state else turn.features
        latest = {each.role: torch.zeros_like(each.features) for each in turns}
        latest |= {each.role: each.features for each in turns[: turn.number + 1]}
        return torch.cat([*latest.values(), *state], dim=1)
