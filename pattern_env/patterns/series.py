"""Turns users' own series into patterns."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, as_numbers
from pattern_env.patterns.resampling import fault_in, resample
from pattern_env.patterns.series_files import read_series
from pattern_env.patterns.series_layout import Layout
from pattern_env.patterns.sets import USERS, PatternSet, canvas_map, checked_size


def from_series(
    source: ArrayLike | str | os.PathLike[str],
    *,
    n_points: int = 100,
    layout: Layout | None = None,
    columns: Sequence[str | int] | None = None,
    missing: Sequence[str | float] | str | float | None = None,
    **reading: Any,
) -> PatternSet:
    """Return a pattern for each series, resampled to `n_points` and scaled to span 0.1 to 0.9.

    `source` is one evenly spaced series, rows of series (their lengths may differ), or the path of a file.
    `layout`, `columns`, `missing` and further keywords are those of `read_series`, and apply only to a file.
    """
    reading |= {"layout": layout, "columns": columns, "missing": missing}
    if isinstance(source, str | os.PathLike):
        rows = read_series(source, **reading)
    elif given := [name for name, value in reading.items() if value is not None]:
        raise ValueError(f"{given[0]} can apply only to a file: give an array with one series in each row")
    else:
        rows = _rows(source)
    count, n_points = checked_size(len(rows), n_points)
    values = np.empty((count, n_points))
    for index, row in enumerate(rows):
        name = f"series {index}" if count > 1 else "the series"
        if fault := fault_in(row):
            raise ValueError(f"{name} {fault}")
        row = row / np.abs(row).max()
        values[index] = resample((row - row.min()) / np.ptp(row), n_points)
        if np.ptp(values[index]) < 1e-9:
            raise ValueError(f"{name} is constant once averaged down to {n_points} points: use a shorter part of it")
    scale, shift = canvas_map(values)
    heights = (scale * values + shift).astype(np.float32)
    unknown = np.full(count, np.nan)
    return PatternSet(heights, np.full(count, USERS), np.full(count, -1), np.full(count, None), unknown, unknown)


def _rows(source: ArrayLike) -> list[Array]:
    if isinstance(source, list | tuple) and source and all(np.iterable(row) for row in source):
        rows = [as_numbers("a series", row) for row in source]
        if any(row.shape != rows[0].shape for row in rows) and all(row.ndim == 1 for row in rows):
            return rows
    array = as_numbers("a series", source)
    if array.ndim not in (1, 2):
        raise ValueError(f"give one series or rows of series, not an array of shape {array.shape}")
    if array.ndim == 1 or array.shape[1] == 1 or not array.size:
        return [array.ravel()]
    # A DataFrame, unlike an array, has a series in each column.
    return list(array.T if hasattr(source, "columns") else array)
