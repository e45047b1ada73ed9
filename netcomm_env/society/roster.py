"""The agents of a population: their names, their numbers and the nodes that they sit on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netcomm_env.core.graphs import agent_number


@dataclass(frozen=True)
class Roster:
    """A node is one agent, `agent_3`, or an agent for each role, `sender_3`. Numbers run through each kind in turn."""

    n_nodes: int
    kinds: tuple[str, ...]
    """("agent",), or the two roles."""

    def __len__(self) -> int:
        return self.n_nodes * len(self.kinds)

    @cached_property
    def names(self) -> list[str]:
        """Every agent's name, in order of number."""
        return [f"{kind}_{node}" for kind in self.kinds for node in range(self.n_nodes)]

    @property
    def offsets(self) -> tuple[int, int]:
        """For each role, what to add to a node to get the number of the agent that plays the role there."""
        return 0, len(self) - self.n_nodes

    def numbers(self, agents: Any) -> tuple[int, ...]:
        """Return the numbers of one agent or of several, each once and in order. A node stands for all on it."""
        several = [agents] if isinstance(agents, str) or not np.iterable(agents) else agents
        return tuple(sorted({number for agent in several for number in self._numbers(agent)}))

    def labels(self, numbers: Iterable[int]) -> list[int | str]:
        """Return agents as a user could write them, so that `numbers` gives them back."""
        return list(numbers) if len(self.kinds) == 1 else [self.names[number] for number in numbers]

    def _numbers(self, agent: Any) -> Iterable[int]:
        kind, _, node = str(agent).rpartition("_")
        is_named = kind in self.kinds
        try:
            first = agent_number(node if is_named else agent, self.n_nodes)
        except ValueError:
            known = " and ".join(f"{kind}_0 to {kind}_{self.n_nodes - 1}" for kind in self.kinds)
            raise ValueError(f"there is no agent {agent!r}: the agents are {known}") from None
        return [first + self.kinds.index(kind) * self.n_nodes] if is_named else range(first, len(self), self.n_nodes)
