"""From the edges that a file lists, in any format, to a playable graph."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import networkx as nx

from netcomm_env.core.graphs import check_graph, check_size
from netcomm_env.files.names import agent_labels


class Edge(NamedTuple):
    """An edge as a file gives it."""

    source: str
    target: str
    weight: Any = None
    line: int | None = None
    directed: bool = False
    """Whether the file calls it directed. It is then accepted only with its reverse."""


def directed_fault(source: object, target: object) -> str:
    """Return the message for a file's directed edge."""
    return (
        f"the graph is directed (node {source!r} points to {target!r}), and the game needs an undirected one: "
        "save it as undirected, or as an edge list with each edge in both directions"
    )


def assemble(path: str | os.PathLike[str], edges: Sequence[Edge], nodes: Iterable[str] = ()) -> nx.Graph:
    """Return the graph of `edges` and any further `nodes`. An edge that is listed twice counts once."""
    labels = agent_labels(path, [*nodes, *(end for edge in edges for end in edge[:2])])
    ranks = {label: rank for rank, label in enumerate(dict.fromkeys(labels.values()))}
    check_file_size(path, len(ranks), 0)
    arrows = {(labels[edge.source], labels[edge.target]) for edge in edges if edge.directed}
    merged: dict[tuple[Any, Any], Edge] = {}
    for edge in edges:
        source, target = labels[edge.source], labels[edge.target]
        if edge.directed and (target, source) not in arrows:
            raise _fault(path, edge, directed_fault(source, target))
        first = merged.setdefault((source, target) if ranks[source] < ranks[target] else (target, source), edge)
        if first is not edge and first.weight != edge.weight:
            kind = "is listed twice" if labels[first.source] == source else "is directed"
            raise _fault(
                path,
                edge,
                f"the edge between nodes {source!r} and {target!r} {kind}, with weights {first.weight} and "
                f"{edge.weight}: give the pair one weight, such as their sum",
            )
    check_file_size(path, len(ranks), len(merged))
    graph = nx.Graph()
    graph.add_nodes_from(ranks)
    graph.add_edges_from(
        (*pair, {} if edge.weight is None else {"weight": edge.weight}) for pair, edge in merged.items()
    )
    try:
        check_graph(graph)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return graph


def check_file_size(path: str | os.PathLike[str], n_agents: int, n_edges: int) -> None:
    """Refuse a file's graph past the limits, before the work of building it."""
    try:
        check_size(n_agents, n_edges)
    except ValueError as error:
        raise ValueError(f"{path}: {error}: use a part of the network") from None


def _fault(path: str | os.PathLike[str], edge: Edge, message: str) -> ValueError:
    return ValueError(f"{path}, line {edge.line}: {message}" if edge.line else f"{path}: {message}")
