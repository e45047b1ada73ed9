"""What every reward offers an environment, and the checks on drawings that they share."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import override

from netcomm_env.core.arrays import Array, as_numbers
from pattern_env.curves import checked_dots, curves_through, dots_to_curve

Reward = Callable[[Array, Array, Array], float]
"""A user's reward: given a pattern (n_points,) and the dots' x and y (dots,), it returns a number."""

MAX_DOTS = 1000


class Scorer(ABC):
    """Scores drawings against fixed `patterns` (n, n_points). `n_dots` is the size of an even drawing."""

    def __init__(self, patterns: Array, n_dots: int) -> None:
        self.patterns, self.n_dots = patterns, n_dots
        self.grid, self.even_x = np.linspace(0, 1, patterns.shape[1]), np.linspace(0, 1, n_dots)

    def even(self, indices: ArrayLike, heights: ArrayLike) -> Array:
        """Return the scores, float64 (n,), of `heights` (n, n_dots) at evenly spaced x against `indices` (n,)."""
        indices = self._checked_indices(indices)
        if not (isinstance(heights, np.ndarray) and heights.dtype == np.float32):
            heights = as_numbers("the heights", heights)
        if indices.ndim != 1 or heights.shape != (len(indices), self.n_dots):
            raise ValueError(
                f"give indices of shape (n,) and heights of shape (n, {self.n_dots}), "
                f"not {indices.shape} and {heights.shape}"
            )
        if not len(indices):
            return np.empty(0)
        if not (heights.min() >= 0 and heights.max() <= 1):  # NaN fails this too.
            for row in heights:
                _on_canvas(self.even_x, row)
        return self._even(indices, heights).astype(float, copy=False)

    def free(self, index: int, x: ArrayLike, y: ArrayLike) -> float:
        """Return the score against pattern `index` of one or more dots, in any order, at `x` and `y` (dots,)."""
        return float(self._free(int(self._checked_indices(index)), *_on_canvas(x, y)))

    @abstractmethod
    def _even(self, indices: Array, heights: Array) -> Array: ...

    @abstractmethod
    def _free(self, index: int, x: Array, y: Array) -> float: ...

    def _checked_indices(self, indices: ArrayLike) -> Array:
        indices = np.asarray(indices)
        count = len(self.patterns)
        if indices.size and (indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= count):
            raise ValueError(f"a pattern's index must be a whole number from 0 to {count - 1:,}")
        return indices


class SplineScorer(Scorer):
    """A reward that judges the spline through the dots."""

    def __init__(self, patterns: Array, n_dots: int) -> None:
        super().__init__(patterns, n_dots)
        self._basis = curves_through(self.even_x, np.eye(n_dots), self.grid)

    @abstractmethod
    def _judge(self, indices: Array, curves: Array) -> Array:
        """Return the scores (n,) of `curves` (n, n_points)."""

    @override
    def _even(self, indices: Array, heights: Array) -> Array:
        return self._judge(indices, heights @ self._basis)

    @override
    def _free(self, index: int, x: Array, y: Array) -> float:
        return float(self._judge(np.array([index]), dots_to_curve(x, y, self.grid)[None])[0])


class DistanceScorer(SplineScorer):
    """The `absolute` and `wavelet` rewards: a distance between curve and pattern, negated."""

    def __init__(self, patterns: Array, n_dots: int, distance: Callable[[Array, Array], Array]) -> None:
        super().__init__(patterns, n_dots)
        self._distance = distance

    @override
    def _judge(self, indices: Array, curves: Array) -> Array:
        return -self._distance(curves, self.patterns[indices])


class UsersScorer(Scorer):
    """A user's reward, called once for each drawing. It can be pickled if the function can."""

    def __init__(self, patterns: Array, n_dots: int, reward: Reward) -> None:
        super().__init__(patterns, n_dots)
        self._reward = reward

    @override
    def _even(self, indices: Array, heights: Array) -> Array:
        return np.array([self._free(index, self.even_x, row) for index, row in zip(indices, heights, strict=True)])

    @override
    def _free(self, index: int, x: Array, y: Array) -> float:
        # Copies, so that a reward which edits its arguments cannot change the game.
        value: object = self._reward(self.patterns[index].astype(float), x.astype(float), y.astype(float))
        if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
            value = value.item()
        if isinstance(value, numbers.Real) and math.isfinite(value):
            return float(value)
        name = getattr(self._reward, "__name__", type(self._reward).__name__)
        found = value if value is None or isinstance(value, float) else f"a value of type {type(value).__name__}"
        raise ValueError(f"the reward {name} returned {found} for pattern {index}: it must return one finite number")


def _on_canvas(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    x, y = checked_dots(x, y)
    if len(x) > MAX_DOTS:
        raise ValueError(f"the drawing has {len(x):,} dots, past the limit of {MAX_DOTS:,}: use fewer")
    if (outside := (np.minimum(x, y) < 0) | (np.maximum(x, y) > 1)).any():
        dot = outside.argmax()
        raise ValueError(f"dot {dot} at ({x[dot]}, {y[dot]}) is off the canvas: keep x and y from 0 to 1")
    return x, y
