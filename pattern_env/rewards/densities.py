"""The `likelihood` and `posterior` rewards: log-densities of the drawn curve under the pattern's own GP."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from pattern_env.gp import GaussianProcess, Kernel, fit, fit_grammar
from pattern_env.patterns.sets import NOISE_SD, PatternSet
from pattern_env.rewards.scorer import SplineScorer

TOLERANCE_SD = 0.1
"""How far from the pattern, in canvas heights, `posterior` expects a drawing to stray."""
MAX_FITS = 256
MAX_FACTOR_VALUES = 2**26


class Model(NamedTuple):
    """A pattern's GP. Its covariance is `scale` squared times `kernel`, so that patterns can share a kernel."""

    kernel: Kernel
    noise_sd: float
    mean: float
    scale: float = 1.0


def own_model(pattern: Array, given: Kernel | GaussianProcess | None = None) -> Model:
    """Return the model of a pattern (n_points,): the one `given`, or else the best fit of either class."""
    if isinstance(given, Kernel):
        return Model(given, NOISE_SD, float(pattern.mean()))
    if given is None:
        x, y = np.linspace(0, 1, len(pattern)), pattern.astype(float)
        fits = [*fit_grammar(x, y).values(), fit("spectral", x, y)]
        given = max(fits, key=lambda candidate: candidate.log_likelihood).process
    if not isinstance(given, GaussianProcess):
        raise ValueError(f"kernel must be a kernel or a GaussianProcess of pattern_env.gp, not {type(given).__name__}")
    return Model(given.kernel, given.noise_sd, given.mean)


def own_models(patterns: PatternSet) -> list[Model]:
    """Return the model that generated each pattern, or the best fit for a user's series."""
    if (n_fits := sum(kernel is None for kernel in patterns.kernels)) > MAX_FITS:
        raise ValueError(
            f"this reward fits a GP to each series, and {n_fits:,} are past the limit of {MAX_FITS}: "
            "use fewer, or the gp reward"
        )
    columns = zip(patterns.values, patterns.kernels, patterns.shifts, patterns.scales, strict=True)
    return [
        own_model(values) if kernel is None else Model(kernel, NOISE_SD, shift, scale)
        for values, kernel, shift, scale in columns
    ]


class DensityScorer(SplineScorer):
    """The log-density under the prior or, if `conditioned`, under the posterior given the pattern.

    Along a kernel's eigenvectors both are independent normals, whatever the scale and noise. So one
    factorisation serves all the patterns of a kernel.
    """

    def __init__(self, patterns: Array, n_dots: int, models: Sequence[Model], *, conditioned: bool) -> None:
        super().__init__(patterns, n_dots)
        rows_by_kernel: dict[int, list[int]] = {}
        for row, model in enumerate(models):
            rows_by_kernel.setdefault(id(model.kernel), []).append(row)
        n_kernels, n_points = len(rows_by_kernel), len(self.grid)
        if n_kernels * n_points**2 > MAX_FACTOR_VALUES:
            raise ValueError(
                f"this reward factorises each kernel, and {n_kernels:,} of {n_points} points are past the limit of "
                f"{MAX_FACTOR_VALUES // n_points**2:,}: use fewer patterns or points, or the gp reward"
            )
        self._axes = np.empty((n_kernels, n_points, n_points))
        self._kernel_of = np.empty(len(patterns), int)
        self._centres, self._variances = np.empty(patterns.shape), np.empty(patterns.shape)
        for number, rows in enumerate(rows_by_kernel.values()):
            eigenvalues, axes = np.linalg.eigh(models[rows[0]].kernel(self.grid))
            noise_sd, mean, scale = np.array([models[row][1:] for row in rows]).T[..., None]
            signal = scale**2 * np.maximum(eigenvalues, 0)
            centres, variances = mean * axes.sum(0), signal + noise_sd**2
            if conditioned:
                gain = signal / variances
                centres = centres + gain * (patterns[rows] @ axes - centres)
                variances = gain * noise_sd**2 + TOLERANCE_SD**2
            self._axes[number], self._kernel_of[rows] = axes, number
            self._centres[rows], self._variances[rows] = centres, variances
        self._peaks = -0.5 * np.log(2 * np.pi * self._variances).sum(1)

    @override
    def _judge(self, indices: Array, curves: Array) -> Array:
        rotated = np.empty_like(curves)
        for row, kernel in enumerate(self._kernel_of[indices]):  # Gathering the matrices costs more than this loop.
            np.dot(curves[row], self._axes[kernel], out=rotated[row])
        gaps = rotated - self._centres[indices]
        return np.asarray(self._peaks[indices] - 0.5 * (gaps**2 / self._variances[indices]).sum(1))
