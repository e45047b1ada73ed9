"""GraphML, GEXF, GML and Pajek, which NetworkX parses."""

import io
import os
import re
from collections.abc import Callable
from typing import Any

import networkx as nx

from netcomm_env.files.edges import Edge, assemble, check_file_size, directed_fault
from netcomm_env.files.tables import as_text

FilePath = str | os.PathLike[str]
_GML_START = r"\bgraph\s*\["


def read_marked_up(path: FilePath, content: bytes) -> nx.Graph | None:
    """Return the graph of a file in one of these formats, known by how it starts, or else None."""
    for name, (signature, parse) in _FORMATS.items():
        if not re.search(signature.encode(), content[:10_000], re.MULTILINE | re.IGNORECASE):
            continue
        check_file_size(path, content.count(b"<node "), content.count(b"<edge "))
        try:
            parsed = parse(path, content)
        except Exception as error:  # NetworkX's parsers fail on a damaged file with errors of every kind.
            if str(error).startswith(str(path)):
                raise
            cause = " ".join(str(error).split())[:200] or "it ends early"
            raise ValueError(f"{path} is not valid {name} ({cause}): export it again, or as an edge list") from error
        return _playable(path, parsed)
    return None


def _playable(path: FilePath, parsed: nx.Graph) -> nx.Graph:
    if parsed.is_directed() and parsed.number_of_edges():
        one_way = (edge for edge in parsed.edges() if not parsed.has_edge(edge[1], edge[0]))
        raise ValueError(f"{path}: {directed_fault(*next(one_way, next(iter(parsed.edges()))))}")
    default = parsed.graph.get("edge_default", {}).get("weight")
    edges = [Edge(str(source), str(target), _weight(data, default)) for source, target, data in parsed.edges(data=True)]
    return assemble(path, edges, map(str, parsed))


def _weight(attributes: dict[str, Any], default: Any) -> Any:
    weight = next((attributes[key] for key in ("weight", "Weight", "value") if key in attributes), default)
    try:
        return float(weight)
    except (TypeError, ValueError):
        return weight  # None, or something that the check of the graph will name.


def _named(graph: nx.Graph) -> nx.Graph:
    """Use the nodes' labels in place of their IDs, if each has one of its own."""
    for attribute in ("label", "name"):
        names = {node: str(name) for node, name in graph.nodes(data=attribute) if name not in (None, "")}
        if len(set(names.values())) == len(graph):
            return nx.relabel_nodes(graph, names)
    return graph


def _parse_graphml(path: FilePath, content: bytes) -> nx.Graph:
    graph = nx.read_graphml(io.BytesIO(content))
    has_serial_ids = all(node == f"n{number}" for number, node in enumerate(graph))  # As igraph and yEd write.
    return _named(graph) if has_serial_ids or all("label" in data for data in graph.nodes.values()) else graph


def _parse_gexf(path: FilePath, content: bytes) -> nx.Graph:
    return _named(nx.read_gexf(io.BytesIO(content)))


def _parse_gml(path: FilePath, content: bytes) -> nx.Graph:
    # Well-known files list an edge twice, which NetworkX allows only in a multigraph.
    text = re.sub(_GML_START, r"\g<0> multigraph 1 ", as_text(path, content), count=1)
    return _named(nx.parse_gml(text, label=None))


def _parse_pajek(path: FilePath, content: bytes) -> nx.Graph:
    """Put the file in the form that NetworkX expects: every vertex listed, then one section of edges."""
    sections: dict[str, list[str]] = {"*vertices": []}
    lines, n_nodes = [], 0
    for line in map(str.strip, as_text(path, content).splitlines()):
        if line.startswith("*"):
            name, *rest = line.lower().split()
            lines = sections.setdefault(name, [])
            n_nodes = int(rest[0]) if name == "*vertices" else n_nodes
        elif line and not line.startswith("%"):
            lines.append(line)
    for name in ("*edges", "*arcs"):
        stars = map(str.split, sections.get(f"{name}list", []))
        sections.setdefault(name, []).extend(f"{centre} {other}" for centre, *others in stars for other in others)
    check_file_size(path, n_nodes, len(sections["*edges"]) // 2)
    listed = {int(line.split()[0]): line for line in sections["*vertices"] if len(line.split()) > 1}
    vertices = [listed.get(number, f"{number} {number}") for number in range(1, n_nodes + 1)]
    kind = next((name for name in ("*arcs", "*matrix") if sections.get(name)), "*edges")
    graph = nx.parse_pajek([f"*vertices {n_nodes}", *vertices, kind, *sections[kind]])
    if len(graph) != n_nodes:
        raise ValueError(f"its {n_nodes} vertices have {len(graph)} different labels")
    is_mutual = kind == "*matrix" and all(graph.has_edge(target, source) for source, target in graph.edges())
    return graph.to_undirected() if is_mutual else graph


_FORMATS: dict[str, tuple[str, Callable[[FilePath, bytes], nx.Graph]]] = {
    "GraphML": (r"<graphml\b", _parse_graphml),
    "GEXF": (r"<gexf\b", _parse_gexf),
    "GML": (rf"^(\xef\xbb\xbf)?\s*{_GML_START}", _parse_gml),
    "Pajek": (r"^(\xef\xbb\xbf)?\s*\*vertices\s", _parse_pajek),
}
