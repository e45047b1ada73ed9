"""The social networks behind the IDs.

Random graphs are drawn here rather than by NetworkX, so that a seed gives the same graph under every
version of it.
"""

import itertools
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options, option
from netcomm_env.graphs import MAX_AGENTS, check_size, from_edges, graph_from_dict, numbered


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
class SmallWorld(Generated):
    """Newman–Watts: a ring with random shortcuts."""

    is_random = True
    shortcut_probability: float = option(0.2, "Chance that an agent adds a shortcut.", low=0, high=1)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        graph = nx.cycle_graph(self.n_agents)
        for agent in np.flatnonzero(rng.random(self.n_agents) < self.shortcut_probability).tolist():
            if graph.degree[agent] < self.n_agents - 1:
                stranger = agent
                while stranger == agent or graph.has_edge(agent, stranger):
                    stranger = int(rng.integers(self.n_agents))
                graph.add_edge(agent, stranger)
        return nx.freeze(graph)


@dataclass(frozen=True)
class Conditioned(Generated):
    """A random graph that is drawn again until no agent is isolated."""

    is_random = True
    connected: bool = option(False, "Also draw again until the graph is in one piece.")

    def expected_edges(self) -> float:
        """Return the mean number of edges of one draw."""
        raise NotImplementedError

    def chance_isolated(self) -> float:
        """Return the chance that a given agent has no neighbour in one draw."""
        raise NotImplementedError

    def draw_edges(self, rng: np.random.Generator) -> Array:
        """Return one draw's edges, shape (edges, 2)."""
        raise NotImplementedError

    @override
    def check(self) -> None:
        check_size(self.n_agents, self.expected_edges())
        # Isolated agents are close to Poisson, so a draw has none with chance exp(-their mean number).
        isolated = self.n_agents * self.chance_isolated()
        if self.expected_edges() == 0 or isolated > math.log(self._attempts() / 20):
            raise ValueError(
                f"a graph this sparse isolates {isolated:.1f} of its {self.n_agents} agents on average, "
                "so drawing one without an isolated agent is hopeless: make edges likelier or more"
            )

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        for _ in range(self._attempts()):
            edges = self.draw_edges(rng)
            if np.bincount(edges.ravel(), minlength=self.n_agents).all():
                graph = from_edges(self.n_agents, edges.tolist())
                if not self.connected or nx.is_connected(graph):
                    return graph
        fault = "was in pieces" if self.connected else "had an isolated agent"
        raise ValueError(f"each of {self._attempts():,} graphs drawn {fault}: make edges likelier or more")

    def _attempts(self) -> int:
        return int(np.clip(5e6 / (self.n_agents + self.expected_edges()), 60, 20_000))


def random_pairs(n_nodes: int, count: int, rng: np.random.Generator) -> Array:
    """Return `count` different pairs of nodes, shape (count, 2), without listing all pairs."""
    ranks = np.sort(rng.choice(math.comb(n_nodes, 2), count, replace=False))
    larger = ((1 + np.sqrt(1 + 8 * ranks)) // 2).astype(np.int64)
    return np.stack([ranks - larger * (larger - 1) // 2, larger], axis=1)


@dataclass(frozen=True)
class Random(Conditioned):
    """Erdős–Rényi, given that no agent is isolated."""

    edge_probability: float | None = option(None, "Chance of each edge; 0.2 unless n_edges.", low=0, high=1)
    n_edges: int | None = option(None, "Draw exactly this many edges instead.", low=1)

    @override
    def check(self) -> None:
        if self.n_edges is None:
            if self.edge_probability is None:
                object.__setattr__(self, "edge_probability", 0.2)
        elif self.edge_probability is not None:
            raise ValueError("give edge_probability or n_edges, not both")
        elif self.n_edges > self.n_pairs:
            raise ValueError(
                f"n_edges is {self.n_edges:,}, but {self.n_agents} agents make only {self.n_pairs:,} pairs"
            )
        elif self.n_edges < (fewest := self.n_agents - 1 if self.connected else (self.n_agents + 1) // 2):
            goal = "be connected" if self.connected else "leave nobody isolated"
            raise ValueError(f"n_edges is {self.n_edges}, and {self.n_agents} agents need {fewest} to {goal}")
        super().check()

    @override
    def expected_edges(self) -> float:
        return self.n_edges or self.n_pairs * (self.edge_probability or 0.0)

    @override
    def chance_isolated(self) -> float:
        return (1 - self.expected_edges() / self.n_pairs) ** (self.n_agents - 1)

    @override
    def draw_edges(self, rng: np.random.Generator) -> Array:
        count = self.n_edges or int(rng.binomial(self.n_pairs, self.edge_probability or 0.0))
        return random_pairs(self.n_agents, count, rng)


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


TOPOLOGIES: dict[str, type[Topology]] = {
    "ring-v0": Ring,
    "clique-v0": Clique,
    "random-v0": Random,
    "small-world-v0": SmallWorld,
    "graph-v0": Given,
}
