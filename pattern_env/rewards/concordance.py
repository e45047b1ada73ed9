"""The `gp` reward: how well the dots and the pattern agree once one fixed GP has smoothed both."""

from functools import lru_cache

import numpy as np
from scipy.linalg import solve
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from pattern_env.curves import group_by_x
from pattern_env.gp import MIN_POINTS, Matern
from pattern_env.rewards.scorer import MAX_DOTS, Scorer

SMOOTHING_KERNEL = Matern(1.5, 0.03, 1.0)
SMOOTHING_NOISE_SD = 0.2
MAX_LENGTH = 5000
"""The most points in a pattern to be scored: smoothing takes the cube of their number."""


def gp_matrices(n_points: int, n_dots: int) -> tuple[Array, Array]:
    """Return `from_dots` (n_dots, n_points) and `from_pattern` (n_points, n_points), both float64.

    The `gp` score of evenly spaced dots is Lin's concordance of `heights @ from_dots` with
    `pattern @ from_pattern`, floored at 0.
    """
    n_points = checked("n_points", n_points, int, low=MIN_POINTS, high=MAX_LENGTH)
    n_dots = checked("n_dots", n_dots, int, low=1, high=MAX_DOTS)
    return even_smoother(n_dots, n_points)[0].copy(), even_smoother(n_points, n_points)[0].copy()


def smoother(x: Array, grid: Array) -> tuple[Array, float]:
    """Return the map (dots, n_points) from heights at `x` to the GP's mean, and the share of variance explained."""
    cross = SMOOTHING_KERNEL(x, grid)
    weights = solve(SMOOTHING_KERNEL(x) + SMOOTHING_NOISE_SD**2 * np.eye(len(x)), cross, assume_a="pos")
    # The prior mean is the dots' mean, so the weight that the GP leaves to it is shared among them.
    return weights + (1 - weights.sum(0)) / len(x), float((weights * cross).sum(0).mean())


@lru_cache(maxsize=8)
def even_smoother(n_dots: int, n_points: int) -> tuple[Array, float]:
    """Return `smoother` for evenly spaced dots. The map is shared, and read-only."""
    weights, explained = smoother(np.linspace(0, 1, n_dots), np.linspace(0, 1, n_points))
    weights.setflags(write=False)
    return weights, explained


def smooth_patterns(patterns: Array) -> Array:
    """Return `patterns` (..., n_points) as the GP sees them."""
    n_points = patterns.shape[-1]
    return np.asarray(patterns @ even_smoother(n_points, n_points)[0])


def smooth_dots(x: Array, y: Array, grid: Array) -> tuple[Array, float]:
    """Return the GP's mean (n_points,) given any dots, and the share of its variance that they explain."""
    first, group = group_by_x(x)
    weights, explained = smoother(x[first], grid)
    rises = np.bincount(group, y - y[0]) / np.bincount(group)  # Exactly 0 for a flat line.
    return y[0] + rises @ weights, explained


def centre(curves: Array) -> tuple[Array, Array]:
    """Return `curves` (..., n_points) less their means, which leaves a flat one exactly 0, and the means."""
    rises = curves - curves[..., :1]
    mean_rise = rises.mean(-1, keepdims=True)
    return rises - mean_rise, (curves[..., :1] + mean_rise)[..., 0]


def concordance(covariance: Array, summed_variances: Array, gap_of_means: Array) -> Array:
    """Return Lin's concordance of two curves from their moments, floored at 0."""
    return np.asarray(np.clip(2 * covariance / (summed_variances + gap_of_means**2), 0, 1))


class GPScorer(Scorer):
    """Shape times coverage. An even drawing's moments come from its heights, without the curve being made."""

    def __init__(self, patterns: Array, n_dots: int) -> None:
        super().__init__(patterns, n_dots)
        n_points = len(self.grid)
        from_dots, self._full_coverage = even_smoother(n_dots, n_points)
        basis, basis_means = centre(from_dots)
        targets, means = centre(smooth_patterns(patterns))
        self._gram = (basis @ basis.T / n_points).astype(np.float32)
        self._basis_means = basis_means.astype(np.float32)
        self._covariances = (targets @ basis.T / n_points).astype(np.float32)
        self._variances = (np.vecdot(targets, targets) / n_points).astype(np.float32)
        self._means = means.astype(np.float32)

    @override
    def _even(self, indices: Array, heights: Array) -> Array:
        heights = heights.astype(np.float32, copy=False)
        rises = heights - heights[:, :1]  # Exactly 0 for a flat line.
        return concordance(
            np.einsum("ij,ij->i", rises, self._covariances.take(indices, axis=0)),
            np.einsum("ij,ij->i", rises, rises @ self._gram) + self._variances.take(indices),
            heights @ self._basis_means - self._means.take(indices),
        )

    @override
    def _free(self, index: int, x: Array, y: Array) -> float:
        curve, explained = smooth_dots(x, y, self.grid)
        (drawn, drawn_mean), (target, mean) = centre(curve), centre(smooth_patterns(self.patterns[index]))
        shape = concordance((drawn * target).mean(), (drawn**2 + target**2).mean(), drawn_mean - mean)
        return float(shape) * min(explained / self._full_coverage, 1.0)
