"""Tabular Q-learning. The target is what the round paid from the choice on, so nothing is bootstrapped."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines.agent import Seat, generator_state, greedily, restore_generator
from baselines.learners.options import TabularOptions
from netcomm_env import Transition
from netcomm_env.core.arrays import Array, distinct_rows, rows_in
from netcomm_env.core.masks import legal_values, without_mask
from netcomm_env.core.spaces import Batches


class TabularQ:
    """A value for each observation and action, and ε-greedy choices."""

    def __init__(self, seat: Seat, options: TabularOptions) -> None:
        self.options, self.rng = options, seat.rng
        self._seen = Batches(without_mask(seat.observation_space), "observation")
        self._chosen, game = Batches(seat.action_space, "action"), seat.config.game
        self._given = game.observation_batches[game.roles.index(seat.roles[0])]
        # Small random values break ties, so that agents do not start with a convention in common.
        self.values = self.rng.uniform(0, 1e-3, self.shape(seat))
        self.epsilon, self.error = options.epsilon_start, 0.0
        self.explore = True

    def shape(self, seat: Seat) -> tuple[int, ...]:
        """Return the shape of the table."""
        return math.prod(self._seen.counts), math.prod(self._chosen.counts)

    def values_at(self, observation: Any) -> Array:
        """Return a view of the value of each action."""
        values: Array = self.values[_number(self._seen, observation)]
        return values

    def act(self, observation: Any) -> Any:
        """Return an action, ε-greedily."""
        values, chosen = self.values_at(observation), self._chosen
        is_random = self.explore and self.rng.random() < self.epsilon
        if masks := legal_values(chosen, observation):
            each = [masks.get(place, np.ones(count, bool)) for place, count in enumerate(chosen.counts)]
            legal = np.flatnonzero(functools.reduce(np.logical_and.outer, each))
            choice = int(self.rng.choice(legal) if is_random else legal[values[legal].argmax()])
        else:
            choice = int(self.rng.integers(len(values)) if is_random else values.argmax())
        if chosen.is_scalar:
            return choice + chosen.low
        return chosen.from_entries(np.unravel_index(choice, chosen.counts) + np.ravel(chosen.low))

    def act_batch(self, observations: Any) -> Any:
        """Return the greedy action for each row, found once for each distinct one."""
        rows = self._given.packed(observations)
        firsts, places = distinct_rows([rows])
        with greedily({"": self}):
            actions = self._chosen.joined([self.act(self._given.member(rows, first)) for first in firsts])
        return rows_in(actions, places)

    def learn(self, transition: Transition) -> None:
        """Move the value of the choice towards its reward."""
        values = self.values_at(transition.observation)
        choice = _number(self._chosen, transition.action) % len(values)
        self.error = float(transition.reward - values[choice])
        values[choice] += self.options.learning_rate * self.error
        self.epsilon = self.options.decayed(self.epsilon)

    def diagnostics(self) -> dict[str, float]:
        """Return the squared error of the last update, and ε."""
        return {"loss": self.error**2, "epsilon": self.epsilon}

    def state(self) -> dict[str, Array]:
        """Return everything that the agent's future depends on."""
        progress = {"epsilon": np.array(self.epsilon), "error": np.array(self.error)}
        return {"values": self.values, **progress, "rng": generator_state(self.rng)}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        self.values, self.epsilon, self.error = (
            state["values"].copy(),
            float(state["epsilon"]),
            float(state.get("error", 0)),
        )
        restore_generator(self.rng, state["rng"])


def _number(batches: Batches, member: Any) -> int:
    """Return a member's place among all of its discrete space."""
    if batches.parts:
        member = batches.entries(member)
    if not batches.is_scalar:
        return int(np.ravel_multi_index(tuple(np.ravel(member - batches.low)), batches.counts))
    if not batches.low <= member <= batches.high:
        raise ValueError(f"the {batches.what} {member} is outside its space, {batches.space}")
    return int(member - batches.low)
