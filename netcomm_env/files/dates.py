"""Reads dates and times of day."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.tables import Table

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LOOKS_LIKE_DATE = re.compile(
    rf"\d+[-/.] ?\d+[-/.] ?\d+|\d{{4}}[-/ ]?[-/qmw]\d|\d+[-/]\d{{4}}|q\d\W?\d{{4}}|\d+:\d\d"
    rf"|(\w+,? )?(\d+\W*)?({'|'.join(MONTHS)})[a-z]*\W+\d|\d{{8}}t",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?$", re.IGNORECASE)
_QUARTER = re.compile(r"(\d{4})\W?Q([1-4])|Q([1-4])\W?(\d{4})", re.IGNORECASE)
_FORMATS = (
    *(f"{order} {year}" for order in ("%d %m", "%m %d", "%d %b", "%b %d", "%b") for year in ("%Y", "%y")),
    *("%Y %m %d", "%Y %m", "%YM%m", "%m %Y", "%Y %b", "%Y %b %d", "%b", ""),
)


def is_date(cell: str) -> bool:
    """Tell whether a cell looks like a date or a time of day, valid or not."""
    return bool(_LOOKS_LIKE_DATE.match(cell)) and not re.fullmatch(r"\d{1,3}(\.\d{3})+(,\d*)?", cell)


def is_time_of_day(cell: str) -> bool:
    """Tell whether a cell gives a time with no date."""
    return bool(_CLOCK.match(cell))


def dates_in(table: Table, cells: Array, lines: Array) -> list[Array]:
    """Return the cells as seconds, once for each format that fits them all, such as day first and month first."""
    import pandas as pd

    (codes, distinct), readings, furthest = pd.factorize(cells), [], 0
    for form in (None, *_FORMATS):
        seconds: list[float] = []
        with suppress(ValueError):
            seconds.extend(_seconds(cell, form) for cell in distinct)
            readings.append(np.array(seconds)[codes])
        furthest = max(furthest, len(seconds))
        if readings and form is None:  # ISO 8601 means one thing only.
            break
    if not readings:
        fault = f"{distinct[furthest][:40]!r} is not a date like those above it: write it as 2024-01-31"
        raise table.fault(lines[(codes == furthest).argmax()], fault)
    return readings


def _seconds(cell: str, form: str | None) -> float:
    # Not with pandas, whose dates begin in 1677, after the longest records of weather and prices.
    if form is None:
        moment = datetime.fromisoformat(cell.removesuffix(" UTC"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    since_midnight = 0.0
    if clock := _CLOCK.search(cell):
        hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
        since_midnight = 3600 * hour + 60 * int(clock[2]) + float(clock[3] or 0)
        cell = cell[: clock.start()]
    elif not cell:
        raise ValueError("the date is missing")
    if quarter := _QUARTER.fullmatch(cell):
        cell = f"{quarter[1] or quarter[4]} {3 * int(quarter[2] or quarter[3])}"
    words = [word[:3] if word.isalpha() else word for word in re.findall(r"\w+", cell)]
    return datetime.strptime(" ".join(words), form).replace(tzinfo=UTC).timestamp() + since_midnight
