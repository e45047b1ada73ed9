"""The `perceptual` reward: like `gp`, but it forgives features that are drawn a little out of place."""

from functools import cache, lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.streams import uniform
from pattern_env.curves import curves_through
from pattern_env.gp import RBF
from pattern_env.rewards.concordance import centre, concordance, even_smoother, smooth_dots, smooth_patterns
from pattern_env.rewards.scorer import Scorer

N_DISPLACEMENTS = 128
WARP_KERNEL = RBF(0.3, 0.1**2)
WARP_TOLERANCE = 0.3
"""A warp whose root mean square displacement is this many canvas widths has weight exp(-1/2)."""

_KNOTS = np.linspace(0, 1, 21)
_STREAM_KEY = 0
_BLOCK_VALUES = 2**20


def displacements(grid: Array) -> Array:
    """Return each warp's displacement at `grid`, shape (257, n_points): none, 128 draws, and their negatives."""
    drawn = curves_through(_KNOTS, _displacements_at_knots(), grid)
    return np.concatenate([np.zeros((1, len(grid))), drawn, -drawn])


@cache
def _displacements_at_knots() -> Array:
    """Draw at fixed knots, and not with NumPy's generators, so that no length or version changes the warps."""
    with np.errstate(over="ignore"):
        uniforms = [uniform(_STREAM_KEY, position) for position in range(N_DISPLACEMENTS * len(_KNOTS))]
    root = np.linalg.cholesky(WARP_KERNEL(_KNOTS) + 1e-10 * np.eye(len(_KNOTS)))
    return np.asarray(ndtri(uniforms).reshape(N_DISPLACEMENTS, -1) @ root.T)


@lru_cache(maxsize=4)
def _warps(n_points: int) -> tuple[csr_array, Array]:
    """Return the map (257 * n_points, n_points) from a curve to its warped copies, and their weights (257,)."""
    grid = np.linspace(0, 1, n_points)
    shifts = displacements(grid)
    positions = np.maximum.accumulate(np.clip(grid + shifts, 0, 1), axis=1).ravel() * (n_points - 1)
    left = np.minimum(positions.astype(int), n_points - 2)
    shares = np.column_stack([left + 1 - positions, positions - left]).ravel()
    neighbours = np.column_stack([left, left + 1]).ravel()
    interpolation = csr_array((shares, neighbours, np.arange(0, len(shares) + 1, 2)), (len(left), n_points))
    return interpolation, np.exp(-(shifts**2).mean(1) / (2 * WARP_TOLERANCE**2))


class PerceptualScorer(Scorer):
    """The best weighted concordance with a warped copy of the pattern, squared, times coverage."""

    def __init__(self, patterns: Array, n_dots: int) -> None:
        super().__init__(patterns, n_dots)
        n_points = len(self.grid)
        self._from_dots, self._even_coverage = even_smoother(n_dots, n_points)
        _, self._full_coverage = even_smoother(n_points, n_points)
        self._interpolation, self._weights = _warps(n_points)
        self._targets, self._means = centre(smooth_patterns(patterns))

    @override
    def _even(self, indices: Array, heights: Array) -> Array:
        heights = heights.astype(float)
        curves = heights[:, :1] + (heights - heights[:, :1]) @ self._from_dots  # Exactly flat for a flat line.
        step = max(1, _BLOCK_VALUES // self._interpolation.shape[0])
        blocks = (slice(start, start + step) for start in range(0, len(indices), step))
        return np.concatenate([self._judge(indices[block], curves[block], self._even_coverage) for block in blocks])

    @override
    def _free(self, index: int, x: Array, y: Array) -> float:
        curve, explained = smooth_dots(x, y, self.grid)
        return float(self._judge(np.array([index]), curve[None], explained)[0])

    def _judge(self, indices: Array, curves: Array, explained: float) -> Array:
        n_points = len(self.grid)
        drawn, drawn_means = centre(curves)
        copies = (self._interpolation @ self._targets[indices].T).reshape(-1, n_points, len(indices))
        offsets = np.einsum("wpn->wn", copies) / n_points
        variances = np.einsum("wpn,wpn->wn", copies, copies) / n_points - offsets**2
        covariances = np.einsum("wpn,pn->wn", copies, np.ascontiguousarray(drawn.T)) / n_points
        agreement = concordance(covariances, variances + drawn.var(1), offsets + self._means[indices] - drawn_means)
        shape = (self._weights[:, None] * agreement).max(0)
        return np.asarray(shape**2 * min(explained / self._full_coverage, 1.0))
