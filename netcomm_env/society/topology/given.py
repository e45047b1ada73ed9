"""A user's own graph, or their list of who met whom and when."""

import base64
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import from_arrays, is_large, node_values
from netcomm_env.core.graphs import graph_from_dict, numbered
from netcomm_env.core.options import option
from netcomm_env.files.contacts import read_contacts
from netcomm_env.files.edges import Edges
from netcomm_env.files.graph_files import Reading, read_edges
from netcomm_env.files.mending import Dropped, Mends, mended, notes_on, pruned
from netcomm_env.society.topology.base import Topology


class _Source(Topology):
    """A base of its own, so that the graph is the first argument."""

    graph: Any = option(None, "A NetworkX graph, or the path of a graph file.", path=True)


class Given(Mends, Reading, _Source):
    """Your own graph."""

    contacts: Any = option(None, "In place of a graph: a file or table of timed meetings, to replay.", path=True)

    @override
    def check(self) -> None:
        super().check()
        is_stored = isinstance(self.contacts, Mapping) and "meetings" in self.contacts
        graph = self._given() if self.contacts is None or is_stored else self._from_contacts()
        object.__setattr__(self, "graph", graph)
        if self.meetings is not None and not (0 <= self.meetings.min() <= self.meetings.max() < len(graph)):
            raise ValueError("the stored contacts are not those of this graph: give the contacts again")

    @cached_property
    def meetings(self) -> Array | None:
        """The two nodes of each contact, in order of time: int32, shape (contacts, 2). None without `contacts`."""
        if self.contacts is None:
            return None
        return np.frombuffer(base64.b64decode(self.contacts["meetings"]), "<i4").reshape(-1, 2).astype(np.int32)

    @property
    def dropped(self) -> Dropped:
        """What the options took out of the graph as it was given. A stored graph keeps this record."""
        return dict(self.graph.graph.get("dropped", {}))

    def notes(self) -> list[str]:
        """Return what was dropped, in sentences."""
        return notes_on(self.dropped)

    @property
    @override
    def size(self) -> int:
        return len(self.graph)

    @override
    def draw(self, rng: np.random.Generator) -> nx.Graph:
        return self.graph

    def _given(self) -> nx.Graph:
        if isinstance(self.graph, str | os.PathLike):
            return _built(*mended(read_edges(self.graph, self), self), self.directed)
        graph = graph_from_dict(self.graph) if isinstance(self.graph, Mapping) else self.graph
        if not isinstance(graph, nx.Graph):
            raise ValueError(f"graph must be a NetworkX graph or the path of a graph file, not {graph!r}")
        if graph.is_multigraph() and not self.sum_repeats:
            merge = f"merge them with networkx.{'Di' * graph.is_directed()}Graph(graph)"
            raise ValueError(f"the graph is a multigraph: pass sum_repeats=True to add up parallel edges, or {merge}")
        directed = graph.is_directed() and not self.symmetrise if self.directed is None else self.directed
        if directed == graph.is_directed() and not (self.largest_component or self.sum_repeats):
            try:
                return numbered(graph)
            except ValueError:
                pass  # The options below may mend it. If not, the refusal names one that does.
        mends = Mends.take(self.as_dict() | {"directed": directed})
        edges, dropped = mended(Edges.of(graph), mends)
        return _built(edges, graph.graph.get("dropped", {}) | dropped, directed, graph)

    def _from_contacts(self) -> nx.Graph:
        if self.graph_format not in (None, "edges"):
            raise ValueError("contacts are a table with a row for each meeting: leave graph_format out")
        contacts, dropped = pruned(read_contacts(self.contacts, self.graph_header, self.graph_columns), self)
        graph = _built(mended(contacts, Mends(self.directed, sum_repeats=True))[0], dropped, self.directed)
        # A run that is resumed with its file of contacts also gives back the graph that it stored.
        other = graph_from_dict(self.graph) if isinstance(self.graph, Mapping) else self.graph
        if other is not None and not (isinstance(other, nx.Graph) and _outline(other) == _outline(graph)):
            raise ValueError("contacts make their own graph, of all who met, and graph is another: give only one")
        text = base64.b64encode(contacts.rows["ends"].astype("<i4").tobytes()).decode()
        object.__setattr__(self, "contacts", {"meetings": text})
        return graph


def _outline(graph: nx.Graph) -> tuple[list[Any], int]:
    return node_values(graph, "name"), graph.number_of_edges()


def _built(edges: Edges, dropped: Dropped, directed: bool | None, original: nx.Graph | None = None) -> nx.Graph:
    """Return the numbered graph of mended edges, with the attributes of an `original` that they came from."""
    names, communities, weights = edges.names, None, edges.rows["weight"].copy()
    if original is not None:
        # An environment's own graph is numbered already, and has the names of the user's nodes.
        own, groups = (dict(zip(original, node_values(original, key), strict=True)) for key in ("name", "community"))
        if list(original) == list(range(len(original))):
            names = [node if own[node] is None else own[node] for node in edges.names]
        communities = [groups[node] for node in edges.names]
    graph = from_arrays(
        len(names),
        edges.rows["ends"].copy(),
        None if np.isnan(weights).all() else weights,
        names=names,
        communities=communities if communities and None not in communities else None,
        directed=bool(directed),
    )
    if original is not None and not is_large(graph) and not original.is_multigraph():
        for number, node in enumerate(edges.names):
            graph.nodes[number].update(original.nodes[node] | graph.nodes[number])
        for *ends, data in graph.edges(data=True):
            source, target = (edges.names[end] for end in ends)
            data.update(original.get_edge_data(source, target, original.get_edge_data(target, source)) | data)
    graph.graph.update({"dropped": dropped} if dropped else {})
    return graph
