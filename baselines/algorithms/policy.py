"""What `reinforce`, `ppo` and `gumbel` share: a network whose outputs are a policy, from which it samples."""

from typing import Any, Literal

from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Algorithm, Turn
from baselines.networks.base import MLP
from baselines.networks.heads import Head, Policy
from netcomm_env import option


class PolicyAlgorithm(Algorithm):
    """Plays any game whose actions are numbers. A subclass gives the loss."""

    hidden_sizes: tuple[int, ...] = option((32,), "Units in each hidden layer.", low=1, high=8192)
    entropy_weight: float = option(0.3, "Weight of the entropy bonus on discrete choices.", low=0)
    listener_entropy_weight: float | None = option(None, "Another weight for choices that are no message.", low=0)
    entropy_falls: bool = option(True, "Let those weights fall to 0 over the run.")
    action_noise: float = option(0.1, "Spread of continuous choices, as a share of their range.", low=1e-4)
    listener_loss: Literal["cross-entropy", "reinforce"] = option(
        "cross-entropy", "Learn a choice from its right answer where the game gives one, or from the reward alone."
    )

    @override
    def check(self) -> None:
        super().check()
        self._refuse_idle(["memory"], "on a policy, which must learn from its own latest choices")

    @override
    def make_network(self, seat: Seat) -> Any:
        return self.make_actor(seat)

    def make_actor(self, seat: Seat) -> Any:
        """Return the network of one agent's policy."""
        return MLP([seat.n_features, *self.hidden_sizes, Head.of(seat.action_space).size])

    @override
    def act(self, turn: Turn) -> Tensor:
        noise = self.noise(turn) if turn.explore else None
        outputs = turn.kept["outputs"] = self.outputs(turn, turn.features, noise)
        choices = turn.kept["choices"] = turn.head.choose(outputs, noise)
        return turn.head.actions(choices)

    def noise(self, turn: Turn) -> Tensor:
        """Return what is added to the outputs to explore, shape (n, outputs)."""
        return turn.head.noise(turn.features, self.action_noise)

    def outputs(self, turn: Turn, features: Tensor, noise: Tensor | None = None) -> Tensor:
        """Return shape (n, outputs). A network whose tokens follow from those before it needs the `noise`."""
        outputs: Tensor = turn.network(features)
        return outputs

    def policy(self, turn: Turn, features: Tensor | None = None) -> Policy:
        """Return the policy of a turn that has been played, with its gradient, on its own or on other `features`."""
        outputs = turn.kept["outputs"]
        if features is not None or not outputs.requires_grad:
            outputs = self.outputs(turn, turn.features if features is None else features)
        return turn.head.policy(outputs, self.action_noise)

    def is_told(self, turn: Turn) -> bool:
        """Return whether a turn is learned from its right answers."""
        return turn.answers is not None and self.listener_loss == "cross-entropy"

    def entropy_bonus(self, turn: Turn, policy: Policy) -> Tensor | float:
        """Return the reward for keeping all choices in use, shape (n,)."""
        is_message = turn.number in turn.game.messages
        weight = (
            self.entropy_weight if is_message or self.listener_entropy_weight is None else self.listener_entropy_weight
        )
        if not weight or self.is_told(turn):
            return 0.0
        entropy = policy.entropy()
        turn.report(**{f"{turn.role}_entropy": entropy})
        return weight * (1 - turn.progress * self.entropy_falls) * entropy
