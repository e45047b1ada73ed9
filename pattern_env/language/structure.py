"""Fits the grammar to a series of any length, and splits the best fit into its parts."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve

from netcomm_env.core.arrays import Array
from pattern_env.gp import COMPONENTS, GRAMMAR, Kernel, Sum, component_probabilities, fit_grammar, structure_posterior
from pattern_env.patterns.resampling import resample

QUICK_POINTS, THOROUGH_POINTS = 32, 96
QUICK_GRAMMAR = tuple(name for name in GRAMMAR if len(name.replace("+", "")) < 3)
"""The nine structures of one or two components. The other five take as long to fit as these."""

FAST_CYCLES = 10
"""A series with this many cycles or more is fitted at `POINTS_PER_CYCLE`."""
POINTS_PER_CYCLE = 5
MAX_CYCLES = 60
"""More cycles than this are counted, and averaged out before the fit."""
FLAT = 0.01
"""What varies by less than this, in canvas heights, is not seen."""

_LONGEST = 4096
_BLUR = 0.4
"""The sd of the window around each kept point, in steps between them."""
_PEAK_TO_BACKGROUND = 10

TERMS = {
    "L": "a straight line",
    "P": "a repeating cycle",
    "R": "a smooth curve",
    "LP": "a cycle that grows or shrinks",
    "LR": "a smooth curve whose swings grow or shrink",
    "PR": "a cycle that changes shape",
    "LPR": "a cycle that changes shape, and grows or shrinks",
}
"""What each term of a structure looks like."""


@dataclass(frozen=True, eq=False)
class Part:
    """One term of a structure, such as "LP", with its kernel and its share (n,) of the fitted curve."""

    name: str
    kernel: Kernel
    curve: Array


@dataclass(frozen=True, eq=False)
class Structure:
    """The best fit to a series. Curves are in canvas heights, at evenly spaced x from 0 to 1."""

    name: str | None
    """One of `GRAMMAR`, or None for a flat series."""
    probabilities: dict[str, float]
    """Of L, P and R being present, with the BIC penalty."""
    parts: tuple[Part, ...]
    curve: Array
    """The series' mean plus the parts, shape (n,)."""
    averaged_out: tuple[int, float] | None
    """The number and height of cycles that were too many to fit."""


def find_structure(heights: Array, *, quick: bool) -> Structure:
    """Return the structure of `heights` (length,) that the BIC penalty prefers."""
    count, height = _fast_cycles(heights)
    averaged_out = (count, height) if count > MAX_CYCLES else None
    n_points = QUICK_POINTS if quick or averaged_out else THOROUGH_POINTS
    if not averaged_out:
        n_points = max(n_points, POINTS_PER_CYCLE * count)
    x, y = _thinned(heights, n_points)
    grid = np.linspace(0, 1, max(101, 2 * n_points + 1))
    if np.ptp(y) < FLAT:
        return Structure(None, dict.fromkeys(COMPONENTS, 0.0), (), np.full(len(grid), y.mean()), averaged_out)

    restarts = 0 if quick or n_points > THOROUGH_POINTS else 2
    fits = fit_grammar(x, y, structures=QUICK_GRAMMAR if quick else GRAMMAR, restarts=restarts)
    posterior = structure_posterior(fits, penalty="bic")
    name = max(posterior, key=posterior.__getitem__)
    process = fits[name].process
    weights = cho_solve((process.factor(x), True), y - process.mean)
    terms = zip(name.split("+"), _terms(process.kernel), strict=True)
    parts = tuple(Part(term, kernel, kernel(grid, x) @ weights) for term, kernel in terms)
    curve = process.mean + np.sum([part.curve for part in parts], axis=0)
    return Structure(name, component_probabilities(fits, penalty="bic"), parts, curve, averaged_out)


def _terms(kernel: Kernel) -> list[Kernel]:
    return [*_terms(kernel.left), *_terms(kernel.right)] if isinstance(kernel, Sum) else [kernel]


def _thinned(heights: Array, n_points: int) -> tuple[Array, Array]:
    """Return the places and values of at most `n_points` local averages.

    Gaussian windows let no fast cycle through as a slow one. They stay inside the series, since one that is cut
    short bends the end, and the fit would need a component to explain that.
    """
    if len(heights) <= 1.5 * n_points:
        return np.linspace(0, 1, len(heights)), heights
    heights = resample(heights, _LONGEST) if len(heights) > _LONGEST else heights
    blur = _BLUR / n_points
    places = np.linspace(3 * blur, 1 - 3 * blur, n_points)
    windows = np.exp(-0.5 * ((np.linspace(0, 1, len(heights)) - places[:, None]) / blur) ** 2)
    return places, windows @ heights / windows.sum(axis=1)


def _fast_cycles(heights: Array) -> tuple[int, float]:
    """Return the number and height of the tallest cycles that stand out of the spectrum's fast end, or zeros."""
    window = np.hanning(len(heights))
    sizes = 4 * np.abs(np.fft.rfft((heights - heights.mean()) * window)) / window.sum()
    inner = np.arange(FAST_CYCLES, len(sizes))
    padded = np.append(sizes, 0)
    peaks = inner[(sizes[inner] > 2 * FLAT) & (sizes[inner] >= sizes[inner - 1]) & (sizes[inner] >= padded[inner + 1])]
    for count in peaks[np.argsort(-sizes[peaks])[:10]].tolist():
        # Below the peak, so that the steep spectrum of a smooth curve does not pass for a cycle.
        if sizes[count] > _PEAK_TO_BACKGROUND * np.median(sizes[math.ceil(count / 2) : count]):
            return count, float(sizes[count])
    return 0, 0.0
