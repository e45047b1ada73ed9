"""`read_graph`: a user's network, from a file in any of the usual formats."""

import re
from collections.abc import Sequence
from typing import Literal

import networkx as nx

from netcomm_env.core.graphs import MAX_EDGES
from netcomm_env.core.options import Declared, option
from netcomm_env.files import edge_lists
from netcomm_env.files.columns import below_titles
from netcomm_env.files.edges import Edges
from netcomm_env.files.graph_formats import FORMATS, marked_up_format, read_marked_up
from netcomm_env.files.matrices import read_matrix
from netcomm_env.files.mending import Mends, mended, named_graph
from netcomm_env.files.tables import FilePath, Spelling, Table, as_text, read_bytes

Format = Literal["edges", "adjlist", "matrix", "mtx", "graphml", "gexf", "gml", "pajek", "json"]

MAX_GRAPH_BYTES = 400_000_000
MAX_GRAPH_LINES = MAX_EDGES + 1000
"""With room for comments. Lines can be counted at once, and different edges only by reading them all."""

GRAPH_OPTIONS = Spelling("graph_", "graph-")

_OTHER_FORMATS = {
    "DOT": (r"\s*((//|#).*\s+|/\*[^*]*\*/\s*)*(strict )?(di)?graph\b[^\n,;]*\s*\{(?![\'}])", "nx_pydot.read_dot(path)"),
    "XML or JSON of an unknown kind": (r"\s*(<[?!]|<\w+>|\[\s*[\[{])", "from_edgelist(pairs)"),
}


class Reading(Declared):
    """How to read a file that could be read in two ways. These are `read_graph`'s header, format and columns."""

    graph_header: bool | None = option(None, "Whether the file's first row is a header, if it could be an edge.")
    graph_format: Format | None = option(None, "The kind of graph file, if it could be of two.")
    graph_columns: tuple[str, ...] | None = option(None, "The columns to read, as in source=NAME target=2 weight=NAME.")


def read_graph(
    path: FilePath,
    *,
    header: bool | None = None,
    format: Format | None = None,
    columns: Sequence[str] | None = None,
    directed: bool = False,
    symmetrise: bool = False,
    sum_repeats: bool = False,
    drop_self_loops: bool = False,
    drop_isolated: bool = False,
    largest_component: bool = False,
) -> nx.Graph:
    """Return the graph in an edge list, an adjacency list or matrix, or a GraphML, GEXF, GML, Pajek or JSON file.

    It has the file's node names and weights. Numbered nodes become ints, in numeric order; named ones come in order
    of first appearance. A file with two readings raises a ValueError that names the option for each: `header` says
    whether the first row is one, `format` what kind of file it is, and `columns` gives roles to columns by name or
    by position from 1, as in ["source=caller", "target=3"]. The other options are those of the `graph` IDs. What they
    drop is recorded in `graph.graph["dropped"]`.
    """
    mends = Mends(directed, symmetrise, sum_repeats, drop_self_loops, drop_isolated, largest_component)
    reading = Reading.take({"graph_header": header, "graph_format": format, "graph_columns": columns})
    return named_graph(*mended(read_edges(path, reading, Spelling("", "graph-")), mends), directed)


def read_edges(path: FilePath, reading: Reading, say: Spelling = GRAPH_OPTIONS) -> Edges:
    """Return the edges as a file lists them."""
    header, columns = reading.graph_header, reading.graph_columns
    if columns and reading.graph_format not in (None, "edges"):
        raise ValueError(f"columns is for an edge list, and the format is {reading.graph_format}: leave one out")
    format = "edges" if columns else reading.graph_format
    content = read_bytes(path, MAX_GRAPH_BYTES, MAX_GRAPH_LINES)
    if (marked_up := format or marked_up_format(content)) in FORMATS:
        return read_marked_up(path, content, marked_up)
    for name, (sign, call) in _OTHER_FORMATS.items():
        if not format and re.match(sign, content[:2000].decode("utf-8-sig", "ignore")):
            mend = f"save it as an edge list or GraphML, or pass a NetworkX graph, as in graph=networkx.{call}"
            raise ValueError(f"{path} looks like {name}, which is not read: {mend}")
    table = Table(path, as_text(path, content), say)
    del content
    if format == "adjlist":
        return edge_lists.read_adjacency_list(table, table.grid())
    grid = below_titles(table)
    if format == "mtx" or (not format and re.match(r"(?i)%+\s*MatrixMarket", next(table.comments(), (0, ""))[1])):
        return edge_lists.read_matrix_market(table, grid)
    matrix = None if format == "edges" else read_matrix(table, grid, header, is_known=format == "matrix")
    return matrix or edge_lists.read_edge_list(table, grid, header, columns)
