"""Finds which cells of a table are series, and which are their times."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Declared, option
from netcomm_env.files import columns as shared
from netcomm_env.files.columns import Column, choose, is_word, labels_of, unclear
from netcomm_env.files.dates import MONTHS, is_date
from netcomm_env.files.tables import Row, Table
from pattern_env.gp import MIN_POINTS
from pattern_env.patterns.resampling import is_even

Layout = Literal["columns", "rows", "labelled-rows"]

_YEAR = re.compile(r"(1[6-9]|20)\d\d(\.0*)?")


class SeriesReading(Declared):
    """How to read a file of series that could be read in two ways."""

    layout: Layout | None = option(None, "Which way the series run, if the file does not show it.")
    columns: tuple[Any, ...] | None = option(None, "The series to read, by name or by position from 1.")
    missing: tuple[Any, ...] | None = option(None, "Further marks of a missing value, such as -999, or none.")
    times: tuple[Any, ...] | None = option(None, "The columns of the times, or none to take the rows in their order.")
    header: bool | None = option(None, "Whether the first row is a header, if it could be values.")
    max_gap: int | None = option(None, "The most points in a row to fill in by a straight line.", low=0)


def find_series(table: Table, reading: SeriesReading) -> tuple[list[Column], list[Column]]:
    """Return a `Column` for each series, whichever way they run, and the columns that make up their times."""
    columns = _columns(table, reading)
    is_in_order, layout = reading.times == ("none",), reading.layout or _find_layout(table, columns)
    if layout != "columns":
        rows, parts = _as_rows(table, columns, layout)
        return choose(table, rows, reading.columns) if reading.columns else rows, [] if is_in_order else parts
    series = [] if reading.columns is None else choose(table, columns, reading.columns)
    if reading.times:
        parts = [] if is_in_order else choose(table, columns, reading.times)
    else:
        parts = _times(table, columns, series)
    return series or _values(table, columns, parts, reading), parts


def runs_one_way(values: Array) -> bool:
    """Tell whether numbers only rise, or only fall."""
    return len(values) > 1 and bool((np.diff(values) > 0).all() or (np.diff(values) < 0).all())


def _columns(table: Table, reading: SeriesReading) -> list[Column]:
    grid, top = shared.below_titles(table), table.head(1)[0]
    is_one_name = table.separator == "," and len(top.cells) == 1 and top.line + 1 == grid.lines[0]
    is_split = is_one_name and all(re.fullmatch(r"[-+]?\d+,\d*", ",".join(row)) for row in grid.cells)
    if is_split and not runs_one_way(grid.column(0).astype(float)):
        table.separator = ";"  # There is one column, and its commas are decimal marks.
        grid = table.grid()
    while grid.width > 1 and len(last := grid.row(-1).cells) == 1 and is_word(last[0]):
        grid = grid[:-1]  # A note below the table.
    columns = shared.columns_of(table, grid, reading.header, _is_header)
    months = [column.cells for month in MONTHS for column in columns if column.key[:3] == month]
    years = next((column for column in columns if column.key == "year"), columns[0])
    if reading.layout or len(months) != 12 or not all(map(_YEAR.fullmatch, years.cells)):
        return columns
    dates = np.array([f"{year[:4]}-{month:02}" for year in years.cells for month in range(1, 13)], object)
    lines = years.lines.repeat(12)  # A row of months for each year is one series.
    return [Column("month", 1, dates, lines), Column(None, 2, np.stack(months, axis=1).ravel(), lines)]


def _is_header(row: Row) -> bool:
    if _ends_in_times(row.cells):
        return not row.cells[0] or is_word(row.cells[0])
    return any(map(shared.TIME_NAME.fullmatch, row.cells)) and all(is_word(cell) for cell in row.cells if cell)


def _ends_in_times(names: Sequence[str]) -> bool:
    last = names[-MIN_POINTS:]
    are_years = all(map(_YEAR.fullmatch, last)) and len({*np.diff(np.array(last, float))} - {0}) == 1
    return len(names) > MIN_POINTS and (are_years or all(map(is_date, last)))


def _find_layout(table: Table, columns: list[Column]) -> Layout:
    width, height = sum(column.is_numeric and not column.is_id for column in columns), len(columns[0].cells)
    is_labelled = height == 1 or columns[0].is_id or columns[0].kind == "word"
    if width < MIN_POINTS or any(column.is_time for column in columns):
        return "columns"
    if _ends_in_times([column.label for column in columns]) or (height < MIN_POINTS and is_labelled):
        return "rows"
    # Names such as V1, V2 or Jan, Feb may as well be those of a row's points.
    if height >= MIN_POINTS and not re.search(r"\d$|^dec", columns[-1].label, re.IGNORECASE):
        return "columns"
    advice = f"{table.say(layout='columns')} or {table.say(layout='rows')}, or {table.say(layout='labelled-rows')}"
    doubt = f"there could be {width:,} series as columns or {height:,} as rows"
    raise unclear(table, columns, doubt, f"{advice} if each row starts with its class")


def _as_rows(table: Table, columns: list[Column], layout: Layout) -> tuple[list[Column], list[Column]]:
    """Return each row that has values, less its labels, and the times in the header if it has any."""
    names, lines = [column.label for column in columns], columns[0].lines
    is_timed = _ends_in_times(names)
    are_labels = [c.is_id or c.kind == "word" or (is_timed and is_word(c.label)) for c in columns[:-1]]
    start = max([*are_labels, False].index(False), int(layout == "labelled-rows" and len(columns) > 1))
    if not start and len(lines) > 1 and shared.counts_up(columns[0].cells):
        advice = f"{table.say(layout='labelled-rows')} if they are labels, or write the first with a decimal point"
        raise unclear(table, columns, "the rows' first numbers count up, and could be labels or values", advice)
    rows = [
        Column(row[0] if start else None, at + 1, row[start:], np.full(len(row) - start, lines[at]))
        for at, row in enumerate(np.stack([column.cells for column in columns], axis=1))
    ]
    times = Column("time", 0, np.array(names[start:], object), rows[0].lines)
    return [row for row in rows if row.kind != "empty"] or rows, [times] if is_timed else []


def _times(table: Table, columns: list[Column], chosen: list[Column]) -> list[Column]:
    """Return the columns that are plainly the times."""
    timed = [column for column in columns if column.is_time and column not in chosen]
    timed.sort(key=lambda column: {"year": -3, "month": -2, "day": -1}.get(column.key, 0))
    if len(timed) > 1 and not shared.are_one_time(timed):
        others = [column for column in columns if column.is_numeric and not column.is_id and column not in timed]
        advice = f"{table.say(times=[timed[0].label], columns=labels_of(others))} or the like"
        raise unclear(table, columns, "several columns could be the times", advice)
    first = columns[0]
    if timed or first in chosen or len(columns) == 1 or not runs_one_way(values := _roughly(first)):
        return timed
    is_steady = np.allclose(np.diff(values), values[1] - values[0], rtol=0.01, atol=0)
    return [first] if first.name in ("", "x", "X") or (is_steady and not first.name and len(columns) == 2) else []


def _values(table: Table, columns: list[Column], parts: list[Column], reading: SeriesReading) -> list[Column]:
    """Return the columns of numbers, or refuse if one of them could be something else."""
    series = [column for column in columns if column.is_numeric and not column.is_id and column not in parts]
    if not series:
        raise table.fault(columns[0].lines[0], "the table holds no numbers but any times: add a column of values")
    for column in series if len(series) > 1 else ():
        values, could_lead = _roughly(column), column is series[0] and not parts
        is_sorted = runs_one_way(values) or (len(values) > 1 and (np.diff(values) >= 0).all())
        if column.is_time or (is_sorted and (could_lead or (runs_one_way(values) and is_even(values)))):
            rest = labels_of([other for other in series if other is not column])
            advice = table.say(times=[column.label], columns=rest) if could_lead else table.say(columns=rest)
            advice += f", or {table.say(columns=labels_of(series))} if all are series"
            raise unclear(table, columns, f"column {column.label!r} could be times or a series", advice)
    if len(series) > 1 and columns[0].name is None and not (parts or reading.layout):
        advice = f"{table.say(layout='columns')} if all are series, or {table.say(columns=[series[-1].label])} for one"
        advice += ". If the commas are decimal marks, start the file with the line sep=;" * (table.separator == ",")
        raise unclear(table, columns, "the columns have no names, so some could be times or labels", advice)
    return series


def _roughly(column: Column) -> Array:
    """Return a column's values well enough to see their order, or none if any is not a number."""
    try:
        return np.array([float(cell.replace(",", ".")) for cell in column.cells])
    except ValueError:
        return np.empty(0)
