"""NetworkX graphs that keep no dict for each node and edge, but look them up in arrays or work them out by a rule.

They are plain frozen `nx.Graph` and `nx.DiGraph` objects. So NetworkX's algorithms work on them. Their attributes are
read-only, and `graph.copy()` gives an ordinary graph.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, NoReturn

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array

_FEW_NODES = 500


class Arcs(NamedTuple):
    """Whom each node points to, in order: for node a, `ends[starts[a]:starts[a + 1]]`. An edge counts both ways."""

    starts: Array
    ends: Array
    edges: Array
    """Beside `ends`, the place of each arc in the list of edges."""

    @classmethod
    def of(cls, n_nodes: int, edges: Array, *, directed: bool) -> "Arcs":
        """Return the arcs of `edges`, shape (edges, 2). One that is repeated is listed once."""
        keys = edges[:, 0].astype(np.int64) * n_nodes + edges[:, 1]
        if not directed:
            keys = np.concatenate([keys, edges[:, 1].astype(np.int64) * n_nodes + edges[:, 0]])
        order = keys.argsort().astype(np.int32)
        keys.sort()
        if (repeated := (keys[1:] == keys[:-1]).nonzero()[0]).size:
            keys, order = np.delete(keys, repeated), np.delete(order, repeated)
        starts = keys.searchsorted(np.arange(n_nodes + 1) * n_nodes)
        keys %= n_nodes
        return cls(starts, keys.astype(np.int32), order % max(len(edges), 1))


class Store:
    """What is behind a lazy graph on nodes 0..n_nodes-1. This class is the clique, which needs only a rule."""

    directed = False
    weights: Array | None = None

    def __init__(self, n_nodes: int) -> None:
        self.n_nodes = n_nodes
        self.columns: dict[str, Sequence[Any]] = {}
        """The nodes' attributes, by name."""
        self.origin: tuple[Any, Any] | None = None
        """The bundled topology and the `SeedSequence` from which the graph can be drawn again, if there are any."""

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return math.comb(self.n_nodes, 2)

    def degree(self, node: int, inward: bool) -> int:
        """Return how many edges leave a node or, if `inward`, reach it."""
        return self.n_nodes - 1

    def neighbours(self, node: int, inward: bool) -> Iterable[int]:
        """Return the other ends of those edges, in the order in which the edges were listed."""
        return itertools.chain(range(node), range(node + 1, self.n_nodes))

    def edge(self, node: int, other: int, inward: bool) -> int | None:
        """Return a number that stands for the edge between two nodes, or None if there is none."""
        return None if node == other else min(node, other) * self.n_nodes + max(node, other)


class EdgeStore(Store):
    """A list of edges, shape (edges, 2), and their weights, which are NaN where an edge has none."""

    def __init__(self, n_nodes: int, edges: Array, weights: Array | None, *, directed: bool) -> None:
        super().__init__(n_nodes)
        self.edges, self.weights, self.directed = edges, weights, directed

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("arcs", "_inward")}

    @cached_property
    def arcs(self) -> Arcs:
        """Each node's outgoing arcs."""
        return Arcs.of(self.n_nodes, self.edges, directed=self.directed)

    @cached_property
    def _inward(self) -> Arcs:
        return Arcs.of(self.n_nodes, self.edges[:, ::-1], directed=True)

    @property
    @override
    def n_edges(self) -> int:
        return len(self.edges)

    @override
    def degree(self, node: int, inward: bool) -> int:
        starts = (self._inward if inward else self.arcs).starts
        return int(starts.item(node + 1) - starts.item(node))

    @override
    def neighbours(self, node: int, inward: bool) -> Iterable[int]:
        ends, edges = self._row(node, inward)
        return ends[edges.argsort()].tolist()  # type: ignore[no-any-return]

    @override
    def edge(self, node: int, other: int, inward: bool) -> int | None:
        ends, edges = self._row(node, inward)
        place = ends.searchsorted(np.int32(other))
        return edges.item(place) if place < len(ends) and ends.item(place) == other else None

    def _row(self, node: int, inward: bool) -> tuple[Array, Array]:
        starts, ends, edges = self._inward if inward else self.arcs
        row = slice(starts.item(node), starts.item(node + 1))
        return ends[row], edges[row]


