"""Graphs with no chance in them."""

import itertools
import math
import warnings

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.graphs import MAX_AGENTS, check_size, from_edges
from netcomm_env.core.options import option
from netcomm_env.society.topology.base import Generated


class Ring(Generated):
    """A cycle: everyone has two neighbours."""

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return nx.freeze(nx.cycle_graph(self.n_agents))


class Clique(Generated):
    """Everyone meets everyone."""

    @override
    def check(self) -> None:
        check_size(self.n_agents, self.n_pairs)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return from_edges(self.n_agents, itertools.combinations(range(self.n_agents), 2))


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
        if self.periodic and 2 in (sides := (rows, self.n_agents // rows)):
            warnings.warn(
                f"a lattice of {sides[0]} x {sides[1]} gives each agent {4 - sides.count(2)} neighbours, not 4: "
                "for 4, make both sides 3 or more",
                stacklevel=1,
            )
        object.__setattr__(self, "n_rows", rows)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        assert self.n_rows is not None
        columns = self.n_agents // self.n_rows
        grid = nx.grid_2d_graph(self.n_rows, columns, periodic=self.periodic)
        return from_edges(self.n_agents, ([row * columns + column for row, column in edge] for edge in grid.edges))
