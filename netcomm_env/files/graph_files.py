"""`read_graph`: a user's network, from a file in any of the usual formats."""

import os
import re

import networkx as nx

from netcomm_env.core.graphs import MAX_EDGES
from netcomm_env.core.options import checked
from netcomm_env.files.edge_columns import without_titles
from netcomm_env.files.edge_lists import is_matrix_market, read_edge_list, read_matrix_market
from netcomm_env.files.graph_formats import read_marked_up
from netcomm_env.files.matrices import read_matrix
from netcomm_env.files.tables import Table, as_text, read_bytes

MAX_GRAPH_BYTES = 128_000_000
MAX_GRAPH_LINES = MAX_EDGES + 1000
"""With room for comments. Lines can be counted at once, and different edges only by reading them all."""

_OTHER_FORMAT = re.compile(r'\s*(<[?!]|<\w+>|\{\s*"|\[\s*[\[{]|(strict )?(di)?graph\b.*\{)')


def read_graph(path: str | os.PathLike[str], *, header: bool | None = None) -> nx.Graph:
    """Return the graph in an edge list, an adjacency matrix, or a GraphML, GEXF, GML or Pajek file.

    It has the file's node names and weights. Numbered nodes become ints, in numeric order; named ones
    come in order of first appearance. `header` settles a first row that could be a header or an edge.
    A graph that the game cannot be played on raises a ValueError.
    """
    header = checked("header", header, bool | None)
    content = read_bytes(path, MAX_GRAPH_BYTES)
    if (graph := read_marked_up(path, content)) is not None:
        return graph
    text = as_text(path, content)
    if _OTHER_FORMAT.match(text):
        raise ValueError(f"{path} looks like JSON, DOT or unknown XML: save it as an edge list, GraphML, GEXF or GML")
    table = Table(path, text)
    if table.n_lines > MAX_GRAPH_LINES:
        raise ValueError(
            f"{path} has {table.n_lines:,} lines, and the limit is {MAX_EDGES:,} edges: "
            "list each edge once, or use a part of the network"
        )
    rows = without_titles(list(table.rows()))
    if not rows:
        raise ValueError(f"{path} is empty, or all comments: list an edge on each line, as in `Ann,Bob`")
    if is_matrix_market(table):
        return read_matrix_market(table, rows)
    return read_matrix(table, rows, header) or read_edge_list(table, rows, header)
