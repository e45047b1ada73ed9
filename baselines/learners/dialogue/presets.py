"""The algorithms with a memory of the conversation, and with options that are tuned for each game."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Turn
from baselines.algorithms.gumbel import Gumbel
from baselines.algorithms.policy import PolicyAlgorithm
from baselines.algorithms.ppo import PPO
from baselines.algorithms.reinforce import Reinforce
from baselines.networks.base import Recurrent
from netcomm_env import option


class _Dialogue(PolicyAlgorithm):
    network, hidden_sizes, batch_size, learning_rate, entropy_weight = "gru", (64,), 512, 0.005, 0.05
    keeper_remembers: bool = option(True, "Without this, the keeper answers each question as if it were the first.")
    initial_gain: float = option(2.45, "How large the GRU's first input weights are, where PyTorch's are 1.", low=0)

    @override
    def make_actor(self, seat: Seat) -> Any:
        sizes = [seat.n_features, *self.hidden_sizes, seat.n_outputs]  # type: ignore[operator]
        return Recurrent(sizes, self.initial_gain) if self.is_recurrent else super().make_actor(seat)

    @override
    def state_before(self, turn: Turn) -> Tensor | None:
        return super().state_before(turn) if self.keeper_remembers or turn.role != "keeper" else None


class DialogueGumbel(_Dialogue, Gumbel):
    """The gradient of the asker's cross-entropy, through every question and answer."""

    learning_rate = 0.003

    @override
    def rate_factor(self, progress: float) -> float:
        """That gradient is biased, and as the entropy bonus fades it would lead agents away from a code that works."""
        return min(1.0, 2 * (1 - progress)) ** 2


class DialoguePPO(_Dialogue, PPO):
    """PPO for the tokens, which are paid the asker's log-likelihood of the answer. Its rare hits teach too little."""

    batch_size, entropy_weight = 256, 0.1

    @override
    def loss(self, turns: list[Turn]) -> Iterator[Tensor]:
        *talk, guess = turns
        policy = guess.head.policy(guess.kept["outputs"].detach(), self.action_noise)
        paid = guess.kept.setdefault("likelihood", policy.log_prob(guess.answers))
        for turn in talk:
            turn.returns = paid
        return super().loss(turns)


class DialogueReinforce(_Dialogue, Reinforce):
    """REINFORCE for the tokens, and an asker that is told the answer."""

    speaker_reward, samples, batch_size, entropy_weight = "log-likelihood", 4, 256, 0.15


class _Negotiation(PolicyAlgorithm):
    network, hidden_sizes, batch_size, learning_rate, entropy_weight = "gru", (64,), 512, 0.003, 0.002
    listener_entropy_weight = 0.02  # While offers still vary, there is something to talk about.


class NegotiationPPO(_Negotiation, PPO):
    """PPO."""


class NegotiationReinforce(_Negotiation, Reinforce):
    """REINFORCE."""


class NegotiationGumbel(_Negotiation, Gumbel):
    """Moves are learned from the reward, and a message from what it does for its listener."""
