"""What makes a graph playable, and the limits on its size."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import networkx as nx

MAX_AGENTS = 100_000
MAX_EDGES = 2_000_000


def check_size(n_agents: int, n_edges: float) -> None:
    """Refuse a graph past the limits."""
    if n_agents > MAX_AGENTS:
        raise ValueError(f"the graph has {n_agents:,} agents, and the limit is {MAX_AGENTS:,}")
    if n_edges > MAX_EDGES:
        raise ValueError(f"the graph has {n_edges:,.0f} edges, and the limit is {MAX_EDGES:,}")


def check_graph(graph: nx.Graph) -> None:
    """Refuse a graph that the game cannot be played on, naming a node at fault and the mend."""
    check_size(len(graph), graph.number_of_edges())
    if not graph.number_of_edges():
        lonely = f", so node {next(iter(graph))!r} is isolated" if len(graph) else ""
        raise ValueError(f"the graph has no edges{lonely}: it needs at least two connected agents")
    if graph.is_directed():
        one_way = (edge for edge in graph.edges() if not graph.has_edge(edge[1], edge[0]))
        source, target = next(one_way, next(iter(graph.edges())))
        raise ValueError(
            f"the graph is directed (node {source!r} points to {target!r}), and the game needs "
            "an undirected one: use graph.to_undirected()"
        )
    if graph.is_multigraph():
        raise ValueError("the graph is a multigraph: merge parallel edges with networkx.Graph(graph)")
    for node in nx.nodes_with_selfloops(graph):
        raise ValueError(f"node {node!r} has a self-loop, and no agent plays itself: remove that edge")
    for node in nx.isolates(graph):
        raise ValueError(f"node {node!r} is isolated, with no neighbour to play: connect it or remove it")
    for source, target, weight in graph.edges(data="weight", default=1.0):
        if not isinstance(weight, numbers.Real) or not math.isfinite(weight) or weight < 0:
            raise ValueError(
                f"the edge between nodes {source!r} and {target!r} has weight {weight!r}: "
                "give it a finite number that is not negative, or remove it"
            )


def numbered(graph: nx.Graph) -> nx.Graph:
    """Return a frozen copy on nodes 0..n-1, in node order. Each node keeps its old name as `name`."""
    check_graph(graph)
    numbers_by_node = {node: number for number, node in enumerate(graph)}
    copy = nx.relabel_nodes(graph, numbers_by_node)
    for node, number in numbers_by_node.items():
        # An environment's own graph is numbered already, and has the names of the user's nodes.
        if node != number or "name" not in copy.nodes[number]:
            copy.nodes[number]["name"] = node
    return nx.freeze(copy)


def from_edges(n_agents: int, edges: Iterable[Iterable[int]]) -> nx.Graph:
    """Return the frozen graph on nodes 0..n_agents-1 with these edges."""
    graph = nx.empty_graph(n_agents)
    graph.add_edges_from(edges)
    return nx.freeze(graph)


def graph_as_dict(graph: nx.Graph) -> dict[str, Any]:
    """Return a numbered graph as JSON holds it: `nodes` by name, and `edges` as [i, j] or [i, j, weight].

    If every node has a `community`, those are listed as `communities`.
    """
    names = [graph.nodes[node].get("name", node) for node in graph]
    edges = [
        [min(source, target), max(source, target), *([] if weight is None else [float(weight)])]
        for source, target, weight in graph.edges(data="weight")
    ]
    record = {"nodes": [_label(name) for name in names], "edges": sorted(edges)}
    communities = [label for _, label in graph.nodes(data="community")]
    return record if None in communities else {**record, "communities": [_label(label) for label in communities]}


def _label(value: Any) -> int | str:
    return value if type(value) is int else str(value)


def graph_from_dict(record: Mapping[str, Any]) -> nx.Graph:
    """Undo `graph_as_dict`."""
    graph = nx.Graph()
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
    for node, weight in graph.degree(weight="weight"):
        if weight == 0:
            raise ValueError(
                f"node {graph.nodes[node]['name']!r} is isolated, as all its edges have weight 0: raise one"
            )
