"""The rewards by name, for one drawing or for a whole set of patterns."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, as_numbers
from netcomm_env.core.options import checked, unknown
from pattern_env.curves import absolute_error, wavelet_distance
from pattern_env.gp import GaussianProcess, Kernel
from pattern_env.patterns.resampling import fault_in
from pattern_env.patterns.sets import PatternSet
from pattern_env.rewards.concordance import MAX_LENGTH, GPScorer
from pattern_env.rewards.densities import DensityScorer, Model, own_model, own_models
from pattern_env.rewards.perceptual import PerceptualScorer
from pattern_env.rewards.scorer import MAX_DOTS, DistanceScorer, Reward, Scorer, UsersScorer

NAMES = ("gp", "perceptual", "posterior", "likelihood", "absolute", "wavelet")
"""The built-in rewards. The first is the default."""

MIN_SPAN = 1e-9
"""A pattern that spans less of the canvas counts as constant: rounding error would decide its score."""


def score(
    name: str | Reward,
    pattern: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    *,
    n_dots: int = 21,
    kernel: Kernel | GaussianProcess | None = None,
) -> float:
    """Return the reward for dots at `x` and `y` (dots,) against `pattern` (n_points,), all from 0 to 1.

    `name` is one of `NAMES`, or a function of (pattern, x, y). For `gp`, `n_dots` evenly spaced dots count
    as full coverage. `likelihood` and `posterior` use `kernel`, and fit one if it is None. A bare kernel
    gets the pattern's mean and noise of sd 0.005; a `GaussianProcess` brings its own.
    """
    values = _checked_pattern(pattern)
    return _build(name, values[None], n_dots, lambda: [own_model(values, kernel)]).free(0, x, y)


def prepare(reward: str | Reward, patterns: PatternSet, n_dots: int = 21) -> Scorer:
    """Return the scorer of a set of patterns, with every fit and factorisation done. It agrees with `score`."""
    if not isinstance(patterns, PatternSet):
        raise ValueError(f"patterns must be a PatternSet, not {type(patterns).__name__}: make one with from_series")
    return _build(reward, patterns.values, n_dots, lambda: own_models(patterns))


def _build(reward: str | Reward, patterns: Array, n_dots: int, models: Callable[[], Sequence[Model]]) -> Scorer:
    """`models` is called only by the rewards that need them, since it may have to fit."""
    n_dots = checked("n_dots", n_dots, int, low=1, high=MAX_DOTS)
    if callable(reward):
        return UsersScorer(patterns, n_dots, reward)
    match reward:
        case "gp":
            return GPScorer(patterns, n_dots)
        case "perceptual":
            return PerceptualScorer(patterns, n_dots)
        case "posterior" | "likelihood":
            return DensityScorer(patterns, n_dots, models(), conditioned=reward == "posterior")
        case "absolute":
            return DistanceScorer(patterns, n_dots, absolute_error)
        case "wavelet":
            return DistanceScorer(patterns, n_dots, wavelet_distance)
    raise ValueError(unknown("reward", reward, NAMES))


def _checked_pattern(pattern: ArrayLike) -> Array:
    values = as_numbers("the pattern", pattern)
    if values.ndim != 1:
        raise ValueError(f"the pattern must be one series, not an array of shape {values.shape}")
    if fault := fault_in(values):
        raise ValueError(f"the pattern {fault}")
    if len(values) > MAX_LENGTH:
        raise ValueError(
            f"the pattern has {len(values):,} points, past the limit of {MAX_LENGTH:,}: resample it with from_series"
        )
    if values.min() < 0 or values.max() > 1:
        raise ValueError(
            f"the pattern spans {values.min():g} to {values.max():g}, off the canvas of 0 to 1: "
            "scale it with from_series"
        )
    if np.ptp(values) < MIN_SPAN:
        raise ValueError("the pattern is constant but for rounding error, so it has no shape to draw")
    return values
