"""Reads series from a user's text table."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked, unknown
from netcomm_env.files.tables import Table, column_key, read_table
from pattern_env.patterns.dates import NotADate, date_readings
from pattern_env.patterns.resampling import evenly_spaced, fault_in, is_even
from pattern_env.patterns.series_layout import Column, Layout, find_columns

MAX_BYTES = 32_000_000

_TIME_NAME = re.compile(
    r"(t|x|time|timestamp|datetime|date|year|quarter|month|week|day|hour|minute|second|step|epoch|period)s?"
    r"(_(s|ms|sec|min|h|utc)|\s*[(\[].*)?",
    re.IGNORECASE,
)
_ROW_NUMBER_NAMES = {"", "index", "id", "row", "unnamed0", "rownames"}


class Times(NamedTuple):
    """When a series' rows were measured, in the file's order."""

    name: str | None
    """From the header, if there is one."""
    values: Array
    """Shape (rows,): the file's own numbers, or seconds for dates."""
    dates: list[str] | None = None
    """Each row's date or time of day as the file writes it, or None if the times are plain numbers."""


class NamedSeries(NamedTuple):
    """A series with what its file says of it. `values` (length,) run evenly from the least time to the greatest."""

    name: str | None
    values: Array
    times: Times | None


def read_series(
    path: str | os.PathLike[str], *, layout: Layout | None = None, columns: Sequence[str] | None = None
) -> list[Array]:
    """Return each series in a file, in the file's units, evenly spaced and oldest first.

    `layout` says whether the series are "columns" or "rows", where the file does not show it. `columns` names
    the series to read; by default they are all the numbers that are not times or row numbers.
    """
    return [series.values for series in read_named_series(path, layout=layout, columns=columns)]


def read_named_series(
    path: str | os.PathLike[str], *, layout: Layout | None = None, columns: Sequence[str] | None = None
) -> list[NamedSeries]:
    """Return what `read_series` does, with each series' name and times where the file gives them."""
    table = read_table(path, MAX_BYTES)
    found = find_columns(table, checked("layout", layout, Layout) if layout is not None else None)
    chosen = None if columns is None else _choose(table, found, [columns] if isinstance(columns, str) else columns)
    candidates = [column for column in found if column not in (chosen or [])]
    times, used = _find_times(table, candidates, chosen is not None)
    series = chosen or [column for column in found if column not in used and column.holds_numbers()]
    if not series:
        raise table.fault(found[0].lines[0], "there are times but no values: add a column of numbers")
    return [_read(table, column, times, len(series) > 1) for column in series]


def _choose(table: Table, found: list[Column], names: Sequence[str]) -> list[Column]:
    by_key = {column_key(column.name): column for column in found if column.name}
    if not by_key or not names:
        raise ValueError(f"columns must be names from a header, and {table.path if names else 'the list'} has none")
    for name in names:
        if column_key(str(name)) not in by_key:
            raise ValueError(f"{table.path}: {unknown('column', name, (str(c.name) for c in by_key.values()))}")
    return [by_key[column_key(str(name))] for name in names]


def _find_times(table: Table, columns: list[Column], series_are_chosen: bool) -> tuple[Times | None, list[Column]]:
    """Return each point's time, if the file gives it, and the columns that hold times or row numbers."""
    dated = [column for column in columns if column.holds_dates()]
    numeric = [column for column in columns if column.holds_numbers() and column not in dated]
    if len(numeric) + len(dated) + series_are_chosen < 2:
        only_times = [c for c in numeric if _TIME_NAME.fullmatch(c.name or "") and _numbers_the_rows(c)]
        return None, dated + only_times
    numbering = [column for column in columns[:1] if column in numeric and _numbers_the_rows(column)]
    named = [column for column in numeric if _TIME_NAME.fullmatch(column.name or "")]
    if named and not series_are_chosen and all(column in numbering + named for column in numeric):
        named.pop()  # The last column of `date,hours` is a series.
    used = numbering + named + dated
    calendar = {column_key(column.name or ""): column for column in named}
    if parts := dated[:2] or [calendar[unit] for unit in ("year", "month", "day") if unit in calendar]:
        if len(parts) == 2 and dated and ":" not in parts[1].cells[0][:3]:
            parts.pop()  # A second date, and not the time of day.
        if dated or len(parts) > 1:
            cells = [" ".join(row) for row in zip(*(part.cells for part in parts), strict=True)]
            name = " ".join(part.name for part in parts if part.name)
            return Times(name or None, _dates(table, Column(None, cells, parts[0].lines)), cells), used
    if named:
        times = _numeric_times(table, named[0])
        _distinct(table, named[0], times.values)
        return times, used
    if columns[0] not in numeric or not all(columns[0].cells):
        return None, used

    first = columns[0]
    times = _numeric_times(table, first)
    if not _in_order(times.values):
        return None, used
    if numbering or is_even(times.values) or (first.name is None and len(numeric) == 2):
        return times, [first]
    if series_are_chosen:
        return None, used
    raise table.fault(
        first.lines[0],
        f"the numbers from {first.cells[0]} on run one way, and could be times or a series: "
        "name them time in a header, or pass the series' names to from_series as columns=",
    )


