"""Turns dots into curves, and measures curves as the paper does."""

import numpy as np
import pywt
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.special import entr

from netcomm_env.core.arrays import Array, as_numbers, shares

SAME_X = 1e-9
"""Dots whose x round to one multiple of this share an x: a spline through both would overflow."""


def checked_dots(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Return one drawing's `x` and `y`, each (dots,), unless they are empty, unequal or not finite."""
    x, y = as_numbers("the dots' x", x), as_numbers("the dots' y", y)
    if x.ndim != 1 or x.shape != y.shape:
        raise ValueError(f"the dots' x and y must be two lists of one length, not of shapes {x.shape} and {y.shape}")
    if not len(x):
        raise ValueError("the drawing has no dots: place at least one")
    if not (finite := np.isfinite(x) & np.isfinite(y)).all():
        dot = finite.argmin()
        raise ValueError(f"dot {dot} is at ({x[dot]:g}, {y[dot]:g}): a dot cannot be NaN or infinite")
    return x, y


def group_by_x(x: Array) -> tuple[Array, Array]:
    """Return the first dot at each different x, from left to right, and each dot's place in that order."""
    _, first, group = np.unique(np.rint(x / SAME_X), return_index=True, return_inverse=True)
    return first, group


def dots_to_curve(x: ArrayLike, y: ArrayLike, at: ArrayLike) -> Array:
    """Return the heights, at the positions `at`, of the curve through one drawing's dots.

    The first dot at each x counts. The curve is the natural cubic spline, continued in straight lines
    beyond the end dots. Two dots give a straight line, and one a flat line.
    """
    return _spline(*checked_dots(x, y), as_numbers("at", at))


def curves_through(x: ArrayLike, y: ArrayLike, at: ArrayLike) -> Array:
    """Return `dots_to_curve` of each row, shape (n, len(at)).

    `y` is (n, dots), padded with NaN. `x` has the same shape, or is (dots,) for all rows.
    """
    x, y, at = as_numbers("the dots' x", x), as_numbers("the dots' y", y), as_numbers("at", at)
    if y.ndim != 2 or x.shape not in (y.shape, y.shape[1:]):
        raise ValueError(f"y must have shape (n, dots), and x that or (dots,), not {y.shape} and {x.shape}")
    if not len(y):
        return np.empty((0, len(at)))
    x = np.broadcast_to(x, y.shape)
    placed = ~(np.isnan(x) | np.isnan(y))
    shared = placed[0]
    if (placed == shared).all() and (x[:, shared] == x[0, shared]).all() and np.isfinite(y[:, shared]).all():
        shared_x, _ = checked_dots(x[0, shared], y[0, shared])
        # A spline is linear in its heights, so one basis serves every row.
        return np.asarray(y[:, shared] @ _spline(shared_x, np.eye(len(shared_x)), at))
    return np.array([dots_to_curve(x[row, dots], y[row, dots], at) for row, dots in enumerate(placed)])


def _spline(x: Array, y: Array, at: Array) -> Array:
    """Return the curves through `y` (..., dots), shape (..., len(at))."""
    first, _ = group_by_x(x)
    x, y = x[first], y[..., first]
    if len(x) == 1:
        return np.asarray(y * np.ones(len(at)))
    spline = CubicSpline(x, y, axis=-1, bc_type="natural")
    inside = np.clip(at, x[0], x[-1])
    return np.asarray(spline(inside) + spline(inside, 1) * (at - inside))


def absolute_error(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the sum over points of |a - b|. Both are (..., n_points), and their leading axes broadcast."""
    a, b = _comparable(a, b)
    return np.asarray(np.abs(a - b).sum(-1))


def wavelet_distance(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the distance between Haar approximations. Both are (..., n_points), and leading axes broadcast.

    The series are padded with zeros to a power of two. The level is the first at which the pair's detail
    energy is below the next level's, or else the last, as in the R package TSclust that the paper uses.
    """
    pair = _comparable(a, b)
    n_points = pair[0].shape[-1]
    n_levels = (n_points - 1).bit_length()
    first, second = (np.pad(series, [(0, 0)] * (series.ndim - 1) + [(0, 2**n_levels - n_points)]) for series in pair)
    energies, distances = [], []
    for _ in range(n_levels):
        (first, first_detail), (second, second_detail) = pywt.dwt(first, "haar"), pywt.dwt(second, "haar")
        energies.append(np.vecdot(first_detail, first_detail) + np.vecdot(second_detail, second_detail))
        gap = first - second
        distances.append(np.sqrt(np.vecdot(gap, gap)))
    rises = np.diff(energies, axis=0, append=np.inf) > 0
    return np.asarray(np.take_along_axis(np.array(distances), rises.argmax(0, keepdims=True), 0)[0])


def spectral_entropy(series: ArrayLike) -> Array:
    """Return the entropy of the normalised periodogram of each of `series` (..., n_points).

    It runs from 0, for a sine wave, to 1, for equal power at every frequency above zero. A constant
    series has no spectrum, and gives NaN.
    """
    series = _series(series, min_points=4)
    # Taking off the first value, unlike the mean, leaves no rounding error in a constant series.
    power = np.abs(np.fft.rfft(series - series[..., :1])[..., 1:]) ** 2
    return np.asarray(entr(shares(power)).sum(-1) / np.log(power.shape[-1]))


def _series(values: ArrayLike, min_points: int) -> Array:
    series = np.atleast_1d(as_numbers("a series", values))
    if series.shape[-1] < min_points:
        raise ValueError(f"a series of {series.shape[-1]} has too few points: give at least {min_points}")
    if not np.isfinite(series).all():
        raise ValueError("a series has a NaN or infinite value: fill it in or remove it")
    return series


def _comparable(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    a, b = _series(a, min_points=2), _series(b, min_points=2)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the series have {a.shape[-1]} and {b.shape[-1]} points: resample one to the other's length")
    return a, b
