"""Random graphs. They are drawn here rather than by NetworkX, so that a seed gives the same under any version."""

import math

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.graphs import check_size, from_edges
from netcomm_env.core.options import option
from netcomm_env.society.topology.base import Generated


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


class ScaleFree(Generated):
    """Barabási–Albert: newer agents attach to the well connected, so there are hubs."""

    is_random = True
    n_links: int = option(2, "Edges that each agent brings.", low=1)

    @override
    def check(self) -> None:
        if self.n_links >= self.n_agents:
            raise ValueError(f"n_links is {self.n_links}, and must be less than n_agents, {self.n_agents}")
        check_size(self.n_agents, self.n_links * (self.n_agents - self.n_links))

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        # The ends of all edges, from a star on. An agent stands here as often as its degree.
        ends = [end for leaf in range(1, self.n_links + 1) for end in (0, leaf)]
        for agent in range(self.n_links + 1, self.n_agents):
            targets: set[int] = set()
            while missing := self.n_links - len(targets):
                targets.update(ends[index] for index in rng.integers(len(ends), size=missing).tolist())
            ends += [end for target in sorted(targets) for end in (target, agent)]
        return from_edges(self.n_agents, zip(ends[::2], ends[1::2], strict=True))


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


class Communities(Conditioned):
    """A stochastic block model: groups of equal size, with more edges within than between."""

    n_communities: int = option(2, "Number of groups, each of consecutive agents.", low=1, high=100)
    within_probability: float = option(0.8, "Chance of an edge within a group.", low=0, high=1)
    between_probability: float = option(0.05, "Chance of an edge between groups.", low=0, high=1)

    @override
    def check(self) -> None:
        if self.n_communities > self.n_agents:
            raise ValueError(f"n_communities is {self.n_communities}, but there are only {self.n_agents} agents")
        if self.connected and self.n_communities > 1 and self.between_probability == 0:
            raise ValueError("communities with between_probability 0 cannot be connected: raise it")
        super().check()

    @property
    def _groups(self) -> list[Array]:
        return np.array_split(np.arange(self.n_agents), self.n_communities)

    @override
    def expected_edges(self) -> float:
        within = sum(math.comb(len(group), 2) for group in self._groups)
        return within * self.within_probability + (self.n_pairs - within) * self.between_probability

    @override
    def chance_isolated(self) -> float:
        sizes = np.array([len(group) for group in self._groups])
        alone = (1 - self.within_probability) ** (sizes - 1) * (1 - self.between_probability) ** (self.n_agents - sizes)
        return float(np.average(alone, weights=sizes))

    @override
    def draw_edges(self, rng: np.random.Generator) -> Array:
        edges = []
        for group in self._groups:
            count = rng.binomial(math.comb(len(group), 2), self.within_probability)
            edges.append(group[random_pairs(len(group), count, rng)])
            # Then the edges to all earlier groups, whose agents are 0 to group[0] - 1.
            count = rng.binomial(len(group) * group[0], self.between_probability)
            earlier, members = np.divmod(rng.choice(len(group) * group[0], count, replace=False), len(group))
            edges.append(np.stack([earlier, group[members]], axis=1))
        return np.concatenate(edges)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        graph = super().draw(rng)
        labels = {int(agent): label for label, group in enumerate(self._groups) for agent in group}
        nx.set_node_attributes(graph, labels, "community")
        return graph
