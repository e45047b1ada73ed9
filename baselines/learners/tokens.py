"""What the presets of the referential and pattern games share: messages of tokens that may cost by their length."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from typing_extensions import override

from baselines.algorithm import Algorithm, Turn
from baselines.algorithms.gumbel import Gumbel
from baselines.networks.heads import Policy


class PhasedCost(Algorithm):
    """Training feels no `length_cost` in the first quarter of the run, and all of it from half time.

    Any cost at the start would silence a speaker before anyone had learned to listen.
    """

    @override
    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        game: Any = turns[0].game
        if game.length_cost:
            waived = 1 - min(max(4 * turns[0].progress - 1, 0.0), 1.0)
            refund = waived * game.length_cost * _goes_on(turns[0]).sum(1)
            for turn in turns:
                turn.returns = turn.returns + refund
        return iter(super().loss(turns))


class EndingGumbel(Gumbel):
    """Where messages can end, the channel's gradient chooses the words, and the reward decides where to stop.

    That gradient undervalues all that an early end erases, so a speaker who followed it would fall silent.
    """

    @override
    def soft_message(self, turn: Turn, outputs: Tensor, policy: Policy) -> Tensor:
        game: Any = turn.game
        if not game.length_cost:
            return super().soft_message(turn, outputs, policy)
        logits = turn.kept["logits"] = outputs.view(len(turn), game.message_length, -1)
        words = (logits[..., :-1] / self.temperature).softmax(2) * _goes_on(turn)[..., None]
        return torch.nn.functional.pad(words, (0, 1)).flatten(1)

    @override
    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        first, *others = super().loss(turns)
        if (logits := turns[0].kept.pop("logits", None)) is not None:
            said, odds = turns[0], logits[..., -1] - logits[..., :-1].logsumexp(2)
            goes_on = _goes_on(said)
            was_reached = torch.nn.functional.pad(goes_on[:, :-1], (1, 0), value=True)
            log_prob = (torch.nn.functional.logsigmoid(torch.where(goes_on, -odds, odds)) * was_reached).sum(1)
            first = first + (said.agent_mean(said.returns) - said.returns) * log_prob
        yield from (first, *others)


def _goes_on(said: Turn) -> Tensor:
    """Return which tokens come before the end of their message, bool (n, message_length)."""
    game: Any = said.game
    goes_on: Tensor = (said.actions == game.vocab_size).cumsum(1) == 0
    return goes_on
