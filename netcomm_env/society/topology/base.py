"""What a kind of graph is."""

import math
from typing import Any, ClassVar

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.graph_arrays import from_arrays
from netcomm_env.core.graphs import MAX_AGENTS, check_graph
from netcomm_env.core.lazy_graphs import store_of
from netcomm_env.core.options import Declared, option


class Topology(Declared):
    """The options of one kind of graph, and how to draw it."""

    is_random: ClassVar[bool] = False

    @property
    def size(self) -> int:
        """The number of agents."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator) -> nx.Graph:
        """Return a graph on nodes 0..size-1, in which everyone has a neighbour. It may be directed."""
        raise NotImplementedError

    def playable(self, rng: np.random.Generator) -> nx.Graph:
        """Return `draw`'s graph, frozen. That of a topology from outside this package is checked first."""
        before, graph = rng.bit_generator.state, self.draw(rng)
        if is_bundled(self):
            if (store := store_of(graph)) is not None and isinstance(self, Generated):
                seeds: Any = rng.bit_generator.seed_seq
                is_fresh = np.random.default_rng(seeds).bit_generator.state == before
                store.origin = (self, seeds) if is_fresh and type(self).__module__.startswith(__package__) else None
            return graph
        name = f"{type(self).__name__}.draw"
        if not isinstance(graph, nx.Graph) or set(graph) != set(range(self.size)):
            raise ValueError(f"{name} must return a NetworkX graph on the nodes 0 to {self.size - 1}, not {graph}")
        if not self.is_random and rng.bit_generator.state != before:
            raise ValueError(f"{name} draws from rng, so set is_random = True, or all seeds would share one graph")
        check_graph(graph)
        if store_of(graph) is not None:
            return graph
        ordered = nx.empty_graph(self.size, nx.DiGraph if graph.is_directed() else nx.Graph)
        ordered.update(graph)
        return nx.freeze(ordered)


class OneNode(Topology):
    """One fixed pair, in a game whose nodes have an agent for each role: a node that meets itself."""

    @property
    @override
    def size(self) -> int:
        return 1

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return from_arrays(1, [(0, 0)])


class TwoNodes(Topology):
    """One fixed pair, in a game where a node is one agent."""

    @property
    @override
    def size(self) -> int:
        return 2

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return from_arrays(2, [(0, 1)])


class Generated(Topology):
    """A kind of graph with `n_agents` nodes. Give it `draw`; annotated fields are its further options.

    Set `is_random = True` if `draw` uses its generator, so that each seed gets a graph of its own.
    """

    n_agents: int = option(10, "Number of agents.", low=2, high=MAX_AGENTS)

    @property
    @override
    def size(self) -> int:
        return self.n_agents

    @property
    def n_pairs(self) -> int:
        """The number of edges that a clique of this size has."""
        return math.comb(self.n_agents, 2)


def is_bundled(topology: Topology) -> bool:
    """Return whether this package's own code draws the graph."""
    return str(type(topology).draw.__module__).startswith(__package__)
