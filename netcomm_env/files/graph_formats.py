"""GraphML, GEXF, GML, Pajek and node-link JSON."""

import io
import json
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.files.edges import UNSAID, Edges, check_file_size
from netcomm_env.files.names import agent_numbers
from netcomm_env.files.tables import FilePath, as_text, is_number

MAX_MARKED_UP_BYTES = 128_000_000
"""NetworkX holds the whole document, which takes some thirty times its size."""
_WAY_IS_UNSAID = object()
"""A key in a parsed graph's attributes, which no file can have."""
_GML_START = r"\bgraph\s*\["


def marked_up_format(content: bytes) -> str | None:
    """Return which of these formats a file has, by how it starts."""
    start = content[:10_000].decode("utf-8-sig", "ignore")
    return next((key for key, (_, sign, _) in FORMATS.items() if re.search(sign, start, re.M | re.I)), None)


def read_marked_up(path: FilePath, content: bytes, format: str) -> Edges:
    """Return the edges of a file in one of these formats."""
    name, _, parse = FORMATS[format]
    check_file_size(path, content.count(b"<node "), content.count(b"<edge "))
    if len(content) > MAX_MARKED_UP_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_MARKED_UP_BYTES / 1e6:g} MB for {name}: use an edge list")
    n_parts, n_edges = sum(map(content.count, (b"<", b"[", b",", b" "))), content.count(b"source")
    if format != "pajek" and n_parts > 1_000_000 + 2000 * n_edges:
        raise ValueError(f"{path} is mostly not a graph, with {n_edges:,} edges in all: export it again")
    try:
        graph = parse(path, content)
        default = graph.graph.get("edge_default", {}).get("weight")
        for *_, data in graph.edges(data=True):
            data["weight"] = next((data[key] for key in ("weight", "Weight", "value") if key in data), default)
            with suppress(TypeError, ValueError):  # It is None, or something that `Edges.of` will name.
                data["weight"] = float(data["weight"])
        rows = Edges.of(graph).rows
        numbers, names = agent_numbers(path, np.array([str(node) for node in graph], object))
        if len(names) < len(graph):
            raise ValueError(f"its {len(graph)} nodes have {len(names)} different names")
    except Exception as error:  # NetworkX's parsers fail on a damaged file with errors of every kind.
        if str(error).startswith(str(path)):
            raise
        cause = repr(" ".join(str(error).split())[:200])[1:-1] or "it ends early"
        raise ValueError(f"{path} is not valid {name} ({cause}): export it again, or as an edge list") from error
    rows["ends"], rows["way"] = numbers[rows["ends"]], UNSAID if graph.graph.get(_WAY_IS_UNSAID) else rows["way"]
    return Edges(path, names, rows, form=name)


def _named(graph: nx.Graph) -> nx.Graph:
    """Use the nodes' labels in place of their IDs, if each has one of its own."""
    for attribute in ("label", "name"):
        names = {node: str(name) for node, name in graph.nodes(data=attribute) if name not in (None, "")}
        if len(set(names.values())) == len(graph):
            return nx.relabel_nodes(graph, names)
    return graph


def _parse_graphml(path: FilePath, content: bytes) -> nx.Graph:
    if (count := len(re.findall(rb"<graph[\s>]", content))) > 1:
        raise ValueError(f"{path} holds {count} networks, or one within another: save one to a file of its own")
    graph = nx.read_graphml(io.BytesIO(content))
    is_serial = all(re.fullmatch(r"n?\d+", node) for node in graph)  # As igraph, yEd and Cytoscape write.
    return _named(graph) if is_serial or all("label" in data for data in graph.nodes.values()) else graph


def _parse_gml(path: FilePath, content: bytes) -> nx.Graph:
    # Well-known files list an edge twice, which NetworkX allows only in a multigraph.
    text = re.sub(_GML_START, r"\g<0> multigraph 1 ", as_text(path, content), count=1)
    return _named(nx.parse_gml(text, label=None))


