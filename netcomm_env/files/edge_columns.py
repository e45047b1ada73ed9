"""Tells an edge list's header from its first edge, and finds what each column holds."""

import re
from typing import NamedTuple

from netcomm_env.files.tables import MAX_PREAMBLE, Row, Table, column_key, counts_rows, is_number

_ENDS = [
    tuple(re.compile(rf"{word}(node|vertex)?(id|name|label)?") for word in pair)
    for pair in [
        ("(source|src|from|origin|sender|start)", "(target|tgt|trg|dst|dest|destination|to|receiver|recipient|end)"),
        ("ego", "alter"),
        ("speaker", "listener"),
        ("head", "tail"),
    ]
]
_WEIGHTS = ("weight", "weights", "edgeweight", "w", "value", "strength", "count")
_NOT_WEIGHTS = re.compile(r"|(edge)?id|key|index|label|name|type|year|date|time(stamp|set)?|unixts|ts?")
_ROW_NAMES = re.compile(r"|unnamed0|index|rownames?")
_IS_HEADER = "header=True (--graph-header)"
_IS_EDGE = "header=False (--no-graph-header)"


class Columns(NamedTuple):
    """Where a row of an edge list keeps each thing."""

    source: int
    target: int
    weight: int | None = None
    kind: int | None = None
    """Gephi's `Type`: Directed or Undirected."""


def split_header(table: Table, rows: list[Row], header: bool | None) -> tuple[Columns, list[Row]]:
    """Return the meaning of the columns, and the rows that are edges."""
    names = None if header is False else _known_header(table, rows, header)
    if names is None and len(rows) > 1 and (header or (header is None and _is_header(table, rows[0], rows[1:]))):
        names = rows[0]
    if names is None:
        return _unnamed_columns(table, rows), rows
    # Files that were joined end to end repeat their header.
    body = [row for row in rows if row.line > names.line and row.cells != names.cells]
    return _named_columns(table, names, body), body


def without_titles(rows: list[Row]) -> list[Row]:
    """Drop the rows above a table that can be neither its header nor its data."""
    width = max((len(row.cells) for row in rows[-2:]), default=0)
    for index, row in enumerate(rows[: min(MAX_PREAMBLE, len(rows) - 1)]):
        is_prose = len(row.cells) > max(width, 3) and len(row.cells) > len(rows[index + 1].cells) + 1
        is_title = len(row.cells) == 1 or row.cells[0].endswith(":") or (is_prose and "{" not in row.cell(2))
        if not is_title or (len(row.cells) > 1 and _recurs(row, rows[index + 1 :])):
            return rows[index:]
    return rows[-1:] if len(rows) <= MAX_PREAMBLE else rows


def _end_columns(names: Row) -> tuple[int, int] | None:
    keys = [column_key(cell) for cell in names.cells]
    for patterns in _ENDS:
        sources, targets = ([at for at, key in enumerate(keys) if word.fullmatch(key)] for word in patterns)
        if sources and targets:
            return sources[0], targets[0]
    return None


def _known_header(table: Table, rows: list[Row], header: bool | None) -> Row | None:
    """Return the row that names the ends in words such as source and target."""
    for names in table.header_candidates():
        if not (ends := _end_columns(names)):
            continue
        is_comment = names not in rows[:MAX_PREAMBLE]
        if is_comment and (len(names.cells) != len(rows[0].cells) or header):
            continue
        nodes = {row.cell(end) for row in rows if row.line > names.line and row.cells != names.cells for end in ends}
        for row in rows[:MAX_PREAMBLE]:
            if row.line < names.line and any(row.cell(end) in nodes and row.cell(end) for end in ends):
                raise table.fault(names.line, f"a header follows the edge on line {row.line}: move it to the top")
        if not header and nodes & {names.cells[end] for end in ends}:
            raise _ambiguous(table, names)
        return names
    return None


