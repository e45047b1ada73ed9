"""The edges that a file or a graph lists, as arrays, whatever the format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import edge_arrays
from netcomm_env.core.graphs import check_size
from netcomm_env.files.names import agent_numbers
from netcomm_env.files.tables import FilePath

UNSAID, ONE_WAY, BOTH_WAYS = 0, 1, 2
"""What a file says of an edge's direction."""


@dataclass(frozen=True)
class Edges:
    """Edges as they are listed, with any repeats, self-loops and isolated nodes."""

    path: FilePath | None
    names: list[Any]
    rows: Array
    """A record for each edge: `ends` (2,) as positions in `names`, `weight` or NaN, `way`, and `line` or 0."""
    lone: Mapping[str, int] = field(default_factory=dict)
    """The line of each node that has a row to itself."""
    form: str = ""
    """How the file was read, in words."""

    @classmethod
    def listed(cls, path: FilePath, cells: Array, nodes: Sequence[str] = (), **columns: Any) -> "Edges":
        """Return the edges whose ends are named in `cells` (edges, 2), among these and any further `nodes`."""
        ends, names = agent_numbers(path, np.concatenate([np.array(nodes, object), cells.ravel()]))
        return cls(path, names, records(ends[len(nodes) :], **columns))

    @classmethod
    def of(cls, graph: nx.Graph) -> "Edges":
        """Return the edges of a NetworkX graph of any kind."""
        check_size(len(graph), graph.number_of_edges())
        ends, weights = edge_arrays(graph)
        way = ONE_WAY if graph.is_directed() else BOTH_WAYS
        return cls(None, list(graph), records(ends, np.nan if weights is None else weights, way))

    def ends(self, row: int) -> tuple[Any, Any]:
        """Return the names of one edge's nodes."""
        source, target = self.rows["ends"][row]
        return self.names[source], self.names[target]

    def fault(self, line: int, message: str) -> ValueError:
        """Return the error for a fault, with the file and the line if there are any."""
        return ValueError(f"{self.path}{f', line {line}' if line else ''}: {message}" if self.path else message)


def records(ends: Any, weight: Any = np.nan, way: Any = UNSAID, line: Any = 0) -> Array:
    """Return the `rows` of `Edges`."""
    ends = np.reshape(ends, (-1, 2))
    rows = np.empty(len(ends), [("ends", np.int32, 2), ("weight", float), ("line", np.int32), ("way", np.int32)])
    rows["ends"], rows["weight"], rows["way"], rows["line"] = ends, weight, way, line
    return rows


def check_file_size(path: FilePath, n_agents: int, n_edges: int) -> None:
    """Refuse a file's graph past the limits, before the work of building it."""
    try:
        check_size(n_agents, n_edges)
    except ValueError as error:
        raise ValueError(f"{path}: {error}: use a part of the network") from None
