"""Graphs with no chance in them."""

import math

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import clique, from_arrays
from netcomm_env.core.graphs import MAX_AGENTS
from netcomm_env.core.options import option
from netcomm_env.society.topology.base import Generated


def cycle_edges(n_agents: int) -> Array:
    """Return the edge from each agent to the next, shape (n_agents, 2)."""
    return np.stack([np.arange(n_agents), np.roll(np.arange(n_agents), -1)], axis=1)


class Ring(Generated):
    """A cycle: everyone has two neighbours."""

    directed: bool = option(False, "Each agent speaks only to the next, and hears only the one before.")

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return from_arrays(self.n_agents, cycle_edges(self.n_agents), directed=self.directed)


class Clique(Generated):
    """Everyone meets everyone."""

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return clique(self.n_agents)


class Lattice(Generated):
    """A grid, filled row by row: four neighbours each, and fewer on a border or along a side of two."""

    n_agents: int = option(16, "Number of agents.", low=4, high=MAX_AGENTS)
    n_rows: int | None = option(None, "Rows of the grid; by default it is as square as can be.", low=2)
    periodic: bool = option(True, "Join opposite sides, so that there is no border.")

    @override
    def check(self) -> None:
        rows = self.n_rows or max(d for d in range(1, math.isqrt(self.n_agents) + 1) if self.n_agents % d == 0)
        if rows == 1 or rows == self.n_agents or self.n_agents % rows:
            shape = f"{rows} rows" if self.n_rows else "a grid"
            raise ValueError(
                f"{self.n_agents} agents do not fill {shape}: n_agents must be rows x columns, each 2 or more"
            )
        if self.periodic and rows == 2 and self.n_rows is None:
            columns = max(3, math.ceil(self.n_agents / 3))
            raise ValueError(
                f"{self.n_agents} agents only fill a lattice of 2 rows, in which nobody has four neighbours: "
                f"use a number such as {3 * columns}, or ask for it with n_rows=2"
            )
        object.__setattr__(self, "n_rows", rows)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        assert self.n_rows is not None
        rows, columns, agents = self.n_rows, self.n_agents // self.n_rows, np.arange(self.n_agents)
        row, column = np.divmod(agents, columns)
        # Down, to the right, and round each border. Along a side of two, the way round is an edge already.
        others = agents[:, None] + [columns, 1, (rows - 1) * columns, columns - 1]
        wraps = [(place == 0) & (self.periodic and side > 2) for place, side in ((row, rows), (column, columns))]
        exists = np.stack([row < rows - 1, column < columns - 1, *wraps], axis=1)
        return from_arrays(self.n_agents, np.stack([np.nonzero(exists)[0], others[exists]], axis=1))
