"""Reads a user's objects and their attributes from a .npy file or a text table, with a row for each object."""

import io
import os
from pathlib import Path

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.tables import Row, Table, as_text, column_key, counts_rows, is_number, read_bytes

MAX_BYTES = 400_000_000
_LABEL_NAMES = {"", "id", "index", "row", "unnamed0", "rownames", "object", "name", "file", "filename", "path", "image"}


def read_objects(path: str | os.PathLike[str]) -> Array:
    """Return the features in a file, shape (objects, features). A header and a first column of names are dropped."""
    table = _opened(path)
    if not isinstance(table, Table):
        return table
    rows = list(table.rows())
    first, is_whole = rows[0].cells, all(cell.isdecimal() for row in rows[1:] for cell in row.cells)
    if _numbers_columns(first) and is_whole:
        raise table.fault(rows[0].line, "this could be an object or the columns' numbers: give a header of words")
    has_header = _numbers_columns(first) or not first[0] or not any(map(is_number, first[1:] or first))
    header, rows = _headed(table, rows, has_header)
    if _has_labels(header, rows) or not any(is_number(row.cells[0]) for row in rows):
        rows = [Row(row.line, row.cells[1:]) for row in rows]
    elif len(rows) > 3 and len(rows[0].cells) > 1 and counts_rows(rows):
        raise table.fault(rows[0].line, "the first column numbers the rows: remove it, or call it id in a header")
    width = max(len(row.cells) for row in rows)
    lines = {row.cell(column): row.line for row in reversed(rows) for column in range(width)}
    numbers = table.numbers(lines, "the feature")
    return np.array([[numbers[cell] for cell in row.cells] for row in rows])


def read_attributes(path: str | os.PathLike[str], count: int) -> Array:
    """Return the attributes of `count` objects in a file, as numbers or words: shape (count, attributes)."""
    table = _opened(path)
    if not isinstance(table, Table):
        return table
    rows = list(table.rows())
    first = rows[0].cells
    # A value could be any word, so a header shows in that none of its cells comes again in its column.
    is_new = not any(row.cell(column) == cell for row in rows[1:] for column, cell in enumerate(first))
    is_sure = not first[0] or (is_new and not any(map(is_number, first)))
    header, rows = _headed(table, rows, is_sure or (len(rows) == count + 1 and (is_new or _numbers_columns(first, 1))))
    if len(rows) != count:
        raise ValueError(
            f"{path} has the attributes of {len(rows):,} objects{' below its header' * bool(header)}, but there are "
            f"{count:,}: give a header, then a row for each"
        )
    start = int(_has_labels(header, rows))
    if not start and len(rows[0].cells) > 1 and len({row.cells[0] for row in rows}) == count > 3:
        raise table.fault(rows[0].line, "the first column names the rows: remove it, or call it id in a header")
    columns = []
    for column in range(start, max(len(header or ()), *(len(row.cells) for row in rows))):
        if gaps := [row for row in rows if row.cell(column) in ("", "NA", "NaN", "nan")]:
            raise table.fault(gaps[0].line, "an attribute is missing: give it a value, or remove the object")
        cells = [row.cells[column] for row in rows]
        if all(map(is_number, cells)):
            numbers = table.numbers({row.cells[column]: row.line for row in rows}, "the attribute")
            columns.append(np.array([numbers[cell] for cell in cells], object))
        else:
            columns.append(np.array(cells, object))
    return np.array(columns).T


def _opened(path: str | os.PathLike[str]) -> Array | Table:
    if not Path(path).is_file():
        raise ValueError(f"there is no file {path}: give the path of a .npy or CSV file, or an array")
    content = read_bytes(path, MAX_BYTES)
    if content.startswith((b"PK", b"\x80")) and b"\0" in content:
        raise ValueError(f"{path} is an archive, a workbook or a pickle: save one array with numpy.save, or a CSV")
    if content.startswith(b"\x93NUMPY"):
        try:
            return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
        except (ValueError, EOFError) as error:
            raise ValueError(f"{path} cannot be read ({error}): save a plain array again with numpy.save") from error
    table = Table(path, as_text(path, content))
    if next(table.rows(), None) is None:
        raise ValueError(f"{path} is empty: give it a row for each object")
    return table


def _headed(table: Table, rows: list[Row], has_header: bool) -> tuple[list[str] | None, list[Row]]:
    """Return the header, if there is one, and the rows below it."""
    if not has_header:
        return None, rows
    if len(rows) < 2:
        raise table.fault(rows[0].line, "there is only a header: add a row for each object")
    return rows[0].cells, rows[1:]


def _has_labels(header: list[str] | None, rows: list[Row]) -> bool:
    """Tell whether the header marks the first column as the rows' names. R leaves that column's cell out."""
    if header is None or len(rows[0].cells) < 2 or len({row.cells[0] for row in rows}) < len(rows):
        return False
    return column_key(header[0]) in _LABEL_NAMES or all(len(row.cells) == len(header) + 1 for row in rows)


def _numbers_columns(cells: list[str], fewest: int = 2) -> bool:
    """Tell whether a row is 0, 1, 2 and so on, which is the header that pandas gives to an array."""
    return len(cells) >= fewest and cells == [str(number) for number in range(len(cells))]
