"""What makes a graph playable, and the limits on its size."""

import copy
from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import MAX_EDGES as MAX_EDGES
from netcomm_env.core.graph_arrays import bad_weight, edge_arrays, is_implicit
from netcomm_env.core.lazy_graphs import lazy_graph, store_of

MAX_AGENTS = 1_000_000


def check_size(n_agents: int, n_edges: float) -> None:
    """Refuse a graph past the limits."""
    if n_agents > MAX_AGENTS:
        raise ValueError(f"the graph has {n_agents:,} agents, and the limit is {MAX_AGENTS:,}")
    if n_edges > MAX_EDGES:
        raise ValueError(f"the graph has {n_edges:,.0f} edges, and the limit is {MAX_EDGES:,}")


def check_graph(graph: nx.Graph) -> None:
    """Refuse a graph that the game cannot be played on, naming a node at fault and the mend.

    In a directed graph, a node that points to nobody is no fault: it only listens.
    """
    check_size(len(graph), 0 if is_implicit(graph) else graph.number_of_edges())
    if not graph.number_of_edges():
        lonely = f", so node {next(iter(graph))!r} is isolated" if len(graph) else ""
        raise ValueError(f"the graph has no edges{lonely}: it needs at least two connected agents")
    if graph.is_multigraph():
        kind = "DiGraph" if graph.is_directed() else "Graph"
        raise ValueError(f"the graph is a multigraph: merge parallel edges with networkx.{kind}(graph)")
    if is_implicit(graph):
        return
    edges, weights = edge_arrays(graph)
    for node in edges[np.equal(*edges.T), 0]:
        raise ValueError(f"node {_name(graph, node)!r} has a self-loop, and no agent plays itself: remove that edge")
    for node in _unmet(graph, edges):
        raise ValueError(f"node {_name(graph, node)!r} is isolated, with no neighbour to play: connect it or remove it")
    if weights is not None:
        for edge in np.flatnonzero(np.isinf(weights) | (weights < 0)):
            source, target = (_name(graph, end) for end in edges[edge])
            raise ValueError(bad_weight(source, target, weights.item(edge)))


def _unmet(graph: nx.Graph, edges: Array) -> Array:
    """Return the positions of the nodes that are in none of `edges`."""
    return np.flatnonzero(np.bincount(edges.ravel(), minlength=len(graph)) == 0)


def _name(graph: nx.Graph, position: int) -> Any:
    """Return a node as the user knows it: a numbered graph holds the names beside its nodes."""
    node = list(graph)[position]
    return graph.nodes[node].get("name", node) if nx.is_frozen(graph) and type(node) is int else node


def numbered(graph: nx.Graph) -> nx.Graph:
    """Return a frozen copy on nodes 0..n-1, in node order. Each node keeps its old name as `name`."""
    check_graph(graph)
    if (store := store_of(graph)) is not None:
        twin = copy.copy(store)
        vars(twin).update(vars(store), origin=None)  # The arrays are shared.
        twin.columns = {"name": range(len(graph)), **store.columns}
        (shared := lazy_graph(twin)).graph.update(graph.graph)
        return shared
    numbers_by_node = {node: number for number, node in enumerate(graph)}
    relabelled = nx.relabel_nodes(graph, numbers_by_node)
    for node, number in numbers_by_node.items():
        # An environment's own graph is numbered already, and has the names of the user's nodes.
        if node != number or "name" not in relabelled.nodes[number]:
            relabelled.nodes[number]["name"] = node
    return nx.freeze(relabelled)


def graph_as_dict(graph: nx.Graph) -> dict[str, Any]:
    """Return a numbered graph as JSON holds it: `nodes` by name, and `edges` as [i, j] or [i, j, weight].

    If every node has a `community`, those are listed as `communities`. Its `graph_traits` follow.
    """
    names = [graph.nodes[node].get("name", node) for node in graph]
    edges = [
        [*(ends if graph.is_directed() else sorted(ends)), *([] if weight is None else [float(weight)])]
        for *ends, weight in graph.edges(data="weight")
    ]
    record: dict[str, Any] = {"nodes": [as_label(name) for name in names], "edges": sorted(edges)}
    record |= graph_traits(graph)
    communities = [label for _, label in graph.nodes(data="community")]
    return record if None in communities else {**record, "communities": [as_label(label) for label in communities]}


def graph_traits(graph: nx.Graph) -> dict[str, Any]:
    """Return `directed` if the graph is, and what was `dropped` on reading it, if anything was."""
    dropped = {"dropped": graph.graph["dropped"]} if "dropped" in graph.graph else {}
    return ({"directed": True} if graph.is_directed() else {}) | dropped


def as_label(value: Any) -> int | str:
    """Return a node's name or community as a run folder keeps it."""
    return value if type(value) is int else str(value)


def graph_from_dict(record: Mapping[str, Any]) -> nx.Graph:
    """Undo `graph_as_dict`."""
    graph = nx.DiGraph() if record.get("directed") else nx.Graph()
    graph.graph.update({"dropped": record["dropped"]} if "dropped" in record else {})
    try:
        graph.add_nodes_from((number, {"name": name}) for number, name in enumerate(record["nodes"]))
        for edge in record["edges"]:
            if len(edge) < 2 or edge[0] not in graph or edge[1] not in graph:
                raise ValueError(f"the edge {edge!r} is not a pair of positions in `nodes`")
            source, target, *weight = edge
            graph.add_edge(source, target, **({"weight": weight[0]} if weight else {}))
        nx.set_node_attributes(graph, dict(enumerate(record.get("communities", ()))), "community")
    except (KeyError, TypeError) as error:
        raise ValueError("a graph written as a table needs `nodes`, and `edges` as pairs of positions") from error
    return graph


def agent_number(agent: str | int, n_agents: int) -> int:
    """Return the number of an agent that is given as "agent_3" or as 3."""
    number = str(agent).removeprefix("agent_")
    if not (number.isascii() and number.isdigit() and int(number) < n_agents):
        raise ValueError(f"there is no agent {agent!r}: the agents are agent_0 to agent_{n_agents - 1}")
    return int(number)


def check_weights(graph: nx.Graph) -> None:
    """Refuse a numbered graph on which a weighted speaker could pick nobody."""
    edges, weights = (np.empty(0), None) if is_implicit(graph) else edge_arrays(graph)
    if weights is not None:
        for node in _unmet(graph, edges[weights != 0]):
            raise ValueError(f"node {_name(graph, node)!r} is isolated, as all its edges have weight 0: raise one")
