"""Agents without a network: tabular Q-learning, and scripted ones that mark the floor and the ceiling."""

from typing_extensions import override

from baselines.agent import Seat
from baselines.learners.scripted import Scripted
from baselines.learners.tabular import TabularQ
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options
from netcomm_env.policies import ConstantPolicy, FixedCode


class SignalTable(TabularQ):
    """The state is the role, the message heard or else the largest entry of the noise, and any partner in view."""

    @override
    def shape(self, seat: Seat) -> tuple[int, ...]:
        self.n_messages, self.n_actions = seat.settings["n_messages"], seat.settings["n_actions"]
        self.n_partners = seat.config.game.rules.n_partners
        return 2 * max(1, self.n_partners), self.n_messages, self.n_messages * self.n_actions

    @override
    def values_at(self, observation: Array) -> Array:
        is_speaker = int(observation[0])
        partner = observation[-self.n_partners :].argmax() if self.n_partners else 0
        values: Array = self.values[2 * partner + is_speaker, observation[1 : 1 + self.n_messages].argmax()]
        return values if is_speaker else values[: self.n_actions]  # A listener's message is ignored.


def constant_agent(seat: Seat, options: Options) -> Scripted:
    """Return an agent that always sends message 0 and plays action 0."""
    return Scripted(seat, ConstantPolicy())


def fixed_code_agent(seat: Seat, options: Options) -> Scripted:
    """Return an agent that speaks uniformly, and whose action is the message."""
    return Scripted(seat, FixedCode(seat.settings["n_messages"], seat.settings["n_actions"]))