def _numbers_the_rows(column: Column) -> bool:
    if column.name is not None and column_key(column.name) in _ROW_NUMBER_NAMES:
        return True
    return any(all(cell == str(n) for n, cell in enumerate(column.cells, start)) for start in (0, 1))


def _numeric_times(table: Table, column: Column) -> Times:
    if all(re.fullmatch(r"(1[6-9]|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?", cell) for cell in column.cells):
        cells = [f"{cell[:4]} {cell[4:6]} {cell[6:]}" for cell in column.cells]  # 20240131 or 202401.
        try:
            return Times(column.name, date_readings(cells)[0], column.cells)
        except NotADate:
            pass
    return Times(column.name, column.numbers(table, "the time" if column.name else "the first cell"))


def _dates(table: Table, column: Column) -> Array:
    try:
        readings = date_readings(column.cells)
    except NotADate as error:
        fault = f"{column.cells[error.row][:40]!r} is not a date like those above it: write it as 2024-01-31"
        raise table.fault(column.lines[error.row], fault) from error
    # Day first or month first: the order of the rows settles it, unless both keep them in order.
    first, *others = [times for times in readings if _in_order(times)] or readings
    for other in others:
        if not np.array_equal(first, other) and not (_in_order(first) and is_even(first) and is_even(other)):
            if _in_order(first) and is_even(first) != is_even(other):
                return first if is_even(first) else other
            row = int((first != other).argmax())
            fault = f"{column.cells[row]!r} could have the day or the month first: write dates as 2024-01-31"
            raise table.fault(column.lines[row], fault)
    return _distinct(table, column, first)


def _in_order(times: Array) -> bool:
    steps = np.diff(times)
    return bool((steps > 0).all() or (steps < 0).all())


def _distinct(table: Table, column: Column, times: Array) -> Array:
    _, firsts = np.unique(times, return_index=True)
    if len(firsts) < len(times):
        row = np.setdiff1d(np.arange(len(times)), firsts)[0]
        raise table.fault(
            column.lines[row],
            f"the time {column.cells[row]!r} is there twice: keep one row for each time, and a column for each series",
        )
    if not np.isfinite(times).all():
        raise table.fault(column.lines[np.isfinite(times).argmin()], "the time is too large: correct it")
    return times


def _read(table: Table, column: Column, times: Times | None, among_others: bool) -> NamedSeries:
    filled = [row for row, cell in enumerate(column.cells) if cell]
    # Beside other series, one may start late or end early.
    rows = slice(filled[0], filled[-1] + 1) if among_others and filled else slice(None)
    column = Column(column.name, column.cells[rows], column.lines[rows])
    values = column.numbers(table, f"in {column.name!r}, the value" if column.name else "the value")
    if fault := fault_in(values):
        name = f"the series {column.name!r}" if column.name else "the series"
        others = ", or choose others with columns=" if among_others and column.name else ""
        raise table.fault(column.lines[0], f"{name} {fault}{others}")
    if times is None:
        return NamedSeries(column.name, values, None)
    times = Times(times.name, times.values[rows], times.dates and times.dates[rows])
    return NamedSeries(column.name, evenly_spaced(times.values, values), times)
