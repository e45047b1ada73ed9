"""Edge lists, and what the public network collections declare in their comments."""

import re

import networkx as nx

from netcomm_env.files.edge_columns import Columns, split_header
from netcomm_env.files.edges import Edge, assemble, check_file_size
from netcomm_env.files.tables import Row, Table, is_number

_DIRECTED = re.compile(r"#\s*Directed graph|%\s*asym\b|%+\s*MatrixMarket.*\b(general|skew)", re.IGNORECASE)
_BIPARTITE = re.compile(r"%\s*bip\b")
_MATRIX_MARKET = re.compile(r"%+\s*MatrixMarket", re.IGNORECASE)
_WEIGHT_IN_DICT = re.compile(r"""['"]weight['"]:\s*(?:np\.\w+\()?['"]?([^,})'"]*)""")


def is_matrix_market(table: Table) -> bool:
    """Tell whether a table starts with Matrix Market's banner."""
    return bool(_MATRIX_MARKET.match(next(table.comments(), (0, ""))[1]))


def read_matrix_market(table: Table, rows: list[Row]) -> nx.Graph:
    """Return the graph of a Matrix Market file, whose first row gives its size."""
    # SciPy's reader refuses the banner as Network Repository writes it.
    size, *entries = rows
    if len(size.cells) != 3 or not "".join(size.cells).isdecimal() or size.cells[0] != size.cells[1]:
        raise table.fault(size.line, "this is not the size of a square, sparse matrix: save the graph as an edge list")
    n_nodes, _, n_entries = map(int, size.cells)
    check_file_size(table.path, n_nodes, 0)
    if n_entries != len(entries):
        raise table.fault(size.line, f"{n_entries:,} entries are declared and {len(entries):,} follow: copy it again")
    return assemble(table.path, _edges(table, Columns(0, 1, 2), entries), map(str, range(1, n_nodes + 1)))


def read_edge_list(table: Table, rows: list[Row], header: bool | None) -> nx.Graph:
    """Return the graph of a table with a row for each edge."""
    columns, rows = split_header(table, rows, header)
    edges = _edges(table, columns, rows)
    _check_comments(table, edges)
    return assemble(table.path, edges)


def _edges(table: Table, columns: Columns, rows: list[Row]) -> list[Edge]:
    for row in rows:
        source, target = row.cell(columns.source), row.cell(columns.target)
        if not source or not target:
            raise table.fault(
                row.line,
                f"node {(source or target)[:60]!r} is isolated, as its row names no second node: "
                "connect it, or remove the row"
                if source or target
                else "the row names no nodes: remove it",
            )
    all_directed = any(_DIRECTED.match(text) for line, text in table.comments() if rows and line < rows[0].line)
    return [
        Edge(
            row.cells[columns.source],
            row.cells[columns.target],
            weight,
            row.line,
            all_directed or (columns.kind is not None and row.cell(columns.kind).lower() == "directed"),
        )
        for row, weight in zip(rows, _weights(table, columns.weight, rows), strict=True)
    ]


def _weights(table: Table, column: int | None, rows: list[Row]) -> list[float | None]:
    if column is None or not any(row.cell(column) for row in rows):
        return [None] * len(rows)
    cells: list[str | None] = []
    lines: dict[str, int] = {}
    for row in rows:
        cell: str | None = row.cell(column)
        if cell and cell.startswith("{"):  # NetworkX writes an edge's attributes as a dict.
            match = _WEIGHT_IN_DICT.search(",".join(row.cells[column:]))
            cell = match[1].strip() if match else None
        if cell is not None:
            lines.setdefault(cell, row.line)
        cells.append(cell)
    if lines and not any(map(is_number, lines)):
        raise table.fault(
            min(lines.values()),
            f"the weight {next(iter(lines))[:40]!r} is not a number: put numbers there or, if the column holds "
            "something else, name it so in a header; put quotes around names that hold the separator",
        )
    values = table.numbers(lines, "the weight")
    return [None if cell is None else values[cell] for cell in cells]


def _check_comments(table: Table, edges: list[Edge]) -> None:
    """Refuse a file whose comments change what its edges mean, or may be edges themselves."""
    sources, targets = {edge.source for edge in edges}, {edge.target for edge in edges}
    nodes = sources | targets
    for line, text in table.comments():
        if _BIPARTITE.match(text) and sources & targets:
            raise table.fault(line, "each side of this bipartite graph is numbered from 1: give the sides other names")
        first, second, *_ = [*table.split(text), "", ""]
        is_name = re.match(r"#[^\W\d]", first) and first[1:] not in nodes
        if is_name and (first in nodes or second in nodes or second.startswith("#")):
            raise table.fault(
                line,
                f"this could be a comment or an edge of node {first!r}: "
                "put quotes around the name, or a space after the # of a comment",
            )