def lazy_graph(store: Store) -> nx.Graph:
    """Return the frozen graph that shows `store`."""
    graph = nx.DiGraph() if store.directed else nx.Graph()
    # NetworkX takes its tables from these factories. A directed graph asks for successors, and then for predecessors.
    graph.node_dict_factory = partial(_Nodes, store)
    graph.adjlist_outer_dict_factory = [_Adjacency(store, inward=True), _Adjacency(store, inward=False)].pop
    graph.__init__()
    del graph.node_dict_factory, graph.adjlist_outer_dict_factory
    # NetworkX would walk every node to count the edges, and all of a node's neighbours to keep a few.
    graph.netcomm_store, graph.size, graph.subgraph = store, partial(_size, graph), partial(_subgraph, graph)
    return nx.freeze(graph)


def store_of(graph: nx.Graph) -> Store | None:
    """Return what is behind a lazy graph, or None for any other, such as a view or a copy of one."""
    return getattr(graph, "netcomm_store", None)


def _size(graph: nx.Graph, weight: str | None = None) -> Any:
    return graph.netcomm_store.n_edges if weight is None else nx.Graph.size(graph, weight)


def _subgraph(graph: nx.Graph, nodes: Any) -> nx.Graph:
    kept = sorted({int(node) for node in graph.nbunch_iter(nodes)})
    if len(kept) > _FEW_NODES:
        return nx.Graph.subgraph(graph, kept)
    part = type(graph)(**graph.graph)
    part.add_nodes_from((node, graph.nodes[node]) for node in kept)
    part.add_edges_from((*ends, graph.edges[ends]) for ends in itertools.product(kept, kept) if graph.has_edge(*ends))
    return nx.freeze(part)


class _ByNode(Mapping[int, Any]):
    """A mapping from every node."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def __len__(self) -> int:
        return self.store.n_nodes

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.store.n_nodes))

    def __contains__(self, node: object) -> bool:
        # As in a dict, whatever equals a key stands for it, and what cannot be hashed is a TypeError.
        return 0 <= (number := hash(node)) < self.store.n_nodes and number == node

    def _number(self, node: object) -> int:
        if not _ByNode.__contains__(self, node):
            raise KeyError(node)
        return hash(node)


class _Nodes(_ByNode):
    def __getitem__(self, node: int) -> dict[str, Any]:
        node = self._number(node)
        return _Attributes({name: column[node] for name, column in self.store.columns.items()})


class _Adjacency(_ByNode):
    def __init__(self, store: Store, inward: bool) -> None:
        self.store, self.inward = store, inward

    def __getitem__(self, node: int) -> "_Neighbours":
        return _Neighbours(self.store, self._number(node), self.inward)


class _Neighbours(_ByNode):
    def __init__(self, store: Store, node: int, inward: bool) -> None:
        self.store, self.node, self.inward = store, node, inward

    def __len__(self) -> int:
        return self.store.degree(self.node, self.inward)

    def __iter__(self) -> Iterator[int]:
        return iter(self.store.neighbours(self.node, self.inward))

    def __contains__(self, other: object) -> bool:
        return _ByNode.__contains__(self, other) and self.store.edge(self.node, hash(other), self.inward) is not None

    def __getitem__(self, other: int) -> dict[str, Any]:
        store = self.store
        if (edge := store.edge(self.node, self._number(other), self.inward)) is None:
            raise KeyError(other)
        weight = math.nan if store.weights is None else store.weights.item(edge)
        return _Attributes({} if math.isnan(weight) else {"weight": weight})


class _Attributes(dict[str, Any]):
    """The attributes of a node or an edge. They are made at each look, so what was written to them would be lost."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("a graph this large is read-only: give from_arrays its attributes, or write to graph.copy()")

    __setitem__ = __delitem__ = __ior__ = update = setdefault = clear = pop = popitem = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
