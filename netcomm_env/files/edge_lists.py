"""Tables with a row for each edge or node, and what the public network collections declare in their comments."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.columns import Column, columns_of, counts_up, unclear
from netcomm_env.files.edge_columns import WEIGHT_NAMES, are_timestamps, as_roles, chosen_roles, edge_columns, find_ends
from netcomm_env.files.edges import BOTH_WAYS, ONE_WAY, UNSAID, Edges, check_file_size
from netcomm_env.files.names import two_spellings
from netcomm_env.files.tables import Grid, Table

_WAYS = {
    ONE_WAY: re.compile(r"#\s*Directed graph|%\s*asym\b|%+\s*MatrixMarket.*\b(general|skew)", re.IGNORECASE),
    BOTH_WAYS: re.compile(r"#\s*Undirected graph|%\s*sym\b|%+\s*MatrixMarket", re.IGNORECASE),
}
_RELATION = re.compile(r"(edge|link|tie)?(type|kind)|(relation(ship)?|rel|interaction|layer)(type)?|predicate")
_WEIGHT_IN_DICT = re.compile(r"""['"]weight['"]:\s*(?:np\.\w+\()?['"]?([^,})'"]*)""")


def read_matrix_market(table: Table, grid: Grid) -> Edges:
    """Return the edges of a Matrix Market file, whose first row gives its size."""
    # SciPy's reader refuses the banners, and the weights under them, that Network Repository has.
    line, size = grid.row(0)
    if len(size) != 3 or grid[1:].width < 2 or not "".join(size).isdecimal() or size[0] != size[1]:
        raise table.fault(line, "this is not the size of a square, sparse matrix: save the graph as an edge list")
    check_file_size(table.path, int(size[0]), 0)
    if int(size[2]) != len(grid) - 1:
        raise table.fault(line, f"{int(size[2]):,} entries are declared and {len(grid) - 1:,} follow: copy it again")
    roles = dict(zip(("source", "target", "weight"), columns_of(table, grid[1:], False), strict=False))
    edges = edges_in(table, roles, nodes=[str(number + 1) for number in range(int(size[0]))])
    return replace(edges, form="Matrix Market")


def read_adjacency_list(table: Table, grid: Grid) -> Edges:
    """Return the edges of a table in which each row is a node and then its neighbours."""
    rows, columns = np.nonzero(grid.cells[:, 1:].astype(bool))
    ends = np.stack([grid.cells[rows, 0], grid.cells[rows, columns + 1]], axis=1)
    return replace(Edges.listed(table.path, ends, list(grid.column(0)), line=grid.lines[rows]), form="adjacency list")


def read_edge_list(table: Table, grid: Grid, header: bool | None, chosen: Sequence[str] | None) -> Edges:
    """Return the edges of a table with a row for each."""
    columns = edge_columns(table, grid, header)
    if len(columns) > 2 and columns[2].cells[0].startswith("{") and not columns[2].name:
        # NetworkX writes an edge's attributes as a dict, whose commas may have split it.
        matches = [_WEIGHT_IN_DICT.search(",".join(row)) for row in zip(*(c.cells for c in columns[2:]), strict=True)]
        weights = [match[1].strip() if match else "1" for match in matches] if any(matches) else [""] * len(matches)
        columns[2].cells, chosen = np.array(weights, object), chosen or ["source", "target", "weight"]
    if not chosen and any(re.match(r"%\s*(a?sym|bip)\b", text) for _, text in table.comments()):
        chosen = ["source", "target", "weight"]  # KONECT's columns are always these.
    found = chosen_roles(table, columns, chosen) if chosen else {}
    roles = {role: each[0] for role, each in found.items() if each and role != "time"} or _find_roles(table, columns)
    edges = edges_in(table, roles)
    for column in (column for column in columns if column.key == "type"):  # As Gephi writes it.
        kinds = np.frompyfunc(str.lower, 1, 1)(column.cells[np.isin(column.lines, edges.rows["line"])])
        edges.rows["way"][kinds == "directed"], edges.rows["way"][kinds == "undirected"] = ONE_WAY, BOTH_WAYS
    return edges


