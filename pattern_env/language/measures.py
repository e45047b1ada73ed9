"""Measures of the series itself, which decide what is true of it. None of them knows the fit.

`heights` is always an evenly spaced series (length,) on the canvas. Places run from 0 to 1.
"""

from typing import NamedTuple

import numpy as np
import scipy  # It loads scipy.signal, which is slow to import, on first use.

from netcomm_env.core.arrays import Array
from pattern_env.gp import MIN_POINTS
from pattern_env.language.vocabulary import GROWTH, PLACES, nearest
from pattern_env.patterns.resampling import resample

# In canvas heights.
LEAST_RISE = 0.15
_LEAST_TURN = 0.05
_STRAIGHT_SD = 0.03
_FURTHEST_FROM_LINE = 0.08
_JAGGED_KINK, _SMOOTH_KINK, _CORNER = 0.025, 0.015, 0.06
_TIE = 0.005

_AVERAGE_POINTS = 1001
_AVERAGE_REACH = 0.1
"""How far the moving average looks each way, as a share of the length."""
_LEAST_GROWTH = 1.4
_SLOPE_REACHES = (0.1, 0.2, 0.4, 1.0)
"""Half the widths of the slopes that a step is compared with."""


class Landmark(NamedTuple):
    """A point of a curve. `turn` is 1 for a peak, -1 for a dip and otherwise 0."""

    place: float
    height: float
    turn: int = 0


class Jump(NamedTuple):
    """A single step at `place`, with the mean heights before it and after it."""

    place: float
    before: float
    after: float


def moving_average(heights: Array) -> Array:
    """Return the moving average (1001,). Its window is a triangle, which lets hardly any of nine hills through."""
    reach = round(_AVERAGE_REACH * (_AVERAGE_POINTS - 1))
    window = np.bartlett(2 * reach + 1)
    totals = np.convolve(resample(heights, _AVERAGE_POINTS), window, "same")
    return np.asarray(totals / np.convolve(np.ones(_AVERAGE_POINTS), window, "same"))


def about_line(heights: Array) -> tuple[float, Array]:
    """Return how far the least-squares line rises across the canvas, and the heights (length,) above that line."""
    x = np.linspace(-0.5, 0.5, len(heights))
    rise = float(x @ heights / (x @ x))
    return rise, heights - heights.mean() - rise * x


def trend(heights: Array) -> float:
    """Return the line's rise, or 0 if that is slight or the first and last thirds do not bear it out."""
    rise, (first, _, last) = about_line(heights)[0], _means(heights, 3)
    return rise if abs(rise) > LEAST_RISE and (last - first) / rise > 1 / 3 else 0.0


def is_steady(heights: Array) -> bool:
    """Tell whether there is a trend, and each quarter moves on from the last by a third of its fair share."""
    rise = trend(heights)
    return bool(rise and (np.diff(_means(heights, 4)) / rise > 1 / 12).all())


def leaves_line(heights: Array) -> bool:
    """Tell whether points are typically far from a straight line."""
    return bool(about_line(heights)[1].std() > _STRAIGHT_SD)


def is_straight(heights: Array) -> bool:
    """Tell whether every point is close to a straight line."""
    return not leaves_line(heights) and bool(np.abs(about_line(heights)[1]).max() <= _FURTHEST_FROM_LINE)


def is_jagged(heights: Array) -> bool:
    """Tell whether points are typically far from midway between their neighbours."""
    return any(np.sqrt(np.mean(kinks**2)) > _JAGGED_KINK for kinks in _kinks(heights))


def is_smooth(heights: Array) -> bool:
    """Tell whether points are close to midway between their neighbours, with no corner anywhere."""
    return all(np.sqrt(np.mean(kinks**2)) < _SMOOTH_KINK and kinks.max() < _CORNER for kinks in _kinks(heights))


def growth(sizes: Array) -> float | None:
    """Return the value in `GROWTH` that is true of two or more `sizes` (n,), from left to right, if any is."""
    first, *inner, last = _means(sizes, min(3, len(sizes)))
    middle = inner[0] if inner else (first + last) / 2
    if min(first, last) > _LEAST_GROWTH * middle:
        return GROWTH["that shrink and grow again"]
    if first <= middle <= last and last > _LEAST_GROWTH * first:
        return GROWTH["that grow taller"]
    if first >= middle >= last and first > _LEAST_GROWTH * last:
        return GROWTH["that die down"]
    return None


def swings(heights: Array) -> Array:
    """Return the range (3,) about the least-squares line in each third."""
    return np.array([np.ptp(third) for third in np.array_split(about_line(heights)[1], 3)])


def peaks(heights: Array) -> tuple[Array, Array]:
    """Return the index and the prominence (n,) of every peak. Of equal peaks, only the first gets the full amount.

    SciPy's prominences count a hill twice if rounding gives it two equal tops, and take quadratic time on a slope.
    """
    indices = scipy.signal.find_peaks(heights)[0]
    tops, feet = heights[indices], np.minimum.reduceat(heights, np.append(0, indices))
    left = _bases(tops, feet[:-1], passes_equals=False)
    right = _bases(tops[::-1], feet[:0:-1], passes_equals=True)[::-1]
    return indices, tops - np.maximum(left, right)


