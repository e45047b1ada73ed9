"""Draws the training and test sets."""

import math
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.linalg import cholesky, toeplitz

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from netcomm_env.core.streams import Stream, generator
from pattern_env.patterns.priors import compositional_kernel, spectral_kernel
from pattern_env.patterns.sets import (
    COMPOSITIONAL,
    NOISE_SD,
    SPECTRAL,
    PatternSet,
    canvas_map,
    checked_size,
    interleave,
)

Kind = Literal["mixed", "compositional", "spectral"]

TEST_SEED = 0
TRAINING_DRAWS = 32
"""A training set takes at most this many patterns from one kernel, to share its factorisation."""
MIN_KERNELS = 512
"""A class's patterns share kernels only once it has this many."""
JITTER = 1e-9
"""Relative to the kernel's variance: far above rounding error, and far below the patterns' noise."""
MIN_SPAN = 0.2
"""A draw that spans fewer of its kernel's sd is drawn again, since scaling it would magnify the jitter."""


def training_set(kind: Kind = "mixed", *, n_points: int = 100, count: int = 32768, seed: int = 0) -> PatternSet:
    """Return `count` patterns to train on. No seed gives the test set's.

    A mixed set alternates between compositional and spectral. Each process keeps its last few sets.
    """
    return _checked_set(kind, n_points, count, checked("seed", seed, int, low=0), Stream.PATTERNS)


def test_set(kind: Kind = "mixed", *, n_points: int = 100, count: int = 1024) -> PatternSet:
    """Return the first `count` of the fixed test patterns, each from a kernel of its own."""
    return _checked_set(kind, n_points, count, TEST_SEED, Stream.TEST)


test_set.__test__ = False  # type: ignore[attr-defined]  # Or pytest would run it wherever it is imported.


def _checked_set(kind: Kind, n_points: int, count: int, seed: int, stream: Stream) -> PatternSet:
    kind = checked("kind", kind, Kind)
    return _cached_set(kind, *checked_size(count, n_points, paired=kind == "mixed"), seed, stream)


@lru_cache(maxsize=8)
def _cached_set(kind: Kind, count: int, n_points: int, seed: int, stream: Stream) -> PatternSet:
    def draw(kind: int, count: int) -> PatternSet:
        n_kernels = count if stream is Stream.TEST else max(MIN_KERNELS, math.ceil(count / TRAINING_DRAWS))
        return draw_class(kind, count, n_points, min(n_kernels, count), generator(seed, stream, kind))

    if kind == "mixed":
        return interleave(draw(COMPOSITIONAL, count // 2), draw(SPECTRAL, count // 2))
    return draw(COMPOSITIONAL if kind == "compositional" else SPECTRAL, count)


def draw_class(kind: int, count: int, n_points: int, n_kernels: int, rng: np.random.Generator) -> PatternSet:
    """Return `count` patterns of one class. Pattern i is from kernel i modulo `n_kernels`."""
    kernel_rng, draw_rng, noise_rng = rng.spawn(3)
    x = np.linspace(0, 1, n_points)
    draws, structures, kernels = np.empty((count, n_points)), np.empty(count, np.int64), np.empty(count, object)
    for first in range(n_kernels):
        rows = slice(first, None, n_kernels)
        if kind == COMPOSITIONAL:
            kernel, structures[rows] = compositional_kernel(kernel_rng)
            covariance = kernel(x)
        else:
            kernel, structures[rows] = spectral_kernel(kernel_rng)
            covariance = toeplitz(kernel(x[:1], x)[0])  # It is stationary, so one row holds every value.
        kernels[rows].fill(kernel)
        draws[rows] = draw_curves(covariance, len(draws[rows]), draw_rng)

    scale, shift = canvas_map(draws)
    noisy = scale * draws + shift + noise_rng.normal(0, NOISE_SD, draws.shape)
    rescale, reshift = canvas_map(noisy)  # The noise has moved the highest and lowest points a little.
    values = (rescale * noisy + reshift).astype(np.float32)
    scales, shifts = (rescale * scale)[:, 0], (rescale * shift + reshift)[:, 0]
    return PatternSet(values, np.full(count, kind), structures, kernels, scales, shifts)


def draw_curves(covariance: Array, count: int, rng: np.random.Generator) -> Array:
    """Return draws, shape (count, n_points), from a normal distribution of mean zero. None is nearly flat."""
    n_points = len(covariance)
    variance = covariance.trace() / n_points
    # Eigenvectors would do without jitter, but their signs differ from one machine to another.
    root = cholesky(covariance + JITTER * variance * np.eye(n_points), check_finite=False)
    curves, wanted = np.empty((count, n_points)), np.arange(count)
    while len(wanted):
        curves[wanted] = drawn = rng.standard_normal((len(wanted), n_points)) @ root
        wanted = wanted[np.ptp(drawn, axis=1) < MIN_SPAN * math.sqrt(variance)]
    return curves