def _is_header(table: Table, first: Row, rest: list[Row]) -> bool:
    """Judge a first row whose words say nothing, by how it differs from the others."""
    if not first.cells[0] or _ROW_NAMES.fullmatch(column_key(first.cells[0]) or "?"):
        return True
    if _recurs(first, rest):
        return False
    sample = rest[:100]
    numeric = [all(is_number(row.cell(column)) for row in sample) for column in range(len(first.cells))]
    if first.cells == [str(column) for column in range(len(first.cells))] and not any(numeric[:2]):
        return True  # What pandas calls columns that have no names.
    if any(is_number(cell) or cell.startswith("{") for cell in first.cells):
        return False
    if any(numeric) or _are_placeholders(first, sample):
        return True
    raise _ambiguous(table, first)


def _recurs(first: Row, rest: list[Row]) -> bool:
    ends = set(first.cells[:2]) - {""}
    return any(not ends.isdisjoint(row.cells[:2]) for row in rest)


def _are_placeholders(first: Row, rest: list[Row]) -> bool:
    """Tell whether a row reads like node1, node2 or u, v, and no node is named in that way."""
    pair = " ".join(column_key(cell) for cell in first.cells[:2])
    match = re.fullmatch(r"(\w+)1 (?:\1)2|(\w+)a \2b|u v|i j", pair)
    if not match:
        return False
    alike = re.compile(re.escape(match[1] or match[2] or "") + r"(\d+|\w)")
    return not any(alike.fullmatch(column_key(cell)) for row in rest for cell in row.cells[:2])


def _ambiguous(table: Table, row: Row) -> ValueError:
    return table.fault(
        row.line,
        f"{', '.join(row.cells)[:60]!r} could be a header or an edge: "
        f"pass {_IS_HEADER} if it is a header, or {_IS_EDGE} if it is an edge",
    )


def _named_columns(table: Table, names: Row, body: list[Row]) -> Columns:
    if _lacks_corner(table, names, body):
        names = Row(names.line, ["", *names.cells])
    for row in body:
        table.check_width(row, len(names.cells))
    keys = [column_key(cell) for cell in names.cells]
    start = int(len(keys) > 2 and bool(_ROW_NAMES.fullmatch(keys[0]) or (keys[0] == "id" and counts_rows(body))))
    ends = _end_columns(names) or (start, start + 1)
    others = {key: column for column, key in enumerate(keys) if column >= start and column not in ends}
    weight = next((others[key] for key in _WEIGHTS if key in others), None)
    unknown = [column for key, column in others.items() if not _NOT_WEIGHTS.fullmatch(key)]
    if weight is None and len(unknown) == 1 and unknown[0] > max(ends) and body:
        weight = unknown[0] if any(is_number(row.cell(unknown[0])) for row in body[:100]) else None
    return Columns(*ends, weight, others.get("type"))


def _lacks_corner(table: Table, names: Row, body: list[Row]) -> bool:
    """Tell R's `write.table`, whose header skips the column of row names, from a header that skips the weights."""
    if any(len(row.cells) != len(names.cells) + 1 or not row.cells[0].isdecimal() for row in body):
        return False
    could_be_weights = len(names.cells) == 2 and all(is_number(row.cells[-1]) for row in body)
    is_unique = len({row.cells[0] for row in body}) == len(body)
    return is_unique and (table.separator in " \t" or not could_be_weights)


def _unnamed_columns(table: Table, rows: list[Row]) -> Columns:
    last = rows[0].cell(2)
    start = int(bool(last) and not is_number(last) and not last.startswith("{") and counts_rows(rows))
    # KONECT puts a time after the weight. After a comma, a fourth cell may as well be the weight's decimals.
    width = start + (4 if table.separator in " \t" else 3)
    for row in rows:
        if len(row.cells) > width and not row.cell(start + 2).startswith("{"):
            raise table.fault(
                row.line,
                f"{len(row.cells)} cells are too many for an edge, and the table is no square matrix: "
                "add a header that names source, target and weight, and quote names that hold the separator",
            )
    return Columns(start, start + 1, start + 2)
