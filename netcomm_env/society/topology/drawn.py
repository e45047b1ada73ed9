"""Random graphs. They are drawn here rather than by NetworkX, so that a seed gives the same under any version."""

import math

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled, jitable
from netcomm_env.core.graph_arrays import components, from_arrays
from netcomm_env.core.graphs import check_size
from netcomm_env.core.options import option
from netcomm_env.society.topology.base import Generated
from netcomm_env.society.topology.regular import cycle_edges

_DRAWN_AT_ONCE = 2_100_000
"""More edges are drawn part by part. The number is part of every ID's behaviour."""
_EACH_WAY = "Draw the arc each way between two agents on its own. An agent speaks only along its arcs."


class SmallWorld(Generated):
    """Newman–Watts: a ring with random shortcuts."""

    is_random = True
    shortcut_probability: float = option(0.2, "Chance that an agent adds a shortcut.", low=0, high=1)
    directed: bool = option(False, "The ring runs one way, and a shortcut leads from the agent that adds it.")

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        n = self.n_agents
        steps = {0, 1} if self.directed else {0, 1, n - 1}  # Along the ring, to oneself and to one's neighbours.
        shortcuts: list[int] = []
        adders: dict[int, list[int]] = {}  # By agent, those that have already joined it.
        for agent in np.flatnonzero(rng.random(n) < self.shortcut_probability).tolist():
            known = {(agent + step) % n for step in steps}.union(adders.pop(agent, ()))
            if len(known) < n:
                stranger = agent
                while stranger in known:
                    stranger = int(rng.integers(n))
                shortcuts += agent, stranger
                if stranger > agent and not self.directed:
                    adders.setdefault(stranger, []).append(agent)
        edges = np.concatenate([cycle_edges(n), np.array(shortcuts, int).reshape(-1, 2)])
        return from_arrays(n, edges, directed=self.directed)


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
        ends = np.zeros(2 * self.n_links * (self.n_agents - self.n_links), np.int32)
        ends[1 : 2 * self.n_links : 2] = np.arange(1, self.n_links + 1)  # It grows from a star.
        before, count, used = rng.bit_generator.state, len(ends) + 64, -1
        while used < 0:
            bits = rng.integers(2**32, size=count, dtype=np.uint32)
            used = _attach(ends, self.n_links, bits, np.zeros(self.n_agents, np.int32))
            rng.bit_generator.state, count = before, 2 * count
        rng.integers(2**32, size=used, dtype=np.uint32)  # So that a subclass draws on from the same place.
        return from_arrays(self.n_agents, ends.reshape(-1, 2))


@compiled
def _attach(ends: Array, n_links: int, bits: Array, chosen_by: Array) -> int:
    """Fill in the `ends` of all edges after the star's. Return how many random `bits` it took, or -1 if too few."""
    used = 0
    for agent in range(n_links + 1, len(chosen_by)):
        size, found = 2 * n_links * (agent - n_links), 0
        while found < n_links:
            if used == len(bits):
                return -1
            # An agent stands in `ends` as often as its degree. Lemire's method gives each place the same chance.
            scaled, used = np.int64(bits[used]) * size, used + 1
            target = ends[scaled >> 32]
            if scaled % 2**32 >= 2**32 % size and chosen_by[target] != agent:
                chosen_by[target], ends[size + 2 * found], ends[size + 2 * found + 1] = agent, target, agent
                found += 1
        _sort(ends[size : size + 2 * n_links : 2])
    return used


@jitable
def _sort(values: Array) -> None:
    """Shell sort, since Numba's own would allocate."""
    gap = len(values)
    while gap > 1:
        gap = (gap + 1) // 3
        for place in range(gap, len(values)):
            while place >= gap and values[place - gap] > values[place]:
                values[place - gap], values[place] = values[place], values[place - gap]
                place -= gap


class Conditioned(Generated):
    """A random graph that is drawn again until it is in one piece, or else until no agent is isolated."""

    is_random = True
    connected: bool = option(True, "Draw again until the graph is in one piece. Pieces would look like dialects.")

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
            if np.bincount(edges.ravel(), minlength=self.n_agents).all() and (
                not self.connected or components(self.n_agents, edges).max() == 0
            ):
                return self._graph(edges)
        fault = "was in pieces, which connected=False allows" if self.connected else "had an isolated agent"
        raise ValueError(f"each of {self._attempts():,} graphs drawn {fault}: make edges likelier or more")

    def _graph(self, edges: Array) -> nx.Graph:
        return from_arrays(self.n_agents, edges)

    def _attempts(self) -> int:
        return int(np.clip(5e6 / (self.n_agents + self.expected_edges()), 60, 20_000))


