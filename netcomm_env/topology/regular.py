"""Graphs with no chance in them."""

import itertools
import math
from dataclasses import dataclass

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.options import option
from netcomm_env.graphs import MAX_AGENTS, check_size, from_edges
from netcomm_env.topology.base import Generated


@dataclass(frozen=True)
class Ring(Generated):
    """A cycle: everyone has two neighbours."""

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return nx.freeze(nx.cycle_graph(self.n_agents))


@dataclass(frozen=True)
class Clique(Generated):
    """Everyone meets everyone."""

    @override
    def check(self) -> None:
        check_size(self.n_agents, self.n_pairs)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return from_edges(self.n_agents, itertools.combinations(range(self.n_agents), 2))


@dataclass(frozen=True)
class Lattice(Generated):
    """A grid, filled row by row: everyone has four neighbours."""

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
        object.__setattr__(self, "n_rows", rows)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        assert self.n_rows is not None
        columns = self.n_agents // self.n_rows
        grid = nx.grid_2d_graph(self.n_rows, columns, periodic=self.periodic)
        return from_edges(self.n_agents, ([row * columns + column for row, column in edge] for edge in grid.edges))
