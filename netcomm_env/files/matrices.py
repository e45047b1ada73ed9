"""Adjacency matrices, with or without labels."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.edges import Edge, assemble, check_file_size
from netcomm_env.files.tables import Row, Table, column_key, is_number

_WIDEST_EDGE_LIST = 4
_NO_EDGE = ("", "-")


class _Layout(NamedTuple):
    """One way to see a table as a square of numbers and its labels."""

    rows: list[Row]
    column_names: list[str] | None
    has_row_names: bool

    @property
    def row_names(self) -> list[str] | None:
        return [row.cells[0] for row in self.rows] if self.has_row_names else None

    @property
    def is_certain(self) -> bool:
        """Whether the same words label both sides, as they never do in an edge list."""
        names = self.column_names or []
        return set(names) == set(self.row_names or [""]) and not all(map(is_number, names))


def read_matrix(table: Table, rows: list[Row], header: bool | None) -> nx.Graph | None:
    """Return the graph of an adjacency matrix, or None if the table is not one."""
    for layout in _layouts(rows, header):
        values = _values(table, layout)
        if values is not None and (layout.is_certain or _is_unlike_edges(values)):
            return _graph(table, layout, values)
    _refuse_misshapen(table, rows)
    return None


def _refuse_misshapen(table: Table, rows: list[Row]) -> None:
    """Keep a labelled matrix with a row or column too many from being read as an edge list."""
    for index, names in enumerate(rows[:3]):
        below, across = rows[index + 1 : index + 101], set(names.cells)
        for side in (0, -1):
            labelled = [row for row in below if row.cells[side] in across and all(map(is_number, row.cells[1:-1]))]
            words = {row.cells[side] for row in labelled if len(row.cells) > 3 and not is_number(row.cells[side])}
            if len(words) >= max(3, len(below) / 2):
                raise table.fault(
                    names.line,
                    "this looks like an adjacency matrix, but it is not square with its labels at the top and left: "
                    "remove any other rows and columns, such as totals or notes",
                )


def _layouts(rows: list[Row], header: bool | None) -> Iterator[_Layout]:
    first, size = rows[0].cells, len(rows)
    width = max(len(row.cells) for row in rows)
    if not header and width == size and all(is_number(cell) for cell in first):
        yield _Layout(rows, None, False)
    if header is not False and width <= size and len(first) in (size - 1, size) and size > 2:
        names = first[1 - size :]
        if len(set(names) - {""}) == len(names):
            has_row_names = width == size or {row.cells[0] for row in rows[1:]} == set(names)
            yield _Layout(rows[1:], names, has_row_names)
    if not header and width == size + 1 and not any(is_number(row.cells[0]) for row in rows):
        yield _Layout(rows, None, True)


def _values(table: Table, layout: _Layout) -> Array | None:
    size, start = len(layout.rows), int(layout.has_row_names)
    lines: dict[str, int] = {}
    for row in reversed(layout.rows):
        lines.update(dict.fromkeys(row.cells[start:], row.line))
    lines = {cell: line for cell, line in lines.items() if cell not in _NO_EDGE}
    if size < 2 or not (layout.is_certain or all(map(is_number, lines))):
        return None
    numbers = table.numbers(lines, "the matrix's entry") | dict.fromkeys(_NO_EDGE, 0.0)
    values = np.zeros((size, size))
    for index, row in enumerate(layout.rows):
        values[index, : len(row.cells) - start] = [numbers[cell] for cell in row.cells[start:]]
    return values


def _is_unlike_edges(values: Array) -> bool:
    """Tell a small matrix from an edge list that happens to be square."""
    has_no_loops, is_symmetric = not values.diagonal().any(), bool((values == values.T).all())
    if len(values) >= _WIDEST_EDGE_LIST:
        return has_no_loops or is_symmetric or bool((values == 0).mean() > 0.25)
    return (has_no_loops and is_symmetric) or (len(values) == 3 and bool(np.isin(values, (0, 1)).all()))


def _graph(table: Table, layout: _Layout, values: Array) -> nx.Graph:
    names, order = _labels(table, layout)
    values = values[:, order]
    check_file_size(table.path, len(names), int(np.count_nonzero(np.triu(values + values.T))))
    is_half = not np.triu(values, 1).any() or not np.tril(values, -1).any()
    is_weighted = not np.isin(values, (0, 1)).all()
    edges = [
        Edge(names[i], names[j], float(values[i, j]) if is_weighted else None, layout.rows[i].line, not is_half)
        for i, j in np.argwhere(values).tolist()
    ]
    return assemble(table.path, edges, names)


def _labels(table: Table, layout: _Layout) -> tuple[list[str], list[int]]:
    """Return the nodes in the order of the rows, and the column of each."""
    across, down = layout.column_names, layout.row_names
    in_order = list(range(len(layout.rows)))
    if down and len(set(down)) < len(down):
        row = next(row for index, row in enumerate(layout.rows) if down[index] in down[:index])
        raise table.fault(row.line, f"node {row.cells[0]!r} has a second row in the matrix: rename or remove it")
    if not across or not down:
        return down or across or [str(number) for number in in_order], in_order
    if set(across) == set(down):
        columns = {name: column for column, name in enumerate(across)}
        return down, [columns[name] for name in down]
    # R fills in missing labels, and turns "Ann Lee" into Ann.Lee above a column.
    if _is_numbering(across) or list(map(column_key, across)) == list(map(column_key, down)):
        return down, in_order
    if _is_numbering(down):
        return across, in_order
    row = next(row for row in layout.rows if row.cells[0] not in across)
    raise table.fault(row.line, f"node {row.cells[0]!r} has a row in the matrix but no column: label both alike")


def _is_numbering(names: list[str]) -> bool:
    bare = [re.sub(r"^[VX]", "", name) for name in names]
    return any(bare == [str(number + start) for number in range(len(names))] for start in (0, 1))
