"""Adjacency matrices, with or without labels."""

import re
from dataclasses import replace

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.columns import counts_up, is_word
from netcomm_env.files.edges import ONE_WAY, UNSAID, Edges, check_file_size
from netcomm_env.files.tables import Grid, Table, column_key, is_number


def read_matrix(table: Table, grid: Grid, header: bool | None, *, is_known: bool = False) -> Edges | None:
    """Return the edges of an adjacency matrix, or None if the table is not one. It may be known to be one."""
    first, side = grid.row(0).cells, list(grid.column(0)[: grid.width + 1])
    # Numbers label the top only where the rest would not be square with them.
    is_labelling = any(map(is_word, first[1:])) or len(grid) == grid.width + 1 or not first[0]
    has_top = is_labelling if header is None else header
    body = grid[int(has_top) :]
    has_side = grid.width == len(body) + 1 and (has_top or is_known or all(map(is_word, side)))
    across, down = first[-len(body) :] * has_top, side[has_top:] * has_side
    if len(body) > 1 and len(body) in (grid.width - has_side, len(first) * has_top) and len(across) in (0, len(body)):
        cells = np.stack([body.column(at + has_side) for at in range(len(body))], axis=1)
        is_labelled, is_full = set(across) == set(down or [""]), all(cells.flat)
        cells[(cells == "") | (cells == "-")] = "0"
        # The same words label both sides, as they never do in an edge list.
        is_certain = is_known or (is_labelled and is_word(across[0]) and not is_word(cells[0, 0]))
        if is_certain or all(map(is_number, set(cells.flat))):
            values = table.numbers(cells, body.lines, "the matrix's entry")
            is_hollow, is_symmetric = not values.diagonal().any(), (values == values.T).all()
            # An edge list of numbers has at most four columns, so only a small one can happen to be square.
            is_plain = (is_hollow and is_symmetric) or (is_hollow and {*values.flat} <= {0, 1})
            is_plain = (is_plain and len(values) > 1 + has_top) or (len(values) > 3 and (is_hollow or is_symmetric))
            if is_certain or (is_labelled and not first[0]) or (is_plain and (is_full or has_top)):
                return _edges(table, body.lines, values, across, down)
            if len(values) > 4 or (is_hollow and len(grid) > 2):
                advice = "pass " + " or ".join(table.say(format=format) for format in ("matrix", "edges", "adjlist"))
                raise table.fault(grid.lines[0], f"this could be a matrix, an edge list or an adjacency list: {advice}")
    if is_known or (sum(map(is_word, {*first} & {*side[1:]})) > 2 and is_number(grid.column(1)[-1])):
        fault = "this looks like an adjacency matrix, but it is not square with its labels at the top and left"
        raise table.fault(grid.lines[0], f"{fault}: remove any other rows and columns, such as totals or notes")
    return None


def _edges(table: Table, lines: Array, values: Array, across: list[str], down: list[str]) -> Edges:
    names = down or across or [str(number) for number in range(len(values))]
    if len(set(down)) < len(down):
        at = next(at for at, name in enumerate(down) if name in down[:at])
        raise table.fault(lines[at], f"node {down[at]!r} has a second row in the matrix: rename or remove it")
    if down and set(across) == set(down):
        values = values[:, np.argsort(across)[np.argsort(np.argsort(down))]]
    # R fills in missing labels, and turns "Ann Lee" into Ann.Lee above a column.
    elif across and down and not _is_numbering(across) and [*map(column_key, across)] != [*map(column_key, down)]:
        if not _is_numbering(down):
            at = next(at for at, name in enumerate(down) if name not in across)
            raise table.fault(lines[at], f"node {down[at]!r} has a row in the matrix but no column: label both alike")
        names = across
    check_file_size(table.path, len(names), int(np.count_nonzero(np.triu(values + values.T))))
    ends, is_half = np.argwhere(values), not np.triu(values, 1).any() or not np.tril(values, -1).any()
    weight = np.nan if np.isin(values, (0, 1)).all() else values[values != 0]
    way, line = UNSAID if is_half else ONE_WAY, lines[ends[:, 0]]
    edges = Edges.listed(table.path, np.array(names, object)[ends], names, weight=weight, way=way, line=line)
    return replace(edges, form="adjacency matrix")


def _is_numbering(names: list[str]) -> bool:
    return counts_up([re.sub(r"^[VX]", "", name) for name in names])
