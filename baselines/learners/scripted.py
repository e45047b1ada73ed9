"""Agents that learn nothing."""

from collections.abc import Mapping
from typing import Any

from baselines.agent import Seat, generator_state, restore_generator
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.core.masks import random_action
from netcomm_env.core.options import Options
from netcomm_env.core.spaces import MASK, Batches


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
    """Chooses uniformly among the legal actions of a bounded space."""

    def __init__(self, seat: Seat) -> None:
        game, self._rng, self._actions = seat.config.game, seat.rng, Batches(seat.action_space, "action")
        side = game.roles.index(seat.roles[0])
        self._masks, self._seen = game.mask_batches[side], game.observation_batches[side]

    def act(self, observation: Any) -> Any:
        """Return a random action."""
        actions = self._actions
        if actions.is_scalar and not isinstance(observation, dict):
            return actions.low + int(self._rng.integers(actions.high - actions.low + 1))
        return random_action(actions, observation, self._rng)

    def act_batch(self, observations: Any) -> Array:
        """Return a random action for each row."""
        count = len(self._seen.packed(observations))
        actions = self._actions.uniform(self._rng.random((count, *self._actions.shape)))
        for key, legal in self._masks.by_key(observations[MASK]).items() if self._masks else ():
            own = self._actions.parts.get(key, self._actions)
            actions[key or ...] = (legal * (1 + self._rng.random(legal.shape))).argmax(axis=1) + own.low
        return actions


def random_agent(seat: Seat, options: Options) -> Scripted:
    """Return an agent that chooses uniformly."""
    agent, game = Scripted(seat, policy := Uniform(seat)), seat.config.game
    if len(game.turns) > len(game.roles):  # It would otherwise be tested round by round, in case it remembers.
        vars(agent)["act_batch"] = policy.act_batch
    return agent
