"""What all readers of tables share: where the data starts, what a column holds, and how a user chooses columns."""

import itertools
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import unknown
from netcomm_env.files.dates import dates_in, is_date, is_time_of_day
from netcomm_env.files.tables import MAX_PREAMBLE, SAMPLE, Grid, Row, Table, column_key, is_number

NO_VALUE = {"", ".", "..", "***", "?", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null"}
"""What always stands for a missing value, in lower case."""
TIME_NAME = re.compile(
    r"(ts?|unixts|onset|terminus|time(_?stamp|_?step)?|date(_?time)?|year|quarter|month|week|day|hour|minute|second|step|epoch"
    r"|round|period)(_(s|ms|sec|min|h|utc)|\s*[(\[].*)?",
    re.IGNORECASE,
)
_ID_NAME = re.compile(r"key|(.*[\W_]|su|uu)?id|(?-i:.*[a-z]I[dD])", re.IGNORECASE)
_ROW_NUMBERS = re.compile(r"|unnamed0|index|idx|row(names?)?")
_TOTAL = re.compile(r"(?i:(grand |sub)?totals?|sum|mean|average):?|All")
_UNITS = "$€£¥% "


@dataclass(eq=False)
class Column:
    """A run of cells, with the line of each. `position` counts from 1, and `name` is None without a header."""

    name: str | None
    position: int
    cells: Array
    lines: Array

    @property
    def label(self) -> str:
        """What a user calls the column in an option."""
        return self.name or str(self.position)

    @property
    def key(self) -> str:
        """The name without its letter case, spaces and punctuation."""
        return column_key(self.name or "")

    @cached_property
    def kind(self) -> Literal["empty", "date", "whole", "number", "word"]:
        """What the first cells are meant as. Some may still be mistyped or missing."""
        filled = list(itertools.islice((cell for cell in self.cells if cell.lower() not in NO_VALUE), SAMPLE))
        numbers = [cell for cell in filled if is_number(cell.strip(_UNITS))]
        if not filled or 2 * sum(map(is_date, filled)) > len(filled):
            return "date" if filled else "empty"
        if 4 * len(numbers) < len(filled):
            return "word"
        with suppress(ValueError):
            return "whole" if all(float(cell).is_integer() for cell in numbers) else "number"
        return "number"

    @cached_property
    def distinct(self) -> set[str]:
        """The different cells."""
        return set(self.cells)

    @property
    def is_numeric(self) -> bool:
        """Whether the cells are meant as numbers."""
        return self.kind in ("whole", "number")

    @property
    def is_id(self) -> bool:
        """Whether the header says that the column only tells rows apart."""
        numbers_rows = self.position == 1 and _ROW_NUMBERS.fullmatch(self.key)
        return self.name is not None and bool(numbers_rows or _ID_NAME.fullmatch(self.name))

    @property
    def is_time(self) -> bool:
        """Whether the column holds dates, or the header calls it a time."""
        is_named = bool(TIME_NAME.fullmatch(self.name or ""))
        return self.kind == "date" or (is_named and self.is_numeric) or (self.key, self.kind) == ("month", "word")

    def numbers(self, table: Table, what: str, mend: str = "remove the row") -> Array:
        """Return the cells' values, less any currency or percent sign, or refuse the first that is not a number."""
        with suppress(ValueError):
            return table.numbers(self.cells, self.lines, what)
        return table.numbers(np.array([cell.strip(_UNITS) for cell in self.cells], object), self.lines, what, mend)


def is_word(cell: str) -> bool:
    """Tell whether a cell is neither a number, a date nor a missing value."""
    return not (cell.lower() in NO_VALUE or is_number(cell.strip(_UNITS)) or is_date(cell))


def counts_up(cells: Sequence[str] | Array, starts: Sequence[int] = (0, 1)) -> bool:
    """Tell whether cells are the numbers from one of `starts` on, as programs number rows and columns."""
    return any(all(cell == str(number) for number, cell in enumerate(cells, start)) for start in starts)


def below_titles(table: Table) -> Grid:
    """Return a table less its titles: first rows that start with a word, and have neither its width nor its words."""
    if not (rows := table.head()):
        raise ValueError(f"{table.path} is empty, or all comments: give it a row for each item")
    width = max(len(row.cells) for row in rows[-max(len(rows) // 3, 1) :])
    for at, (line, cells) in enumerate(rows[: min(MAX_PREAMBLE, len(rows) - 1)]):
        gap, is_set_apart = len(cells) - width, rows[at + 1].line > line + 1
        if table.separator == " ":  # A title's words are cells too.
            misfits = abs(gap) > 1 or (gap != 0 and (is_set_apart or not is_word(rows[-1].cells[0])))
        else:
            misfits = gap < 0 and is_set_apart
        misfits = (misfits and not (table.is_quoted and gap == -1)) or cells[0].endswith(":") or len(cells) == 1 < width
        recurs = any(
            cell in row.cells for cell in cells[:2] if is_word(cell) for row in rows[max(at + 1, len(rows) // 2) :]
        )
        if not (misfits and is_word(cells[0])) or recurs:
            return table.grid(line)
    return table.grid(rows[min(MAX_PREAMBLE, len(rows) - 1)].line)


def columns_of(
    table: Table, grid: Grid, header: bool | None, is_known: Callable[[Row], bool] = lambda row: False
) -> list[Column]:
    """Return the columns under a table's header. `is_known` tells a header by the names that a reader looks for."""
    # A comment names the columns only if it has a word for each.
    rows = [row for row in table.header_candidates() if row.line >= grid.lines[0] or len(row.cells) == grid.width]
    names = None if header is False else next(filter(is_known, rows), None)
    if names and names.line > grid.lines[0]:
        above = grid[: int(grid.lines.searchsorted(names.line))]
        if not {*filter(is_word, above.cells.flat)}.isdisjoint(grid.below(names).cells.flat) or not is_word(
            above.cells[0, 0]
        ):
            raise table.fault(names.line, f"a header follows the data on line {above.lines[0]}: move it to the top")
    elif header or (header is None and not names and _starts_with_header(table, grid)):
        names = names or grid.row(0)
    body, labels = (grid.below(names), names.cells) if names else (grid, [])
    if names and not len(body):
        raise table.fault(names.line, "there is only a header: add rows under it")
    if table.is_quoted and body.width == len(labels) + 1 > 1 and len(set(body.column(0))) == len(body):
        labels = ["", *labels]  # R writes no name above the rows' names.
    if names and body.width > len(labels):
        row = body.row(int(body.cells[:, len(labels) :].astype(bool).any(axis=1).argmax()))
        mend = "name every column, and put quotes around a cell that holds the separator"
        raise table.fault(row.line, f"the row has {len(row.cells)} cells and the header names {len(labels)}: {mend}")
    totals = [
        at for at, cell in enumerate(body.column(0)[:SAMPLE]) if cell.lower().endswith("total") and cell[0].isupper()
    ]
    for line, cells in map(body.row, (*totals, -1)):
        if _TOTAL.fullmatch(first := next(filter(None, cells))) and (body.cells == first).sum() == 1:
            raise table.fault(line, f"the row {first!r} looks like a summary of the others: remove it, or rename it")
    named: Sequence[str | None] = labels or [None] * body.width
    return [Column(name, at + 1, body.column(at), body.lines) for at, name in enumerate(named)]


def _starts_with_header(table: Table, grid: Grid) -> bool:
    """Judge a first row by how it differs from the others, and refuse one that could be either."""
    line, first = grid.row(0)
    if not len(rest := grid[:SAMPLE].below(grid.row(0))):
        return False
    if table.is_quoted and grid.width == len(first) + 1 and all(map(is_word, first)) and rest.cells[0, 0] in ("0", "1"):
        return True  # R numbers its rows, and writes no name above them.
    below = [Column(None, 0, rest.column(at), rest.lines) for at in range(min(len(first), SAMPLE))]
    if not first[0] and (all(map(is_word, first[1:])) or counts_up(first[1:])):
        return True  # pandas leaves the corner empty, and numbers the columns that have no names.
    if counts_up(first, [0]):
        if (
            sum(column.kind == "word" for column in below) > 1
            or [column.kind for column in below[:3]] == ["number"] * 3
        ):
            return True
    else:
        tops_values = any(
            is_word(cell) and (c.is_numeric or c.kind == "date") for cell, c in zip(first, below, strict=False)
        )
        has_values = any(cell.lower() not in NO_VALUE and (not is_word(cell) or cell[0] == "{") for cell in first)
        recurs = not has_values and not {*filter(None, first)}.isdisjoint(grid.below(grid.row(0)).cells.flat)
        if tops_values != (has_values or recurs):
            return tops_values
    raise header_or_data(table, line, first)


def header_or_data(table: Table, line: int, cells: list[str], header: str = "a header") -> ValueError:
    """Return the refusal of a first row that has two readings."""
    advice = f"pass {table.say(header=True)} to leave it out, or {table.say(header=False)} if it is data"
    return table.fault(line, f"the row {' '.join(cells)[:50]!r} could be {header} or data: {advice}")


def choose(table: Table, columns: list[Column], wanted: Sequence[str | int]) -> list[Column]:
    """Return the columns that a user asks for, each by its name or else by its position from 1, or as in "2-9"."""
    found = []
    for label in map(str, wanted):
        alike = [column for column in columns if column.name == label]
        alike = alike or [column for column in columns if is_word(column.label) and column.key == column_key(label)]
        alike = alike or [column for column in columns if str(column.position) == label]
        if (
            not alike
            and (span := re.fullmatch(r"(\d+)-(\d+)", label))
            and 0 < int(span[1]) < int(span[2]) <= len(columns)
        ):
            alike = [column for column in columns if int(span[1]) <= column.position <= int(span[2])]
        elif len(alike) > 1:
            raise unclear(table, columns, f"{len(alike)} columns are named {label!r}", "the position of one")
        if not alike:
            fault = unknown("column", label, (repr(column.label)[1:-1] for column in columns))
            raise ValueError(f"{table.path}: {fault}; positions count from 1")
        found += alike
    if len(set(found)) < max(len(found), 1):
        raise ValueError(f"{table.path}: choose at least one column, and each only once, not {list(wanted)}")
    return found


def labels_of(columns: list[Column]) -> list[str]:
    """Return what chooses these columns: their labels, or the ranges of their positions if they are many."""
    if len(columns) < 10:
        return [column.label for column in columns]
    runs = (list(run) for _, run in itertools.groupby(enumerate(columns), lambda pair: pair[1].position - pair[0]))
    return [f"{run[0][1].position}-{run[-1][1].position}" if run[1:] else run[0][1].label for run in runs]


def by_role(
    table: Table, columns: list[Column], entries: Sequence[str], roles: Sequence[str]
) -> list[tuple[str, Column]]:
    """Return the role and column of each entry such as "source=caller". A bare role goes by its place."""
    pairs = []
    for at, (role, sign, label) in enumerate(str(entry).partition("=") for entry in entries):
        if role not in (*roles, "skip"):
            raise ValueError(f"{unknown('role', role, roles)}; give a column its role as in {roles[0]}=NAME")
        if role == "skip" or not (sign or at < len(columns) or role in roles[:2]):
            continue
        column = columns[at] if not sign and at < len(columns) else choose(table, columns, [label or at + 1])[0]
        if not sign and column.key != role and any(other.key == role for other in columns) and role in roles[:2]:
            raise unclear(table, columns, f"column {at + 1} is not the one named {role}", f"{role}=NAME to say which")
        pairs.append((role, column))
    if len({column for _, column in pairs}) < len(pairs):
        raise ValueError(f"a column can have only one role, unlike in {list(entries)}")
    return pairs


def unclear(table: Table, columns: list[Column], doubt: str, advice: str, row: int = 0) -> ValueError:
    """Return the refusal of columns that have two readings. It lists them, each with its cell in `row`."""
    shown = [f"{c.position} {f'{c.name[:30]!r} ' if c.name else ''}({c.cells[row][:20]!r})" for c in columns[:10]]
    listed = ", ".join(shown) + f" and {len(columns) - 10:,} more" * (len(columns) > 10)
    return table.fault(columns[0].lines[row], f"{doubt}. The columns are {listed}. Pass {advice}")


def are_one_time(columns: list[Column]) -> bool:
    """Tell whether columns of times are parts of one, from the largest down, or there is only one."""
    clocks = [(column.kind, is_time_of_day(column.cells[0])) for column in columns]
    is_calendar = [column.key for column in columns] in (["year", "month"], ["year", "month", "day"])
    return len(columns) == 1 or is_calendar or clocks == [("date", False), ("date", True)]


def goes_round(columns: list[Column], times: Array) -> bool:
    """Tell whether times that start again each day or year do so here, which makes their order unknown."""
    is_cyclic = is_time_of_day(columns[0].cells[0]) or columns[0].key in ("month", "week", "day", "hour", "minute")
    is_dated = columns[0].kind == "date" and not is_time_of_day(columns[0].cells[0])
    return is_cyclic and not is_dated and bool((np.diff(times) < 0).any())


def times_in(table: Table, parts: list[Column], fits: Callable[[Array], bool] = lambda times: True) -> Array:
    """Return each row's time: its own number, or seconds. Of two readings of dates, one that `fits` wins."""
    cells, lines = parts[0].cells, parts[0].lines
    if len(parts) > 1:
        rows = zip(*(part.cells for part in parts), strict=True)
        cells = np.array([" ".join(cell.removesuffix(".0") for cell in row) for row in rows], object)
    elif all(re.fullmatch(r"(1[6-9]|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?", cell) for cell in cells):
        with suppress(ValueError):  # Such as 20240131 or 202401.
            return dates_in(table, np.array([f"{c[:4]} {c[4:6]} {c[6:]}" for c in cells], object), lines)[0]
    if len(parts) == 1 and parts[0].kind not in ("date", "word"):
        return parts[0].numbers(table, "the time")
    readings = dates_in(table, cells, lines)
    first, *others = list(filter(fits, readings)) or readings
    for other in (other for other in others if (other != first).any()):
        if not fits(first) or (np.lexsort([other]) != np.lexsort([first])).any():
            row = (first != other).argmax()
            raise table.fault(
                lines[row], f"{cells[row]!r} could have the day or the month first: write it as 2024-01-31"
            )
    return first