def edges_in(table: Table, roles: dict[str, Column], nodes: Sequence[str] = ()) -> Edges:
    """Return the edges in the columns `source`, `target` and perhaps `weight`."""
    ends, lines = np.stack([roles["source"].cells, roles["target"].cells], axis=1), roles["source"].lines
    whole: Any = ends.astype(bool).all(axis=1)
    lone = {"".join(pair): int(line) for pair, line in zip(ends[~whole], lines[~whole], strict=True)}
    if lone:
        ends, lines = ends[whole], lines[whole]
        for name in sorted(lone.keys() & {"", *ends.flat}, key=lone.__getitem__):
            raise table.fault(lone[name], f"the row does not name two nodes: remove it, or pass {_if_adjlist(table)}")
    above = [text for line, text in table.comments() if line < roles["source"].lines[0]]
    way = next((way for way, said in _WAYS.items() if any(map(said.match, above))), UNSAID)
    weight: Any = np.nan
    if "weight" in roles and roles["weight"].kind != "empty":
        mend = f"pass {table.say(columns=as_roles(source=roles['source'], target=roles['target']))} for no weights"
        weight = table.numbers(roles["weight"].cells[whole], lines, "the weight", f"{mend}, or {_if_adjlist(table)}")
    edges = Edges.listed(table.path, ends, [*nodes, *lone], weight=weight, way=way, line=lines)
    _check_comments(table, ends)
    if both := two_spellings(name for name in edges.names if isinstance(name, str)):
        raise edges.fault(0, f"{both} could be one agent or two: spell them alike, or rename one")
    shown = (f"{role} ({repr(column.name[:40]) if column.name else column.position})" for role, column in roles.items())
    return replace(edges, lone=lone, form=f"edge list with the columns {', '.join(shown)}")


def _find_roles(table: Table, columns: list[Column]) -> dict[str, Column]:
    """Return the source, the target and any weight, or refuse a table that does not show which they are."""
    ends, is_named = find_ends(columns), columns[0].name is not None
    rest = [column for column in columns if column not in ends]
    before = [column for column in rest if ends and column.position < ends[1].position]
    is_ragged = any(not all(c.cells) for c in rest if c.kind == "word" or rest[1:])
    if not ends or (not is_named and (is_ragged or not all(counts_up(column.cells) for column in before))):
        pairs = [ends] if ends else [columns[at : at + 2] for at in range(min(len(columns) - 1, 2))]
        offers = [table.say(columns=_with_weight(pair, columns)) for pair in pairs] or ["a table of two columns"]
        advice = f"{' or '.join(offers)} or the like, or else {_if_adjlist(table)}"
        raise unclear(table, columns, "it is not plain which two columns hold the nodes", advice)
    roles = {"source": ends[0], "target": ends[1]}
    weights = [c for c in rest if c.key == "weight"] or [c for c in rest if c.key in WEIGHT_NAMES]
    for column in (column for column in rest if _RELATION.fullmatch(column.key)):
        if len({cell.lower() for cell in column.distinct} - {"", "directed", "undirected"}) > 1:
            merged = table.say(columns=as_roles(**roles, weight=weights[0]) if weights else as_roles(**roles))
            advice = f"{merged} to play them all as one, or keep the rows of only one in the file"
            raise unclear(table, columns, f"column {column.label!r} holds several relations", advice)
    numbers = [column for column in rest if column.is_numeric and not (column.is_id or column.is_time)]
    if not is_named:
        numbers = [column for column in numbers if column not in before]
        weights = [c for c in numbers if [c] == columns[ends[1].position :] and not are_timestamps(c)]
    if len(weights) == 1 or not (weights or numbers):
        return roles | {"weight": weights[0]} if weights else roles
    doubted = (weights or numbers)[0]
    advice = f"{table.say(columns=as_roles(**roles))} if not, or {table.say(columns=as_roles(**roles, weight=doubted))}"
    raise unclear(table, columns, f"it is not plain whether column {doubted.label!r} holds the weights", advice)


def _with_weight(ends: list[Column], columns: list[Column]) -> list[str]:
    after = [column for column in columns[ends[1].position :][:1] if column.is_numeric]
    return as_roles(**dict(zip(("source", "target", "weight"), ends + after, strict=False)))


def _if_adjlist(table: Table) -> str:
    return f"{table.say(format='adjlist')} if each row is a node and its neighbours"


def _check_comments(table: Table, ends: Array) -> None:
    """Refuse a file whose comments change what its edges mean, or may be edges themselves."""
    nodes = set(ends.flat) if any(table.comments()) else set()
    for line, text in table.comments():
        if re.match(r"%\s*bip\b", text) and set(ends[:, 0]) & set(ends[:, 1]):
            raise table.fault(line, "each side of this bipartite graph is numbered from 1: give the sides other names")
        first, second, *_ = [*table.split(text), "", ""]
        is_name = re.match(r"#[^\W\d]", first) and first[1:] not in nodes
        if first in nodes or (is_name and (second in nodes or second.startswith("#"))):
            mend = "put quotes around the name, or a space after the # of a comment"
            raise table.fault(line, f"this could be a comment or an edge of node {first!r}: {mend}")
