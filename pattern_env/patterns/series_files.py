"""Reads series from a user's text table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.columns import NO_VALUE, Column, goes_round, labels_of, times_in, unclear
from netcomm_env.files.tables import PLAIN, FilePath, Spelling, Table, is_number, read_table
from pattern_env.patterns.resampling import MAX_LENGTH, evenly_spaced, fault_in, is_even
from pattern_env.patterns.series_layout import Layout, SeriesReading, find_series, runs_one_way

MAX_BYTES = 32_000_000
MAX_LINES = 2 * MAX_LENGTH + 1000
"""With room for empty rows."""

_NINES = re.compile(r"-99+|-?(?=(\.?9){3})9+(\.9+)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")


class Times(NamedTuple):
    """When a series' values were measured, in the file's order."""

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
    n_filled: int = 0
    """How many values within it were missing."""


def read_series(
    path: FilePath,
    *,
    layout: Layout | None = None,
    columns: Sequence[str | int] | None = None,
    missing: Sequence[str | float] | str | float | None = None,
    times: Sequence[str | int] | None = None,
    header: bool | None = None,
    max_gap: int | None = None,
) -> list[Array]:
    """Return each series in a file, in the file's units, evenly spaced and oldest first.

    `layout` says whether the series are "columns", "rows", or "labelled-rows" that each start with a class. `columns`
    chooses the series and `times` their times, by name or by position from 1; times=["none"] takes the rows in their
    order. `header` says whether the first row is one. `missing` lists further marks of a missing value, such as -999,
    or is ["none"] if such a number is a true value. Missing values at either end are left out. A gap within a series
    is refused if it is longer than `max_gap` points, which is 0, or 1 where `missing` names marks. A shorter one is
    filled in by a straight line.
    """
    lists = {"columns": columns, "missing": missing, "times": times}
    lists = {name: [value] if isinstance(value, str | int | float) else value for name, value in lists.items()}
    reading = SeriesReading.take({"layout": layout, "header": header, "max_gap": max_gap, **lists})
    return [series.values for series in read_named_series(path, reading)]


def read_named_series(path: FilePath, reading: SeriesReading, say: Spelling = PLAIN) -> list[NamedSeries]:
    """Return what `read_series` does, with each series' name and times where the file gives them."""
    table = read_table(path, MAX_BYTES, MAX_LINES, say)
    series, parts = find_series(table, reading)
    in_order = f"{say(times=['none'], columns=labels_of(series))} to take the rows in their order"
    times = _times(table, parts, in_order, is_chosen=bool(reading.times)) if parts else None
    notes = [text for _, text in table.comments()] + [" ".join(row.cells) for row in table.head(30)]
    notes = [note for note in notes if re.search("missing|no data", note, re.IGNORECASE)]
    declared = [float(number) for note in notes for number in re.findall(r"-\d+(?:\.\d+)?|99+(?:\.9+)?", note)]
    marks = {str(mark).lower() for mark in reading.missing or ()}
    max_gap = int(bool(marks - {"none"})) if reading.max_gap is None else reading.max_gap
    # In a file of one column, an empty row could be a missing value.
    is_lone = len(table.head()[-1].cells) == 1 and len(series) == 1 and not reading.times
    places = times.values if times else series[0].lines if is_lone else np.arange(len(series[0].cells))
    found = []
    for column in series:
        rows, values = _values(table, column, marks, declared)
        n_filled, at = 0, places[rows]
        if not is_even(np.sort(at)):
            steps = np.diff(np.sort(at))
            gaps = np.maximum(np.rint(steps / np.quantile(steps, 0.25, method="lower")) - 1, 0).astype(int)
            n_filled, needed = int(gaps.sum()), max(int(gaps.max()), 1)
            if needed > max_gap:
                fault = f"lacks {needed} point{'s' * (needed > 1)} before this row" if n_filled else "has uneven times"
                advice = f"pass {say(max_gap=needed)} to join its points by straight lines"
                advice += f", or {in_order}" if times or is_lone else ", or use a part of it"
                line = column.lines[rows[at.argsort()[steps.argmax() + 1]]]
                raise table.fault(line, f"the series {column.label!r} {fault}: {advice}")
        own = times and Times(times.name, at, times.dates and [times.dates[row] for row in rows])
        found.append(NamedSeries(column.name, evenly_spaced(at, values), own, n_filled))
    return found


def _times(table: Table, parts: list[Column], in_order: str, *, is_chosen: bool) -> Times:
    values = times_in(table, parts, lambda times: is_even(np.sort(times)))
    texts = [" ".join(row) for row in zip(*(part.cells for part in parts), strict=True)]
    for row in np.setdiff1d(np.arange(len(values)), np.unique(values, return_index=True)[1])[:1]:
        mend = f"keep one row for each time and a column for each series, or pass {in_order}"
        raise table.fault(parts[0].lines[row], f"the time {texts[row]!r} is there twice: {mend}")
    if not is_chosen and goes_round(parts, values) and not runs_one_way(values):
        advice = f"{in_order}, or {table.say(times=labels_of(parts))} to sort them"
        raise unclear(table, parts, "the times go back, and may have passed midnight or a new year", advice)
    are_numbers = len(parts) == 1 and parts[0].is_numeric and values[0] == parts[0].numbers(table, "the time")[0]
    return Times(" ".join(part.name for part in parts if part.name) or None, values, None if are_numbers else texts)


def _values(table: Table, column: Column, marks: set[str], declared: list[float]) -> tuple[Array, Array]:
    """Return the rows that have a value, and the values. Refuse a number that could be a mark of a missing one."""
    rows = np.flatnonzero([cell not in NO_VALUE and cell not in marks for cell in map(str.lower, column.cells)])
    cells, lines = column.cells[rows], column.lines[rows]
    word = next((cell for cell in cells if not is_number(cell)), "MARK")
    mend = f"pass {table.say(missing=[word[:40]])} if it marks a missing value"
    values = Column(None, 0, cells, lines).numbers(table, f"in {column.label!r}, the value", mend)
    is_value = ~np.isin(values, [float(mark) for mark in marks if _NUMBER.fullmatch(mark)])
    rows, values, lines = rows[is_value], values[is_value], lines[is_value]
    if fault := fault_in(values):
        mend = f"or choose others with {table.say(columns=['NAME'])}"
        raise table.fault(column.lines[0], f"the series {column.label!r} {fault}, {mend}")
    for value in () if "none" in marks else (values.min(), values.max(), *declared):
        rest, text = values[values != value], f"{value:.15g}"
        is_odd = _NINES.fullmatch(text) and len(set(rest[:200])) > 1 and np.abs(rest - value).min() > np.ptp(rest) / 2
        if (is_odd or value in declared) and len(rest) < len(values):
            advice = f"pass {table.say(missing=[text])} if it does, or {table.say(missing=['none'])} if it is a value"
            raise table.fault(lines[(values == value).argmax()], f"{text} could mark a missing value: {advice}")
    return rows, values
