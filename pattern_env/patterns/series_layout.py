"""Finds the header and the data in a table, and which way its series run."""

import itertools
import re
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.tables import Row, Table, column_key, counts_rows, is_number
from pattern_env.gp import MIN_POINTS
from pattern_env.patterns.dates import is_date

Layout = Literal["columns", "rows"]

_SAMPLE = 200
_UNIT_MARKS = "$€£¥% "
_NOT_KNOWN = {"nan", "na", "n/a", "null", "inf"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_SUMMARIES = {"total", "sum", "mean", "average"}


class Column(NamedTuple):
    """A run of cells down or across a table, with the line of each. `name` is None if there is no header."""

    name: str | None
    cells: list[str]
    lines: list[int]

    def holds_numbers(self) -> bool:
        """Tell whether the cells are meant as numbers: a few may still be mistyped or missing."""
        filled = list(itertools.islice(filter(None, self.cells), _SAMPLE))
        return any(map(_is_value, filled)) and 4 * sum(map(_is_value, filled)) >= len(filled)

    def holds_dates(self) -> bool:
        """Tell whether most cells look like dates or times of day."""
        return 2 * sum(map(is_date, self.cells[:_SAMPLE])) > len(self.cells[:_SAMPLE])

    def numbers(self, table: Table, what: str) -> Array:
        """Return the cells' values, or raise the fault of the first that is not a number."""
        cells = [cell.strip(_UNIT_MARKS) for cell in self.cells]
        first_lines: dict[str, int] = {}
        for cell, line in zip(cells, self.lines, strict=True):
            first_lines.setdefault(cell, line)
        values = table.numbers(first_lines, what)
        return np.array([values[cell] for cell in cells])


def find_columns(table: Table, layout: Layout | None) -> list[Column]:
    """Return the table's data as one `Column` for each series, time or set of labels."""
    header, body = _header_and_body(table)
    if layout is None and _split_at_decimal_commas(table, header, body):
        table.separator = ";"
        header, body = _header_and_body(table)
    width = max(len(row.cells) for row in body)
    if header and len(header.cells) == width - 1 and header.cells[0] and _has_row_names(body):
        header = Row(header.line, ["", *header.cells])  # R writes no header cell above its row names.
    if header:
        for row in body:
            table.check_width(row, len(header.cells))
    lines = [row.line for row in body]
    columns = [Column(header and header.cell(i), [row.cell(i) for row in body], lines) for i in range(width)]
    if (layout or _find_layout(table, header, body, columns)) == "columns":
        return columns

    labelled = _has_row_names(body) or (header is not None and not _is_datum(header.cells[0]))
    series = [
        Column(
            row.cells[0] if labelled else None,
            [row.cell(i) for i in range(labelled, width)],
            [row.line] * (width - labelled),
        )
        for row in ([header] if header else []) + body
    ]
    return [series[0]._replace(name="time"), *series[1:]] if header and _is_datum(header.cells[-1]) else series


def _header_and_body(table: Table) -> tuple[Row | None, list[Row]]:
    rows = list(table.rows())
    sample = [row for row in rows[:_SAMPLE] if any(map(_is_value, row.cells))]
    if not sample:
        raise ValueError(f"{table.path} holds no numbers: save one value on each line, or a table of them")
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    # Titles and headers may hold numbers too, but they start with a word where the data does not.
    labelled = 2 * sum(_is_datum(row.cells[0]) for row in sample) < len(sample)
    start = rows.index(next(row for row in sample if labelled or _is_datum(row.cells[0])))
    while start and not labelled and is_date(rows[start - 1].cells[0]) and is_date(rows[start].cells[0]):
        start -= 1  # A date whose value is missing.
    above, body = rows[:start], rows[start:]
    for line, comment in table.comments():
        if error := _SPREADSHEET_ERROR.match(comment):
            raise table.fault(line, f"{error[0]} is not a number: put a number there, or remove the row")
    if width == 1 and table.separator == " ":
        above = [Row(row.line, [" ".join(row.cells)]) for row in above]
    if width == 1 and len(above) > 1 and re.search(r"(^|\s)\W?\d+\W\d+\W?$", above[-1].cells[0]):
        body.insert(0, above.pop())  # A mistyped first value, which must not pass for the header.
    while width > 1 and len(body[-1].cells) == 1 and not _is_datum(body[-1].cells[0]):
        body.pop()  # A note below the table.
    if column_key(body[-1].cells[0]) in _SUMMARIES:
        raise table.fault(body[-1].line, f"the row {body[-1].cells[0]!r} is not a point of the series: remove it")
    if len(body) > 1 and _is_header_of_numbers(table, body, labelled, bool(above)):
        return body[0], body[1:]
    if not above:
        above = [row for row in table.header_candidates()[-1:] if row.line < body[0].line and len(row.cells) == width]
    is_title = above and len(above[-1].cells) < width - _has_row_names(body) and not _could_be_decimals(body)
    return (above[-1] if above and not is_title else None), body


def _is_header_of_numbers(table: Table, body: list[Row], labelled: bool, has_words_above: bool) -> bool:
    """Tell whether the first row is years or dates above labelled rows, or pandas's column numbers."""
    first, rest = body[0], body[1:_SAMPLE]
    times = first.cells[labelled:]
    if len(times) >= MIN_POINTS and all(cell.isdecimal() for cell in times):
        steps = {int(after) - int(before) for before, after in itertools.pairwise(times)}
        return len(steps) == 1 and steps != {0}
    if has_words_above or times != [str(number) for number in range(len(times))]:
        return False
    if len(times) > 2 or not first.cells[0]:
        return True
    if any(cell.lstrip("-").isdecimal() for row in rest for cell in row.cells):
        return False
    if len(first.cells) > 1:
        return True
    column = Column(None, [row.cells[0] for row in body], [row.line for row in body])
    jumps = np.abs(np.diff(column.numbers(table, "the value")))
    if len(jumps) > 1 and jumps[0] > 2 * jumps[1:].max():
        raise table.fault(first.line, "0 could be a value or pandas's header: write 0.0, or put a name in its place")
    return False


def _could_be_decimals(body: list[Row]) -> bool:
    """Tell whether each row could be one number with a decimal comma, rather than a count and a value."""
    if not all(re.fullmatch(r"[-+−]?\d+(,\d+([eE][-+]?\d+)?)?", ",".join(row.cells)) for row in body):
        return False
    steps = np.diff([int(row.cells[0].replace("−", "-")) for row in body])
    return any(len(row.cells) == 2 for row in body) and not ((steps > 0).all() or (steps < 0).all())


def _split_at_decimal_commas(table: Table, header: Row | None, body: list[Row]) -> bool:
    if table.separator != "," or (header and len(header.cells) > 1) or not _could_be_decimals(body):
        return False
    if header is None:
        row = next(row for row in body if len(row.cells) == 2)
        raise table.fault(
            row.line, f"{','.join(row.cells)} could be one number or two: add a header that names each column"
        )
    return True


def _find_layout(table: Table, header: Row | None, body: list[Row], columns: list[Column]) -> Layout:
    values = [column for column in columns[_has_row_names(body) :] if column.holds_numbers()]
    names = header.cells[1:] if header else []
    if len(values) < MIN_POINTS:
        return "columns"
    if {"jan", "dec"} <= {column_key(name)[:3] for name in names}:
        if any(column.holds_dates() for column in columns) or column_key(columns[0].name or "") == "year":
            raise table.fault(
                body[0].line, 'the rows are years of months: put the months in one column, or pass layout="rows"'
            )
        return "rows"
    if any(column.holds_dates() for column in columns):
        return "columns"
    if len(body) < MIN_POINTS or (names and is_date(names[-1])):
        return "rows"
    if names and not re.search(r"\d$", names[-1]):
        return "columns"

    # Nothing is named, so the series must be both the longer and the smoother way across the table.
    corner = [column._replace(cells=column.cells[:_SAMPLE], lines=column.lines[:_SAMPLE]) for column in values]
    full = [column.numbers(table, "the value") for column in corner[:_SAMPLE] if all(map(_is_value, column.cells))]
    if len(full) >= MIN_POINTS:
        down, across = _roughness(np.array(full)), _roughness(np.array(full).T)
        if len(body) > len(values) and down < across:
            return "columns"
        if len(body) < len(values) and across < down:
            return "rows"
    raise table.fault(
        body[0].line,
        f"the table could hold {len(values):,} series as columns or {len(body):,} as rows: "
        'pass layout="columns" or layout="rows" to from_series',
    )


def _roughness(series: Array) -> float:
    """Return the typical step along the rows of `series`, relative to their spread."""
    return float(np.median(np.abs(np.diff(series)).mean(1) / np.maximum(series.std(1), np.finfo(float).tiny)))


def _has_row_names(body: list[Row]) -> bool:
    return len(body[-1].cells) > 1 and (not _is_datum(body[-1].cells[0]) or (len(body) > 1 and counts_rows(body)))


def _is_value(cell: str) -> bool:
    return is_number(cell.strip(_UNIT_MARKS).replace("−", "-")) or cell.lower().lstrip("-") in _NOT_KNOWN


def _is_datum(cell: str) -> bool:
    return _is_value(cell) or is_date(cell)
