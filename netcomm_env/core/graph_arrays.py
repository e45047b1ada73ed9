"""Graphs from arrays, and arrays from any graph. In these arrays a node is its position in the graph's order."""

import itertools
import math
import numbers
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array
from netcomm_env.core.lazy_graphs import Arcs, EdgeStore, Store, lazy_graph, store_of

Labels = Sequence[Any] | Array | None
MAX_EDGES = 10_000_000
"""A clique has no limit on its edges, as long as they need not be listed."""
LARGE = 50_000
"""A graph with more edges is built lazily, and a run folder does not list them in JSON."""


def from_arrays(
    n_agents: int,
    edges: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    names: Labels = None,
    communities: Labels = None,
    directed: bool = False,
) -> nx.Graph:
    """Return the frozen graph on nodes 0..n_agents-1 with these edges. A large one takes about 25 bytes an edge.

    Args:
        n_agents: The number of nodes.
        edges: Pairs of nodes, shape (edges, 2). One that is repeated counts once, with its last weight.
        weights: Shape (edges,), with NaN for an edge that has none.
        names: Each node's attribute `name`.
        communities: Each node's attribute `community`.
        directed: Whether each edge is an arc, from its first node to its second.
    """
    pairs = np.asarray(edges) if np.size(edges) else np.empty((0, 2), int)
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu":
        raise ValueError(f"edges must be pairs of whole numbers, shape (edges, 2), not {pairs.dtype} {pairs.shape}")
    if (outside := pairs[(pairs < 0) | (pairs >= n_agents)]).size:
        raise ValueError(f"an edge has the node {outside[0]}, but the nodes are 0 to {n_agents - 1}")
    values = None if weights is None else np.array(weights, float)
    if values is not None and values.shape != (len(pairs),):
        raise ValueError(f"weights must have one number for each of the {len(pairs):,} edges, not {values.shape}")
    columns = _columns(n_agents, names, communities)
    if len(pairs) > LARGE:
        store = EdgeStore(n_agents, pairs.astype(np.int32, order="C"), values, directed=directed)
        if len(store.arcs.ends) < (len(pairs) if directed else 2 * len(pairs) - np.equal(*pairs.T).sum()):
            store = _without_repeats(store)
        store.columns.update(columns)
        return lazy_graph(store)
    graph = nx.empty_graph(n_agents, nx.DiGraph if directed else nx.Graph)
    graph.add_edges_from(pairs.tolist())
    if values is not None:
        graph.add_weighted_edges_from(
            (*pair, weight) for pair, weight in zip(pairs.tolist(), values.tolist(), strict=True) if weight == weight
        )
    for name, column in columns.items():
        nx.set_node_attributes(graph, dict(enumerate(column)), name)
    return nx.freeze(graph)


def _columns(n_agents: int, names: Labels, communities: Labels) -> dict[str, list[Any]]:
    columns = {
        name: column.tolist() if isinstance(column, np.ndarray) else list(column)
        for name, column in {"name": names, "community": communities}.items()
        if column is not None
    }
    if any(len(column) != n_agents for column in columns.values()):
        raise ValueError(f"names and communities must have one entry for each of the {n_agents:,} nodes")
    return columns


def _without_repeats(store: EdgeStore) -> EdgeStore:
    keys = edge_keys(store.n_nodes, store.edges, directed=store.directed)
    firsts, lasts = np.unique(keys, return_index=True)[1], ~np.unique(keys[::-1], return_index=True)[1]
    order = firsts.argsort()
    weights = None if store.weights is None else store.weights[lasts[order]]
    return EdgeStore(store.n_nodes, store.edges[firsts[order]], weights, directed=store.directed)


def edge_keys(n_nodes: int, edges: Array, *, directed: bool) -> Array:
    """Return `source * n_nodes + target` for each edge. Without direction, the source is the smaller end."""
    sources, targets = edges.T if directed else (np.minimum(*edges.T), np.maximum(*edges.T))
    return np.asarray(sources.astype(np.int64) * n_nodes + targets)


def components(n_nodes: int, edges: Array) -> Array:
    """Return the number of each node's connected part, from 0, whichever way the edges point: shape (n_nodes,)."""
    from scipy.sparse import coo_array, csgraph

    table = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(n_nodes, n_nodes))
    return np.asarray(csgraph.connected_components(table, directed=False)[1])


