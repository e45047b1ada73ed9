"""A gradient through the channel, as in DIAL (Foerster et al., 2016)."""

from collections.abc import Iterator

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
            heard = seen.spaces.get("heard") if isinstance(seen, Dict) else seen
            if heard == game.message_batches[game.sides[said]].space:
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
            told, untold = self.told(turn, policy)
            rest = untold.without(["message"]) if untold and turn.number in heeded else untold
            yield told + (self.choice_loss(turn, rest) if rest else 0) - self.entropy_bonus(turn, untold)

    def soft_message(self, turn: Turn, outputs: Tensor, policy: Policy) -> Tensor:
        """Return the tokens' chances, whose gradient stands for theirs: shape (n, columns)."""
        is_plain = self.temperature == 1 or turn.game.message_batches[turn.game.sides[turn.number]].is_continuous
        soft = policy if is_plain else turn.head.policy(outputs / self.temperature, self.action_noise)
        return soft.part("message").mean()

    def choice_loss(self, turn: Turn, policy: Policy) -> Tensor:
        """Return the loss of a choice that has no answer, and that no listener's gradient reaches: shape (n,)."""
        return (turn.agent_mean(turn.returns) - turn.returns) * policy.log_prob(turn.kept["choices"])
