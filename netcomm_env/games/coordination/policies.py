"""Policies that do not learn: the floor and the ceiling of the coordination game."""

from collections.abc import Sequence

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from netcomm_env.games.coordination.rules import coded_choice

__all__ = ["ConstantPolicy", "FixedCode", "RandomPolicy"]


class RandomPolicy:
    """Chooses uniformly among all (message, action) pairs."""

    def __init__(self, n_messages: int = 4, n_actions: int = 4, *, seed: int | np.random.Generator = 0):
        self._count = n_messages * n_actions
        self.rng = np.random.default_rng(seed)

    def act(self, observation: Array) -> int:
        """Return a random action."""
        return int(self.rng.integers(self._count))


class ConstantPolicy:
    """Always plays `action`. A population of these always matches, and says nothing."""

    def __init__(self, action: int = 0) -> None:
        self.action = action

    def act(self, observation: Array) -> int:
        """Return the one action."""
        return self.action


class FixedCode:
    """Speaks uniformly, and in both roles plays action `code[message]`: by default, the message itself."""

    def __init__(self, n_messages: int = 4, n_actions: int = 4, *, code: Sequence[int] | None = None):
        self.code = checked_code(code, n_messages, n_actions)
        self._n_actions = n_actions

    def act(self, observation: Array) -> int:
        """Return the action for an observation of shape (1 + n_messages + n_actions,)."""
        return coded_choice(observation, self.code, self._n_actions)


def checked_code(code: Sequence[int] | None, n_messages: int, n_actions: int) -> tuple[int, ...]:
    """Return an action for each message. The default is the message, modulo `n_actions`."""
    if code is None:
        return tuple(message % n_actions for message in range(n_messages))
    actions: tuple[int, ...] = checked("code", code, tuple[int, ...], low=0, high=n_actions - 1)
    if len(actions) != n_messages:
        raise ValueError(f"code must give an action for each of {n_messages} messages, not {len(actions)}")
    return actions
