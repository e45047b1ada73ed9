"""What `reinforce`, `ppo` and `gumbel` share: a network whose outputs are a policy, from which it samples."""

from typing import Any, Literal

from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Algorithm, Turn
from baselines.networks.base import MLP, Recurrent
from baselines.networks.heads import Policy
from netcomm_env import option


class PolicyAlgorithm(Algorithm):
    """Plays any game whose actions are numbers. A subclass gives the loss."""

    network: Literal["mlp", "gru"] = option("mlp", "With gru, an agent remembers its earlier turns of a round.")
    hidden_sizes: tuple[int, ...] = option((32,), "Units in each hidden layer.", low=1, high=8192)
    entropy_weight: float | None = option(None, "Bonus on discrete choices: 0.3 or, with gru, 0.05.", low=0)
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
        if self.entropy_weight is None:  # Where more keeps all choices uniform for long, a GRU unlearns to listen.
            object.__setattr__(self, "entropy_weight", 0.05 if self.is_recurrent else 0.3)
        if self.is_recurrent and not self.hidden_sizes:
            raise ValueError("hidden_sizes is empty: give the GRU's units, as in (64,)")

    @property
    def is_recurrent(self) -> bool:
        """Whether a state runs through an agent's turns of a round."""
        return self.network == "gru"

    @override
    def make_network(self, seat: Seat) -> Any:
        return self.make_actor(seat)

    def make_actor(self, seat: Seat) -> Any:
        """Return the network of one agent's policy."""
        sizes = [seat.n_features, *self.hidden_sizes, seat.n_outputs]
        return Recurrent(sizes) if self.is_recurrent else MLP(sizes)

    @override
    def act(self, turn: Turn) -> Any:
        noise = self.noise(turn) if turn.explore else None
        outputs = turn.kept["outputs"] = self.outputs(turn, turn.features, noise)
        choices = turn.kept["choices"] = turn.head.choose(outputs, noise)
        return turn.head.actions(choices)

    def noise(self, turn: Turn) -> Tensor:
        """Return what is added to the outputs to explore, shape (n, outputs)."""
        return turn.head.noise(turn.features, self.action_noise)

    def outputs(self, turn: Turn, features: Tensor, noise: Tensor | None = None) -> Tensor:
        """Return shape (n, outputs). A network whose tokens follow from those before it needs the `noise`."""
        if not self.is_recurrent:
            return turn.masked(turn.network(features))
        # In `loss` the turns come in order too, so the gradient runs back through these states.
        before, active = self.state_before(turn), turn.active
        outputs, state = turn.network(features, before, only=active)
        turn.kept["state"] = state if before is None or active.all() else state.where(active[:, None], before)
        return turn.masked(outputs)

    def state_before(self, turn: Turn) -> Tensor | None:
        """Return what a recurrent agent remembers of the round so far, or None at its first turn."""
        return turn.earlier[-1].kept["state"] if turn.earlier else None

    def policy(self, turn: Turn, features: Tensor | None = None) -> Policy:
        """Return the policy of a turn that has been played, with its gradient, on its own or on other `features`."""
        outputs = turn.kept["outputs"]
        if features is not None or not outputs.requires_grad:
            outputs = self.outputs(turn, turn.features if features is None else features)
        return turn.head.policy(outputs, self.action_noise)

    def told(self, turn: Turn, policy: Policy) -> tuple[Tensor, Policy | None]:
        """Return the cross-entropy (n,) of a turn's right answers, and the policy of what is left to its reward."""
        if turn.answers is None or self.listener_loss != "cross-entropy":
            return turn.returns.new_zeros(len(turn)), policy
        return -policy.log_prob(turn.answers), policy.without(turn.answers)

    def entropy_bonus(self, turn: Turn, policy: Policy | None) -> Tensor | float:
        """Return the reward for keeping all choices in use, shape (n,)."""
        is_message, for_moves = turn.number in turn.game.messages, self.listener_entropy_weight
        weight = (self.entropy_weight if is_message or for_moves is None else for_moves) or 0
        moves = policy.without(["message"]) if policy and is_message and for_moves is not None else None
        if policy is None or not (weight or moves):
            return 0.0
        entropy, fall = policy.entropy(), 1 - turn.progress * self.entropy_falls
        turn.report(**{f"{turn.role}_entropy": entropy})
        bonus = weight * fall * entropy
        return bonus + ((for_moves or 0) - weight) * fall * moves.entropy() if moves else bonus