def _choice(total: int, count: int, rng: np.random.Generator) -> Array:
    """Return `count` different numbers below `total`."""
    # To take more than a fiftieth of the numbers, NumPy lists them all.
    if count <= max(_DRAWN_AT_ONCE, total // 50):
        return np.asarray(rng.choice(total, count, replace=False))
    bounds = np.linspace(0, total, 65).astype(np.int64)
    parts = zip(bounds, np.diff(bounds), rng.multivariate_hypergeometric(np.diff(bounds), count), strict=False)
    return np.concatenate([low + rng.choice(size, share, replace=False) for low, size, share in parts])


def random_arcs(n_nodes: int, count: int, rng: np.random.Generator) -> Array:
    """Return `count` different ordered pairs of nodes, shape (count, 2), without listing all pairs."""
    sources, others = np.divmod(np.sort(_choice(n_nodes * (n_nodes - 1), count, rng)), max(n_nodes - 1, 1))
    return np.stack([sources, others + (others >= sources)], axis=1)


def random_pairs(n_nodes: int, count: int, rng: np.random.Generator) -> Array:
    """Return `count` different pairs of nodes, shape (count, 2), without listing all pairs."""
    ranks = np.sort(_choice(math.comb(n_nodes, 2), count, rng))
    larger = ((1 + np.sqrt(1 + 8 * ranks)) // 2).astype(np.int64)
    return np.stack([ranks - larger * (larger - 1) // 2, larger], axis=1)


class Random(Conditioned):
    """Erdős–Rényi, given that no agent is isolated."""

    edge_probability: float | None = option(None, "Chance of each edge; 0.2 unless n_edges.", low=0, high=1)
    n_edges: int | None = option(None, "Draw exactly this many edges instead.", low=1)
    directed: bool = option(False, _EACH_WAY)

    @property
    def _n_places(self) -> int:
        return self.n_pairs * (1 + self.directed)

    @override
    def check(self) -> None:
        if self.n_edges is None:
            if self.edge_probability is None:
                object.__setattr__(self, "edge_probability", 0.2)
        elif self.edge_probability is not None:
            raise ValueError("give edge_probability or n_edges, not both")
        elif self.n_edges > self._n_places:
            raise ValueError(
                f"n_edges is {self.n_edges:,}, but {self.n_agents} agents make only {self._n_places:,} pairs"
            )
        elif self.n_edges < (fewest := self.n_agents - 1 if self.connected else (self.n_agents + 1) // 2):
            goal = "be connected (or pass connected=False)" if self.connected else "leave nobody isolated"
            raise ValueError(f"n_edges is {self.n_edges}, and {self.n_agents} agents need {fewest} to {goal}")
        super().check()

    @override
    def expected_edges(self) -> float:
        return self.n_edges or self._n_places * (self.edge_probability or 0.0)

    @override
    def chance_isolated(self) -> float:
        return (1 - self.expected_edges() / self._n_places) ** ((self.n_agents - 1) * (1 + self.directed))

    @override
    def draw_edges(self, rng: np.random.Generator) -> Array:
        count = self.n_edges or int(rng.binomial(self._n_places, self.edge_probability or 0.0))
        return (random_arcs if self.directed else random_pairs)(self.n_agents, count, rng)

    @override
    def _graph(self, edges: Array) -> nx.Graph:
        return from_arrays(self.n_agents, edges, directed=self.directed)


class Communities(Conditioned):
    """A stochastic block model: groups of equal size, with more edges within than between."""

    n_communities: int = option(2, "Number of groups, each of consecutive agents.", low=1, high=100)
    within_probability: float = option(0.8, "Chance of an edge within a group.", low=0, high=1)
    between_probability: float = option(0.05, "Chance of an edge between groups.", low=0, high=1)
    directed: bool = option(False, _EACH_WAY)
    connected: bool | None = option(  # type: ignore[assignment]
        None, "Draw again until the graph is in one piece. Default: unless between_probability is 0."
    )

    @override
    def check(self) -> None:
        if self.connected is None:
            object.__setattr__(self, "connected", self.between_probability > 0 or self.n_communities == 1)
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
        one_way = within * self.within_probability + (self.n_pairs - within) * self.between_probability
        return one_way * (1 + self.directed)

    @override
    def chance_isolated(self) -> float:
        sizes = np.array([len(group) for group in self._groups])
        alone = (1 - self.within_probability) ** (sizes - 1) * (1 - self.between_probability) ** (self.n_agents - sizes)
        return float(np.average(alone ** (1 + self.directed), weights=sizes))

    @override
    def draw_edges(self, rng: np.random.Generator) -> Array:
        edges = self._one_way(rng)
        return np.concatenate([edges, self._one_way(rng)[:, ::-1]]) if self.directed else edges

    def _one_way(self, rng: np.random.Generator) -> Array:
        """Return edges whose first end is the smaller."""
        edges = []
        for group in self._groups:
            count = rng.binomial(math.comb(len(group), 2), self.within_probability)
            edges.append(group[random_pairs(len(group), count, rng)])
            # Then the edges to all earlier groups, whose agents are 0 to group[0] - 1.
            count = rng.binomial(len(group) * group[0], self.between_probability)
            earlier, members = np.divmod(_choice(len(group) * group[0], count, rng), len(group))
            edges.append(np.stack([earlier, group[members]], axis=1))
        return np.concatenate(edges)

    @override
    def _graph(self, edges: Array) -> nx.Graph:
        labels = np.repeat(np.arange(self.n_communities), [len(group) for group in self._groups])
        return from_arrays(self.n_agents, edges, communities=labels, directed=self.directed)
