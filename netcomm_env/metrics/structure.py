"""Measures of a graph, which runs record so that sweeps can regress on them."""

from weakref import WeakKeyDictionary

import networkx as nx
import numpy as np
from scipy.sparse import csgraph

from netcomm_env.core.arrays import Array

MAX_SOURCES = 300
"""Clustering and path length are exact for this many agents, and beyond that come from a sample of as many."""


def graph_statistics(graph: nx.Graph, labels: Array | None = None) -> dict[str, float]:
    """Return the measures of a graph. Weights are ignored.

    `path_length` is the mean over pairs that some path joins. `modularity` is that of each
    agent's community in `labels`, from 0 and in node order; by default that of Louvain's split, even
    where communities were planted, so that it means the same on every kind of graph.
    """
    if list(graph) != list(range(len(graph))):
        graph = nx.convert_node_labels_to_integers(graph)
    adjacency = nx.to_scipy_sparse_array(graph, weight=None, dtype=float)
    degrees = adjacency.sum(axis=1)
    sources = sampled_agents(len(graph), MAX_SOURCES)
    rows, pairs = adjacency[sources], (degrees * (degrees - 1))[sources]
    distances = distances_from(graph, sources)
    labels = _louvain(graph) if labels is None else np.asarray(labels)
    groups = [np.flatnonzero(labels == label).tolist() for label in range(labels.max() + 1)]
    return {
        "n_components": int(csgraph.connected_components(adjacency)[0]),
        "mean_degree": float(degrees.mean()),
        "degree_variance": float(degrees.var()),
        "clustering": float(((rows @ adjacency * rows).sum(axis=1) / np.maximum(pairs, 1)).mean()),
        "path_length": float(distances[np.isfinite(distances) & (distances > 0)].mean()),
        "modularity": float(nx.community.modularity(graph, groups, weight=None)),
    }


def sampled_agents(n_agents: int, most: int) -> Array:
    """Return all agents, or if there are more than `most` a fixed random sample, in order."""
    return np.arange(n_agents) if n_agents <= most else np.sort(np.random.default_rng(0).permutation(n_agents)[:most])


def directed_edges(graph: nx.Graph) -> Array:
    """Return each pair of neighbours both ways round, in order: shape (pairs, 2)."""
    edges = np.array(list(graph.edges))
    return np.unique(np.concatenate([edges, edges[:, ::-1]]), axis=0)


def sampled_pairs(pairs: Array, most: int) -> Array:
    """Return all of `pairs` (n, 2), or if there are more than `most` a fixed random sample, in order."""
    return np.asarray(pairs[sampled_agents(len(pairs), most)])


def distances_from(graph: nx.Graph, sources: Array) -> Array:
    """Return the number of steps from each of `sources` to every agent; infinity where there is no path."""
    adjacency = nx.to_scipy_sparse_array(graph, weight=None, dtype=float)
    adjacency.indices, adjacency.indptr = adjacency.indices.astype(np.int32), adjacency.indptr.astype(np.int32)
    return np.asarray(csgraph.dijkstra(adjacency, indices=sources, unweighted=True))


def has_communities(graph: nx.Graph) -> bool:
    """Return whether every node has a `community`."""
    return all(label is not None for _, label in graph.nodes(data="community"))


def communities(graph: nx.Graph) -> Array:
    """Return each agent's community, from 0: the nodes' own `community` if all have one, else Louvain's."""
    if not has_communities(graph):
        return _louvain(graph)
    return np.unique([str(label) for _, label in graph.nodes(data="community")], return_inverse=True)[1]


_splits: WeakKeyDictionary[nx.Graph, Array] = WeakKeyDictionary()


def _louvain(graph: nx.Graph) -> Array:
    if graph in _splits:
        return _splits[graph]
    # Sorted, since Louvain's answer depends on the order of the edges.
    plain = nx.empty_graph(len(graph))
    plain.add_edges_from(sorted(map(sorted, graph.edges)))
    labels = np.empty(len(graph), int)
    for label, members in enumerate(nx.community.louvain_communities(plain, weight=None, seed=0)):
        labels[list(members)] = label
    if nx.is_frozen(graph):  # A run asks at each of its tests.
        _splits[graph] = labels
    return labels
