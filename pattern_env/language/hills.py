"""Counts and measures the hills that a series really has."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from netcomm_env.core.arrays import Array
from pattern_env.language.measures import growth, peaks
from pattern_env.language.vocabulary import MOST_EXACT_COUNT, MOST_PLACED_HILLS

_LEAST_PROMINENCE = 0.02
"""In canvas heights."""
_LEAST_COUNTED, _MOST_UNCOUNTED = 0.2, 0.5
"""Prominences, as shares of the median hill's."""
_CLEAR_GAP = 0.7
"""For an exact count, the next peak's prominence is under this share of the least hill's."""
_WINDOWS_PER_HILL = 8
_MOST_TRIES = 3


class Cycles(NamedTuple):
    """A row of hills. `places` is empty if there are too many to tell."""

    number: int
    height: float
    """The median from foot to peak, in canvas heights."""
    tallest: float
    places: tuple[float, ...] = ()
    calmest: float | None = None
    """Where they are smallest, if they grow or shrink."""


def count_hills(heights: Array, expected: int, *, may_grow: bool) -> Cycles | None:
    """Return the row of hills in a series (length,) whose number is nearest to `expected`, if there is one near it."""
    ranked, slack = _ranked_peaks(heights, expected)[2], max(1, expected // 4)
    numbers = range(max(2, expected - slack), expected + slack + 1)
    for number in sorted((n for n in numbers if _stand_apart(ranked, n)), key=lambda n: abs(n - expected))[
        :_MOST_TRIES
    ]:
        curve, indices, prominences = _ranked_peaks(heights, number)  # The smoothing depends on the number.
        if _stand_apart(prominences, number):
            return _measured(curve, np.sort(indices[:number]), may_grow)
    return None


def _ranked_peaks(heights: Array, number: int) -> tuple[Array, Array, Array]:
    """Return the series without noise that would split `number` hills, and its peaks' indices and prominences.

    The most prominent come first.
    """
    curve = uniform_filter1d(heights, len(heights) // (_WINDOWS_PER_HILL * number) | 1, mode="nearest")
    indices, prominences = peaks(curve)
    order = np.argsort(-prominences, kind="stable")
    return curve, indices[order], prominences[order]


def _measured(curve: Array, tops: Array, may_grow: bool) -> Cycles:
    number = len(tops)
    feet = np.minimum.reduceat(curve, np.append(0, tops))
    # Each hill is measured from the mean of its feet, so that a slope beneath it cancels.
    sizes = curve[tops] - (feet[:-1] + feet[1:]) / 2
    calmest = growth(sizes) if may_grow else None
    places = tuple((tops / (len(curve) - 1)).tolist()) if number <= MOST_PLACED_HILLS else ()
    return Cycles(number, float(np.median(sizes)), float(sizes.max()), places, calmest)


def _stand_apart(ranked: Array, number: int) -> bool:
    """Tell whether the first `number` of the prominences `ranked`, largest first, are hills and the rest are not."""
    if number > len(ranked):
        return False
    least, median = ranked[number - 1], (ranked[(number - 1) // 2] + ranked[number // 2]) / 2
    next_one = ranked[number] if number < len(ranked) else 0.0
    is_clear = number > MOST_EXACT_COUNT or next_one < _CLEAR_GAP * least
    return bool(
        is_clear and least >= max(_LEAST_PROMINENCE, _LEAST_COUNTED * median) and next_one < _MOST_UNCOUNTED * median
    )