def _parse_json(path: FilePath, content: bytes) -> nx.Graph:
    data = json.loads(as_text(path, content))
    if "nodes" not in data or not data.keys() & {"links", "edges"}:
        raise ValueError('it needs "nodes", and "links" or "edges"')
    graph = nx.node_link_graph(data | {"multigraph": True}, True, edges="links" if "links" in data else "edges")
    if len(graph) != len(data["nodes"]):
        raise ValueError(f"it lists {len(data['nodes'])} nodes, and its links make them {len(graph)}")
    graph.graph = {_WAY_IS_UNSAID: "directed" not in data}
    return graph if all("id" in node for node in data["nodes"]) else _named(graph)


def _parse_pajek(path: FilePath, content: bytes) -> nx.Graph:
    # NetworkX's parser mixes a file's networks and relations, and misplaces the columns of a two-mode matrix.
    others = r"(?ims)^ *%.*?$|^ *\*(partition|vector|permutation|cluster|hierarchy).*?(?=^ *\*network|\Z)"
    text = re.sub(others, "", "\n".join(as_text(path, content).splitlines()))
    sections = re.findall(r"(?m)^[ \t]*\*(\w+)(.*)((?:\n(?![ \t]*\*).*)*)", text)
    sizes, *more = [head.split() for kind, head, _ in sections if kind.lower() == "vertices"]
    relations = {*re.findall(r"(?m)^ *\*\w+\s*:\s*(\d+)", text), *re.findall(r"(?m)^ *(\d+):", text)}
    if more or len(relations) > 1 or text.lower().count("*matrix") > 1:
        raise ValueError(f"{path} holds several {'networks' if more else 'relations'}: keep only the one to play in it")
    n_nodes, n_first_mode = int(sizes[0]), int([*sizes, 0][1])
    check_file_size(path, n_nodes, text.count("\n") // 3)
    labels = {node: str(node) for node in range(1, n_nodes + 1)}
    arcs, edges = list[tuple[int, int, Any]](), list[tuple[int, int, Any]]()
    for kind, lines in ((kind.lower(), re.sub(r"(?m)^ *\d+:", "", body)) for kind, _, body in sections):
        rows = (shlex.split(line) if '"' in line else line.split() for line in lines.split("\n") if line.strip())
        ties = arcs if kind.startswith("arcs") or (kind == "matrix" and not n_first_mode) else edges
        if kind == "vertices":
            labels |= {int(number): rest[0] for number, *rest in rows if rest}
        elif kind == "matrix":
            matrix = np.array(lines.split(), float).reshape(n_first_mode or n_nodes, n_nodes - n_first_mode)
            ties += [(i + 1, j + 1 + n_first_mode, matrix[i, j]) for i, j in np.argwhere(matrix).tolist()]
        elif kind.endswith("list"):
            ties += [(int(i), int(j), None) for i, *rest in rows for j in rest]
        elif kind != "network":
            ties += [(int(i), int(j), rest[0] if rest and is_number(rest[0]) else None) for i, j, *rest in rows]
    graph = nx.empty_graph(labels.values(), nx.MultiDiGraph if arcs else nx.MultiGraph)
    if len(graph) != n_nodes:
        raise ValueError(f"its {n_nodes} vertices have {len(graph)} different labels")
    reverses = [(j, i, weight) for i, j, weight in edges if arcs]  # Beside arcs, an edge is one each way.
    graph.add_weighted_edges_from((labels[i], labels[j], weight) for i, j, weight in arcs + edges + reverses)
    return graph


FORMATS: dict[str, tuple[str, str, Callable[[FilePath, bytes], nx.Graph]]] = {
    "graphml": ("GraphML", r"<graphml\b", _parse_graphml),
    "gexf": ("GEXF", r"<gexf\b", lambda path, content: _named(nx.read_gexf(io.BytesIO(content)))),
    "gml": ("GML", rf"^\s*{_GML_START}", _parse_gml),
    "pajek": ("Pajek", r"^\s*\*vertices\s", _parse_pajek),
    "json": ("node-link JSON", r'\A\s*((//|#|```).*\s+)?\{\s*"', _parse_json),
}
"""Each format's name, the sign of it, and its parser."""
