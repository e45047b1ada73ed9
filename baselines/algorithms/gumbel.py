"""A gradient through the channel, as in DIAL (Foerster et al., 2016)."""

from collections.abc import Iterator

import torch
from gymnasium.spaces import Dict
from torch import Tensor
from typing_extensions import override

from baselines.algorithm import Turn
from baselines.algorithms.policy import PolicyAlgorithm
from baselines.networks.heads import Policy
from netcomm_env import Game, option


class Gumbel(PolicyAlgorithm):
    """Samples each token with Gumbel noise, and passes the listener's gradient on to the softmax that it came from.

    A choice that is no message, or that its listener is not shown, is learned from its answer or from its reward.
    """

    temperature: float = option(1.0, "Softness of the tokens, for the gradient only.", low=1e-3)

    @override
    def check_game(self, game: Game) -> None:
        for said in game.messages:
            listener = game.roles[1 - game.sides[said]]
            seen = game.observation_parts(listener) or game.observation_space(listener)
            if (seen.spaces.get("heard") if isinstance(seen, Dict) else seen) == game.action_space(game.turns[said]):
                return
        raise ValueError(
            'gumbel needs a listener whose observation is the message, or a Dict with it under "heard": use ppo'
        )

    @override
    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        said: dict[str, tuple[Turn, Tensor]] = {}
        policies, heeded = [], set[int]()
        for turn in turns:
            features = turn.features
            for message, chances in (latest for role, latest in said.items() if role != turn.role):
                if (hearing := turn.hearing(message, chances)) is not None:
                    features, heeded = hearing, {*heeded, message.number}
            outputs = self.outputs(turn, features)
            policies.append(turn.head.policy(outputs, self.action_noise))
            if turn.number in turn.game.messages:
                said[turn.role] = turn, self.soft_message(turn, outputs, policies[-1])
        for turn, policy in zip(turns, policies, strict=True):
            own = torch.zeros_like(turn.returns) if turn.number in heeded else self.choice_loss(turn, policy)
            yield own - self.entropy_bonus(turn, policy)

    def soft_message(self, turn: Turn, outputs: Tensor, policy: Policy) -> Tensor:
        """Return the tokens' chances, whose gradient stands for theirs: shape (n, columns)."""
        is_plain = self.temperature == 1 or turn.actions.is_floating_point()
        return (policy if is_plain else turn.head.policy(outputs / self.temperature, self.action_noise)).mean()

    def choice_loss(self, turn: Turn, policy: Policy) -> Tensor:
        """Return the loss of a choice that no listener's gradient reaches, shape (n,)."""
        if self.is_told(turn):
            assert turn.answers is not None
            return -policy.log_prob(turn.answers)
        return (turn.agent_mean(turn.returns) - turn.returns) * policy.log_prob(turn.kept["choices"])