def turns(heights: Array) -> list[Landmark]:
    """Return the peaks and dips that stand out from their surroundings, the most prominent first."""
    found = []
    for turn in (1, -1):
        indices, prominences = peaks(turn * heights)
        clear = prominences >= _LEAST_TURN
        for index, prominence in zip(indices[clear].tolist(), prominences[clear].tolist(), strict=True):
            found.append((prominence, Landmark(index / (len(heights) - 1), float(heights[index]), turn)))
    return [landmark for _, landmark in sorted(found, reverse=True)]


def extreme(heights: Array, turn: int) -> Landmark | None:
    """Return the highest point if `turn` is 1, or the lowest if it is -1, unless one at another place ties."""
    x, signed = np.linspace(0, 1, len(heights)), turn * heights
    tied, index = x[signed >= signed.max() - _TIE], signed.argmax()
    is_alone = nearest(PLACES, tied[0]) == nearest(PLACES, tied[-1])
    return Landmark(float(x[index]), float(heights[index]), turn) if is_alone else None


def jump(heights: Array) -> Jump | None:
    """Return the one step between two levels that the series takes, if that is all that it does."""
    if (cut := _sudden_change(heights)) is None:
        return None
    before, after, near = heights[:cut], heights[cut:], max(MIN_POINTS, len(heights) // 20)
    found = Jump((cut - 0.5) / (len(heights) - 1), float(before.mean()), float(after.mean()))
    size, scatter = found.after - found.before, _scatter(heights, cut)
    # Noise can make a slope look like a step, so the step must fit clearly better than slopes of every width.
    offsets = np.linspace(0, 1, len(heights)) - found.place
    slopes = [np.corrcoef(heights, offsets.clip(-reach, reach))[0, 1] for reach in _SLOPE_REACHES]
    is_best = scatter**2 < 0.95 * (1 - np.square(slopes).max()) * heights.var()
    # A level may carry much noise, which changes from point to point, but only low hills.
    is_noise = np.delete(np.diff(heights), cut - 1).std() > scatter
    is_clear = abs(size) > max(LEAST_RISE, (1.5 if is_noise else 4) * scatter)
    is_sudden = all((after[:n].mean() - before[-n:].mean()) / size > 0.7 for n in (2, near))
    is_level = all(abs(np.diff(_means(side, 2))[0]) < abs(size) / 3 for side in (before, after))
    is_alone = _largest_other_move(heights, cut, near) < abs(size)
    return found if is_best and is_clear and is_sudden and is_level and is_alone else None


def is_gradual(heights: Array) -> bool:
    """Tell whether the series' change of level is spread out, so that it can be said to have a pace."""
    return _sudden_change(heights) is None


def _sudden_change(heights: Array) -> int | None:
    """Return where to split the series, if two levels fit better than a line and most of the change comes there."""
    length = len(heights)
    if not len(cuts := np.arange(MIN_POINTS, length - MIN_POINTS + 1)):
        return None
    totals = np.cumsum(heights - heights.mean())[cuts - 1]
    cut = int(cuts[np.argmax(totals**2 / (cuts * (length - cuts)))])  # The least-squares split.
    size = heights[cut:].mean() - heights[:cut].mean()
    if abs(size) < _LEAST_TURN or _scatter(heights, cut) >= about_line(heights)[1].std():
        return None
    return cut if (heights[cut : cut + 2].mean() - heights[cut - 2 : cut].mean()) / size > 0.6 else None


def _largest_other_move(heights: Array, cut: int, near: int) -> float:
    """Return the largest change from the mean of `near` points to that of the next `near`, away from `cut`."""
    totals = np.append(0, np.cumsum(heights))
    moves = np.abs(totals[2 * near :] - 2 * totals[near:-near] + totals[: -2 * near]) / near
    return float(moves[np.abs(np.arange(len(moves)) + near - cut) >= near].max(initial=0))


def _scatter(heights: Array, cut: int) -> float:
    """Return the sd of the series about its two means, before `cut` and from there on."""
    return float(np.concatenate([side - side.mean() for side in np.split(heights, [cut])]).std())


def _means(values: Array, count: int) -> Array:
    return np.array([part.mean() for part in np.array_split(values, count)])


def _kinks(heights: Array) -> list[Array]:
    """Return each point's distance from midway between its neighbours: the next ones, and those 1% away."""
    strides = {1, max(1, len(heights) // 100)}
    return [np.abs(heights[k:-k] - (heights[: -2 * k] + heights[2 * k :]) / 2) for k in strides]


def _bases(tops: Array, feet: Array, *, passes_equals: bool) -> Array:
    """Return the lowest height (n,) between each top and the last higher one. `feet` (n,) lie just before them."""
    bases: list[float] = []
    standing: list[tuple[float, float]] = []
    for top, base in zip(tops.tolist(), feet.tolist(), strict=True):
        while standing and (standing[-1][0] < top or (passes_equals and standing[-1][0] == top)):
            base = min(base, standing.pop()[1])
        standing.append((top, base))
        bases.append(base)
    return np.array(bases)
