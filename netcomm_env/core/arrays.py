"""Array types and helpers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def mean_of_known(values: Array, axis: int | None = None) -> Any:
    """Return the mean of the entries that are not NaN; NaN, without a warning, where there are none."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0.0).sum(axis) / known.sum(axis)


def means(each: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return each metric's `mean_of_known` over several sets of metrics."""
    names = dict.fromkeys(name for metrics in each for name in metrics)
    return {name: float(mean_of_known(np.array([metrics.get(name, np.nan) for metrics in each]))) for name in names}


def shares(counts: Array) -> Array:
    """Return `counts` scaled to sum to 1 along the last axis; NaN where they sum to 0."""
    with np.errstate(invalid="ignore"):
        return np.asarray(counts / counts.sum(-1, keepdims=True))


def columns_of(rounds: Array) -> dict[str, Array]:
    """Return a structured array's fields by name."""
    return {name: rounds[name] for name in rounds.dtype.names or ()}


def rows_of(columns: Mapping[str, Array]) -> Array:
    """Return columns of equal length as one structured array: the reverse of `columns_of`."""
    first = next(iter(columns.values()))
    rows = np.empty(len(first), [(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
    for name, column in columns.items():
        rows[name] = column
    return rows


def rows_in(batch: Any, rows: Any) -> Any:
    """Return some rows of an array, or of each array in a dict."""
    return {key: rows_in(part, rows) for key, part in batch.items()} if isinstance(batch, Mapping) else batch[rows]


def distinct_rows(columns: Sequence[ArrayLike]) -> tuple[Array, Array]:
    """Return the first row of each distinct combination of values in `columns`, and each row's place among those."""
    arrays = [np.asarray(column) for column in columns]
    rows = [np.ascontiguousarray(each.astype(str) if each.dtype == object else each) for each in arrays]
    as_bytes = np.hstack([each.reshape(len(each), -1).view(np.uint8) for each in rows])
    keys = np.frombuffer(as_bytes.tobytes(), (np.void, as_bytes.shape[1]))
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, places


def widened(columns: dict[str, Array]) -> dict[str, Array]:
    """Return copies in 64-bit types. Arithmetic on a log's uint8 columns would wrap round without a word."""
    wide = {"f": float, "i": int, "u": int}
    return {name: column.astype(wide.get(column.dtype.kind, column.dtype)) for name, column in columns.items()}


class GrowingArray:
    """Rows appended a few at a time, in amortised constant time."""

    def __init__(self, row_shape: tuple[int, ...], dtype: Any) -> None:
        self._rows = np.empty((16, *row_shape), dtype)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def extend(self, rows: Array) -> None:
        """Copy `rows` to the end."""
        end = self._count + len(rows)
        while end > len(self._rows):
            self._rows = np.concatenate([self._rows, np.empty_like(self._rows)])
        self._rows[self._count : end] = rows
        self._count = end

    @property
    def rows(self) -> Array:
        """A view of the rows so far, shape (count, *row_shape)."""
        return self._rows[: self._count]


def as_numbers(name: str, values: ArrayLike) -> Array:
    """Return `values` as float64, or raise a ValueError that names them."""
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be numbers, in rows of equal length ({error})") from error