def clique(n_agents: int, *, names: Labels = None, communities: Labels = None) -> nx.Graph:
    """Return the frozen complete graph. The edges of a large one take no memory."""
    if math.comb(n_agents, 2) <= LARGE:
        return from_arrays(n_agents, np.transpose(np.triu_indices(n_agents, 1)), names=names, communities=communities)
    store = Store(n_agents)
    store.columns.update(_columns(n_agents, names, communities))
    return lazy_graph(store)


def is_large(graph: nx.Graph) -> bool:
    """Return whether a graph has more than `LARGE` edges."""
    return bool(graph.number_of_edges() > LARGE)


def is_implicit(graph: nx.Graph) -> bool:
    """Return whether this is a clique that is kept as a rule. Its edges may be too many to list."""
    return type(store_of(graph)) is Store


def footprint(graph: nx.Graph) -> int:
    """Return the memory that a graph takes, in units of one node or edge of an ordinary NetworkX graph."""
    size = len(graph) + (0 if is_implicit(graph) else graph.number_of_edges())
    return int(size if store_of(graph) is None else size // 8)


def edge_arrays(graph: nx.Graph) -> tuple[Array, Array | None]:
    """Return the edges, shape (edges, 2), and their weights: NaN where one has none, and None if none has."""
    if (store := store_of(graph)) is not None:
        return _edges(graph).copy(), None if store.weights is None else store.weights.copy()
    weights = []
    for source, target, weight in graph.edges(data="weight"):
        if weight is not None and not (isinstance(weight, numbers.Real) and math.isfinite(weight)):
            raise ValueError(bad_weight(source, target, weight))
        weights.append(weight)
    values = np.array(weights, float)
    return _edges(graph), None if np.isnan(values).all() else values


def bad_weight(source: Any, target: Any, weight: Any) -> str:
    """Return the message for an edge whose weight cannot be played."""
    mend = "give it a finite number that is not negative, or remove it"
    return f"the edge between nodes {source!r} and {target!r} has weight {weight!r}: {mend}"


def arcs(graph: nx.Graph) -> Arcs:
    """Return whom each node points to. `edges` in it are places in those of `edge_arrays`."""
    if isinstance(store := store_of(graph), EdgeStore):
        return store.arcs
    return Arcs.of(len(graph), _edges(graph), directed=graph.is_directed())


def weighted_arcs(graph: nx.Graph) -> tuple[Arcs, Array]:
    """Return whom each node points to, and beside `ends` the weight of each arc, which is 1 unless it has one."""
    found, weights = arcs(graph), edge_arrays(graph)[1]
    return found, np.ones(len(found.ends)) if weights is None else np.nan_to_num(weights, nan=1.0)[found.edges]


def degrees(graph: nx.Graph) -> Array:
    """Return how many others each node can speak to: its neighbours or, if directed, its outgoing arcs."""
    if store_of(graph) is None:
        return np.array([len(others) for _, others in graph.adjacency()], np.int64)
    return np.full(len(graph), len(graph) - 1) if is_implicit(graph) else np.diff(arcs(graph).starts)


def node_values(graph: nx.Graph, attribute: str) -> list[Any]:
    """Return one attribute of each node, with None where a node lacks it."""
    if (store := store_of(graph)) is None:
        return [value for _, value in graph.nodes(data=attribute)]
    return list(store.columns[attribute]) if attribute in store.columns else [None] * len(graph)


def _edges(graph: nx.Graph) -> Array:
    if isinstance(store := store_of(graph), EdgeStore):
        return store.edges
    if store is None:
        places = {node: place for place, node in enumerate(graph)}
        ends = map(places.__getitem__, itertools.chain.from_iterable(graph.edges()))
        return np.fromiter(ends, np.int32).reshape(-1, 2)
    if store.n_edges > MAX_EDGES:
        raise ValueError(
            f"this would list the {store.n_edges:,} edges of a clique, and the limit is {MAX_EDGES:,}: "
            'name it by its ID, "clique-v0"'
        )
    return np.transpose(np.triu_indices(len(graph), 1)).astype(np.int32)
