"""Reads a user's objects and their attributes from a .npy file or a text table, with a row for each object."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.columns import (
    NO_VALUE,
    Column,
    below_titles,
    choose,
    columns_of,
    counts_up,
    header_or_data,
    is_word,
    labels_of,
    unclear,
)
from netcomm_env.files.names import two_spellings
from netcomm_env.files.tables import FilePath, Spelling, Table, as_text, read_bytes

MAX_BYTES = 400_000_000
_NAMES = re.compile(r"object|item|word|name|file(name|path)?|path|image")
_CLASSES = re.compile(r"label|class|target|category|kind|type|species|cluster|group|code|number|no|nr")
_UNKNOWN = re.compile(r"-+|–|-9+|none|unknown|missing|#\S+[!?]", re.IGNORECASE)

Chosen = Sequence[str | int] | None
Named = tuple[Array, tuple[str, ...] | None]
"""Values, and the names of their objects or attributes if the file has any."""


def read_objects(path: FilePath, chosen: Chosen = None, header: bool | None = None, prefix: str = "object_") -> Named:
    """Return a file's features, shape (objects, features): the `chosen` columns, or all but the rows' names."""
    if not isinstance(table := _opened(path, chosen, prefix), Table):
        return table, None
    grid = below_titles(table)
    line, first = grid.row(0)
    # word2vec and fastText start with the counts of words and features.
    if header is not False and first in ([str(len(grid) - 1), str(grid.width - named)] for named in (0, 1)):
        if header is None and grid.width == 2:
            raise header_or_data(table, line, first, "the counts of objects and features")
        grid, header = grid[1:], False
    columns = columns_of(table, grid, header)
    features = _choose(table, columns, chosen, first_names=columns[0].kind == "word")
    for column in () if chosen or len(features) == 1 else features:
        is_edge = column.kind == "whole" and column in (columns[0], columns[-1])
        stands_out = is_edge and not column.name and all(c.kind == "number" for c in features if c is not column)
        numbers_rows = is_edge and column is columns[0] and len(column.cells) > 3 and _rises(column)
        if column.kind in ("word", "date") or stands_out or numbers_rows or _CLASSES.fullmatch(column.key):
            raise _doubt(table, columns, features, column, "could hold names or classes, and not a feature")
    words = (c.cells for c in columns if c.kind == "word" and c not in features and len(set(c.cells)) == len(c.cells))
    values = table.numbers(np.stack([column.cells for column in features], axis=1), columns[0].lines, "the feature")
    return values, tuple(map(str, next(words, ()))) or None


def read_alike(path: FilePath, chosen: Chosen, prefix: str, known: Sequence[str] | None) -> Array:
    """Return further numbers for the same objects. If both files name them, the rows are put in the `known` order."""
    values, names = read_objects(path, chosen, prefix=prefix)
    if not (names and known):
        return values
    if odd := set(names) ^ set(known):
        raise ValueError(f"{path} must name the same objects as the game has, but only one of them has {min(odd)!r}")
    rows = {name: row for row, name in enumerate(names)}
    return np.asarray(values[[rows[name] for name in known]])


def read_attributes(path: FilePath, count: int, chosen: Chosen = None) -> Named:
    """Return the attributes of `count` objects in a file, as numbers or words: shape (count, attributes)."""
    if not isinstance(table := _opened(path, chosen, "object_attribute_"), Table):
        return table, None
    grid = below_titles(table)
    # A value could be any word, so a header shows in that none of its cells comes again in its column.
    first = grid.row(0).cells
    is_new = not (grid.cells[1:] == grid.cells[0])[:, : len(first)].any()
    is_spare = len(grid) == count + 1 and (is_new or counts_up(first, [0]))
    columns = columns_of(table, grid, is_spare or not first[0] or (is_new and all(map(is_word, first))))
    if (found := len(lines := columns[0].lines)) != count:
        below, mend = " below its header" * (found < len(grid)), "give a header, then a row for each"
        raise ValueError(f"{path} has the attributes of {found:,} objects{below}, but there are {count:,}: {mend}")
    attributes = _choose(table, columns, chosen, first_names=False)
    for column in attributes:
        for line in lines[[cell.lower() in NO_VALUE for cell in column.cells]]:
            raise table.fault(line, f"attribute {column.label!r} is missing: give it a value, or remove the object")
        if both := two_spellings(values := dict.fromkeys(column.cells), shortest=1):
            raise ValueError(f"{path}: {both} could be one value or two: spell them alike, or rename one")
        for mark in () if chosen else filter(_UNKNOWN.fullmatch, values):
            doubt = f"has {mark!r} on line {lines[column.cells == mark][0]}, which could mark a missing value"
            raise _doubt(table, columns, attributes, column, doubt)
        if not chosen and len(attributes) > 1 and len(values) > max(3, 0.75 * count):
            raise _doubt(table, columns, attributes, column, "hardly repeats, so it could hold the objects' names")
    cells = np.array([c.numbers(table, "the attribute") if c.is_numeric else c.cells for c in attributes], object).T
    names = tuple(dict.fromkeys(column.name for column in attributes if column.name))
    return cells, names if len(names) == len(attributes) else None


def _choose(table: Table, columns: list[Column], chosen: Chosen, *, first_names: bool) -> list[Column]:
    """Return the chosen columns, or else all but those that name the rows."""
    if chosen:
        return choose(table, columns, chosen)
    names = [c for c in columns if c.is_id or _NAMES.fullmatch(c.key) or (first_names and c is columns[0])]
    names = [column for column in names if column.kind != "number"]
    for column in names if len(names) < len(columns) else ():
        values, counts = np.unique(column.cells, return_counts=True)
        if counts.max() > 1:
            rest = [other for other in columns if other is column or other not in names]
            raise _doubt(
                table, columns, rest, column, f"seems to name the rows, but {values[counts.argmax()]!r} repeats"
            )
    return [column for column in columns if column not in names] or columns


def _rises(column: Column) -> bool:
    return all(map(str.isdecimal, column.cells)) and bool((np.diff(column.cells.astype(float)) > 0).all())


def _doubt(table: Table, columns: list[Column], kept: list[Column], column: Column, doubt: str) -> ValueError:
    rest = labels_of([other for other in kept if other is not column])
    advice = f"{table.say(columns=rest)} to leave it out, or list it too"
    return unclear(table, columns, f"column {column.label!r} {doubt}", advice)


def _opened(path: FilePath, chosen: Chosen, prefix: str) -> Array | Table:
    if not Path(path).is_file():
        raise ValueError(f"there is no file {path}: give the path of a .npy or CSV file, or an array")
    content = read_bytes(path, MAX_BYTES)
    if content.startswith((b"PK", b"\x80")) and b"\0" in content:
        raise ValueError(f"{path} is an archive, a workbook or a pickle: save one array with numpy.save, or a CSV")
    if content.startswith(b"\x93NUMPY"):
        if chosen:
            raise ValueError(f"{prefix}columns is for a text table, and {path} is an array: leave it out")
        try:
            return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
        except (ValueError, EOFError) as error:
            raise ValueError(f"{path} cannot be read ({error}): save a plain array again with numpy.save") from error
    return Table(path, as_text(path, content), Spelling(prefix, prefix.replace("_", "-")))
