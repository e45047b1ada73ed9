"""`read_rounds`: a log of rounds, from a CSV that anyone's code wrote."""

import itertools
import os
from array import array

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.names import agent_labels
from netcomm_env.files.tables import Row, Table, column_key, counts_rows, read_table

REQUIRED = ("speaker", "listener", "message", "speaker_action", "listener_action")
OPTIONAL = ("speaker_reward", "listener_reward", "heard_message")
MAX_ROUNDS_BYTES = 256_000_000
_AGENTS = ("speaker", "listener")
_NO_AGENT = ("", "NA", "NaN", "nan", "None", "null", "#N/A")


class _Column:
    """Cells as numbers into their different texts, so that a long log takes little memory."""

    def __init__(self, position: int) -> None:
        self.position = position
        self.codes = array("I")
        self.code_of: dict[str, int] = {}
        self.first_lines: dict[str, int] = {}

    def add(self, row: Row) -> None:
        cell = row.cell(self.position)
        if cell not in self.code_of:
            self.code_of[cell], self.first_lines[cell] = len(self.code_of), row.line
        self.codes.append(self.code_of[cell])


def read_rounds(path: str | os.PathLike[str]) -> dict[str, Array]:
    """Return the columns that `metrics.evaluate` takes, and `line`, each round's line in the file.

    The file may be gzipped. Its header names the columns, in any order and letter case; others are ignored.
    """
    table = read_table(path, MAX_ROUNDS_BYTES)
    header, positions = _find_header(table)
    columns, lines = _read_cells(table, header, positions)
    for side in _AGENTS:
        if gaps := [line for cell, line in columns[side].first_lines.items() if cell in _NO_AGENT]:
            raise table.fault(gaps[0], f"the {side} is missing: name an agent, or remove the row")
    labels = agent_labels(path, [cell for side in _AGENTS for cell in columns[side].code_of])
    rounds = {}
    for name, column in columns.items():
        if name in _AGENTS:
            values = np.array([labels[cell] for cell in column.code_of])
        elif name in OPTIONAL and list(column.code_of) == [""]:
            continue
        else:
            values = np.array(list(table.numbers(column.first_lines, name).values()))
            if not name.endswith("reward") and (abs(values) < 2**53).all() and (values == values.round()).all():
                values = values.astype(int)
        rounds[name] = values[np.asarray(column.codes)]
    return {**rounds, "line": lines}


def _find_header(table: Table) -> tuple[Row, dict[str, int]]:
    """Return the header, and the position of each known column in it."""
    known = {column_key(name): name for name in REQUIRED + OPTIONAL}
    candidates = table.header_candidates()
    needs = f"start it with a header that names {', '.join(REQUIRED)}"
    if not candidates:
        raise ValueError(f"{table.path} is empty: {needs}")
    header = max(candidates, key=lambda row: len(known.keys() & set(map(column_key, row.cells))))
    names = [known.get(column_key(cell)) for cell in header.cells]
    if missing := [name for name in REQUIRED if name not in names]:
        raise table.fault(header.line, f"the table has no column {missing[0]!r}: {needs}")
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise table.fault(header.line, f"two columns are named {twice[0]!r}: rename or remove one")
    return header, {name: position for position, name in enumerate(names) if name}


def _read_cells(table: Table, header: Row, positions: dict[str, int]) -> tuple[dict[str, _Column], Array]:
    body = (row for row in table.rows() if row.line > header.line and row.cells != header.cells)
    first = next(body, None)
    if first is None:
        raise table.fault(header.line, "no rounds follow the header: add a row for each round")
    # R's write.table starts each row with its number, and leaves that column out of the header.
    is_wider = len(first.cells) == len(header.cells) + 1
    shift = int(is_wider and counts_rows(row for row in table.rows() if row.line > header.line))
    columns = {name: _Column(position + shift) for name, position in positions.items()}
    lines = array("I")
    for row in itertools.chain([first], body):
        table.check_width(row, len(header.cells) + shift)
        lines.append(row.line)
        for column in columns.values():
            column.add(row)
    return columns, np.asarray(lines)
