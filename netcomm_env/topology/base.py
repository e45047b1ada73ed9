"""What a kind of graph is, and a user's own graph."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.options import Options, option
from netcomm_env.graphs import MAX_AGENTS, graph_from_dict, numbered


@dataclass(frozen=True)
class Topology(Options):
    """The options of one kind of graph, and how to draw it."""

    is_random: ClassVar[bool] = False

    @property
    def size(self) -> int:
        """The number of agents."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator) -> nx.Graph:
        """Return a frozen, playable graph on nodes 0..size-1."""
        raise NotImplementedError


@dataclass(frozen=True)
class Generated(Topology):
    """A graph of a chosen size."""

    n_agents: int = option(10, "Number of agents.", low=2, high=MAX_AGENTS)

    @property
    @override
    def size(self) -> int:
        return self.n_agents

    @property
    def n_pairs(self) -> int:
        """The number of edges that a clique of this size has."""
        return math.comb(self.n_agents, 2)


@dataclass(frozen=True)
class Given(Topology):
    """Your own graph."""

    graph: Any = option(None, "A NetworkX graph, or the path of a graph file.")
    graph_header: bool | None = option(None, "Whether the file's first row is a header, if it could be an edge.")

    @override
    def check(self) -> None:
        graph = self.graph
        if isinstance(graph, str | os.PathLike):
            from netcomm_env.files.graph_files import read_graph

            graph = read_graph(graph, header=self.graph_header)
        elif isinstance(graph, Mapping):
            graph = graph_from_dict(graph)
        if not isinstance(graph, nx.Graph):
            raise ValueError(f"graph must be a NetworkX graph or the path of a graph file, not {graph!r}")
        object.__setattr__(self, "graph", numbered(graph))

    @property
    @override
    def size(self) -> int:
        return len(self.graph)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return self.graph
