"""CSV files in which no text can be taken for a formula."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from netcomm_env.core.arrays import Array

_BLOCK = 100_000


def rows_as_csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """Return rows that all have the same keys. None and NaN are empty cells."""
    header = list(rows[0]) if rows else []
    return _lines([header, *([row[name] for name in header] for row in rows)])


def log_as_csv(log: Mapping[str, Array]) -> bytes:
    """Return a log. A column with several values a round becomes `name_0`, `name_1`, ..."""
    flat: dict[str, Array] = {}
    for name, column in log.items():
        parts = enumerate(column.reshape(len(column), math.prod(column.shape[1:])).T)
        flat |= {name: column} if column.ndim == 1 else {f"{name}_{at}": part for at, part in parts}
    starts = range(0, len(next(iter(flat.values()))), _BLOCK)
    blocks = (zip(*(column[at : at + _BLOCK] for column in flat.values()), strict=True) for at in starts)
    return b"".join([_lines([flat]), *map(_lines, blocks)])


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode()


def _inert(value: Any) -> Any:
    if isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return None if value != value else value
