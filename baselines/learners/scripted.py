"""Agents that learn nothing."""

from collections.abc import Mapping
from typing import Any

from baselines.agent import Seat, generator_state, restore_generator
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options
from netcomm_env.core.spaces import Batches


class Scripted:
    """A policy as an agent."""

    explore = False

    def __init__(self, seat: Seat, policy: Any) -> None:
        self.rng, self.act = seat.rng, policy.act

    def learn(self, transition: Transition) -> None:
        """Stay as scripted."""

    def state(self) -> dict[str, Array]:
        """Return the state of the generator."""
        return {"rng": generator_state(self.rng)}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        restore_generator(self.rng, state["rng"])


class Uniform:
    """Chooses uniformly from a bounded space."""

    def __init__(self, seat: Seat) -> None:
        self._rng, self._actions = seat.rng, Batches(seat.action_space, "action")

    def act(self, observation: Any) -> Any:
        """Return a random action."""
        actions = self._actions
        if actions.is_scalar:
            return actions.low + int(self._rng.integers(actions.high - actions.low + 1))
        return actions.uniform(self._rng.random((1, *actions.shape)))[0]


def random_agent(seat: Seat, options: Options) -> Scripted:
    """Return an agent that chooses uniformly."""
    return Scripted(seat, Uniform(seat))
