"""A set of patterns, with what is known of where each came from."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from pattern_env.gp import MAX_POINTS, MIN_POINTS, GaussianProcess, SpectralMixture

COMPOSITIONAL, SPECTRAL, USERS = 1, 0, -1
"""The values of `PatternSet.kinds`."""

LOW, HIGH = 0.1, 0.9
"""Every pattern spans these heights, on a canvas of 0 to 1."""

NOISE_SD = 0.005
"""The noise on generated patterns, in canvas heights. Both classes have it, so roughness tells nothing."""

MAX_VALUES = 2**25
"""The most heights that a set may hold."""


@dataclass(frozen=True, eq=False, repr=False)
class PatternSet:
    """Patterns at evenly spaced x in [0, 1]. Every array is read-only, and has a row for each pattern."""

    values: Array
    """The heights, float32, shape (n, n_points)."""
    kinds: Array
    """1 for compositional, 0 for spectral, -1 for a user's series."""
    structures: Array
    """The index in `GRAMMAR` of the generating kernel, or -1."""
    kernels: Array
    """The generating kernel, which several patterns may share, or None for a user's series."""
    scales: Array
    """A pattern is `scale * draw + shift`, plus noise. NaN for a user's series."""
    shifts: Array

    def __post_init__(self) -> None:
        for column in self._columns():
            column.setflags(write=False)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"PatternSet({len(self):,} patterns of {self.n_points} points)"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return PatternSet, self._columns()  # Through the constructor, so that copies are read-only too.

    @property
    def n_points(self) -> int:
        """The number of points in each pattern."""
        return int(self.values.shape[1])

    def subset(self, indices: ArrayLike | slice) -> "PatternSet":
        """Return the patterns at `indices`, in that order. A slice or a boolean mask works too."""
        try:
            rows = np.atleast_1d(np.arange(len(self))[indices])  # type: ignore[index]
        except IndexError as error:
            raise ValueError(f"the indices do not fit a set of {len(self):,} patterns: {error}") from error
        return PatternSet(*(column[rows.ravel()] for column in self._columns()))

    def process(self, index: int) -> GaussianProcess | None:
        """Return the GP that generated one pattern, on the canvas's scale, or None for a user's series."""
        if self.kernels[index] is None:
            return None
        constant = SpectralMixture([self.scales[index] ** 2], frequencies=[0], bandwidths=[0])
        return GaussianProcess(self.kernels[index] * constant, NOISE_SD, mean=float(self.shifts[index]))

    def _columns(self) -> tuple[Array, ...]:
        return tuple(getattr(self, item.name) for item in fields(self))


def interleave(first: PatternSet, second: PatternSet) -> PatternSet:
    """Return the patterns of two sets of one size, taken in turn."""
    pairs = (np.stack(columns, axis=1) for columns in zip(first._columns(), second._columns(), strict=True))
    return PatternSet(*(pair.reshape(-1, *pair.shape[2:]) for pair in pairs))


def canvas_map(series: Array) -> tuple[Array, Array]:
    """Return the scale and shift, each (n, 1), that make each of `series` (n, n_points) span LOW to HIGH."""
    lowest = series.min(1, keepdims=True)
    scale = (HIGH - LOW) / (series.max(1, keepdims=True) - lowest)
    return scale, LOW - scale * lowest


def checked_size(count: int, n_points: int, *, paired: bool = False) -> tuple[int, int]:
    """Return the size of a set as ints, unless it is past the limits, or odd where the classes are `paired`."""
    count = checked("count", count, int, low=1)
    n_points = checked("n_points", n_points, int, low=MIN_POINTS, high=MAX_POINTS)
    if count * n_points > MAX_VALUES:
        raise ValueError(
            f"{count:,} patterns of {n_points} points are past the limit of {MAX_VALUES:,} values: "
            f"use at most {MAX_VALUES // n_points:,} patterns, or fewer points"
        )
    if paired and count % 2:
        raise ValueError(f"count must be even for half of the patterns to be of each class, not {count:,}")
    return count, n_points
