"""Cross-play: how well each frozen agent gets through to each other one, strangers included."""

from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known
from netcomm_env.core.graph_arrays import arcs, is_implicit
from netcomm_env.measures.structure import UNKNOWN, distances_from

_SOURCES = 32
"""Pairs that are two steps apart are sought from this many nodes."""


@dataclass(frozen=True)
class CrossPlay:
    """What frozen agents do over a noiseless channel. Rows and columns follow `agents`."""

    agents: Array
    """The nodes: all of them, or a sample of a large population."""
    cross_play: Array
    """The mean score when the row's agent speaks to the column's."""
    distances: Array
    """Steps from the one to the other, along the arcs if the graph is directed; infinity without a path."""
    communities: Array
    scrambled: Array
    """Like `cross_play`, when each listener hears a message that its speaker sent in another round."""
    causal_influence: Array
    """For each listener, the bits by which a message changes its action when all else is held fixed."""
    means: dict[str, float]
    """What `metrics` returns."""
    rounds_each: int
    """The rounds behind each entry of the matrix."""

    def metrics(self) -> dict[str, float]:
        """Return the population's means over kinds of pair, its channel gain and its causal influence."""
        return dict(self.means)

    def by_distance(self) -> dict[float, float]:
        """Return the mean of the matrix at each distance. At 0, an agent listens to itself."""
        steps = np.unique(self.distances).tolist()
        return {each: float(mean_of_known(self.cross_play[self.distances == each])) for each in steps}

    def as_dict(self) -> dict[str, Any]:
        """Return the arrays, and `by_distance`."""
        arrays = {name: value for name, value in vars(self).items() if name != "means"}
        return arrays | {"by_distance": {f"{steps:g}": value for steps, value in self.by_distance().items()}}


def kinds_of_pair(steps: Array, communities: Array, *, within_nodes: bool) -> dict[str, Array]:
    """Return which pairs each metric averages, given their distances (n,) and their nodes' `communities` (n, 2)."""
    others, together = steps > 0, communities[:, 0] == communities[:, 1]
    kinds = {
        "cross_play": others,
        "cross_play_neighbours": steps == 1,
        "cross_play_strangers": steps > 1,
        "cross_play_within_community": others & together & (communities[:, 0] != UNKNOWN),
        "cross_play_between_communities": ~together,
    }
    return kinds | ({"cross_play_self": steps == 0, "cross_play_two_steps": steps == 2} if within_nodes else {})


def sampled_pairs(
    graph: nx.Graph, communities: Array, count: int, rng: np.random.Generator, *, within_nodes: bool
) -> tuple[Array, dict[str, Array]]:
    """Return pairs of nodes (n, 2), and which of them each metric averages: a uniform sample of its own kind."""
    anyone = _any_pairs(len(graph), count, rng)
    rare = {"cross_play_neighbours": sampled_edges(graph, count, rng)}  # Too few of any pairs would be of these kinds.
    if within_nodes:
        sources = rng.permutation(len(graph))[:_SOURCES]
        further = [np.flatnonzero(distances_from(graph, np.array([source]))[0] == 2) for source in sources]
        two_steps = np.column_stack([sources.repeat([*map(len, further)]), np.concatenate(further)])
        rare |= {"cross_play_self": anyone[:, [0, 0]], "cross_play_two_steps": rng.permutation(two_steps)[:count]}
    pairs = np.concatenate([anyone, *rare.values()])
    part = np.repeat(np.arange(1 + len(rare)), [count, *map(len, rare.values())])
    steps = np.where(is_implicit(graph) or [graph.has_edge(*pair) for pair in anyone.tolist()], np.ones(count), np.inf)
    kinds = kinds_of_pair(steps, communities[anyone], within_nodes=within_nodes)
    kinds = {name: np.pad(rows, (0, len(pairs) - count)) for name, rows in kinds.items()}
    return pairs, kinds | {name: part == number for number, name in enumerate(rare, start=1)}


def sampled_edges(graph: nx.Graph, most: int, rng: np.random.Generator) -> Array:
    """Return each speaker and listener that can meet, or a uniform sample of `most`: shape (pairs, 2)."""
    if is_implicit(graph):
        return _any_pairs(len(graph), most, rng)
    out = arcs(graph)
    places = np.sort(rng.choice(len(out.ends), min(most, len(out.ends)), replace=False))
    return np.stack([out.starts.searchsorted(places, side="right") - 1, out.ends[places]], axis=1)


def probed_agents(graph: nx.Graph, most: int, rng: np.random.Generator) -> Array:
    """Return all nodes or, beyond `most`, the ends of some random edges, so that there are neighbours among them."""
    return np.arange(len(graph)) if len(graph) <= most else np.unique(sampled_edges(graph, most // 2, rng))


def _any_pairs(n_nodes: int, count: int, rng: np.random.Generator) -> Array:
    first, other = rng.integers(n_nodes, size=count), rng.integers(n_nodes - 1, size=count)
    return np.stack([first, other + (other >= first)], axis=1)
