"""What there is to say of a series: the fit suggests it, and measures of the series confirm or correct it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from netcomm_env.core.arrays import Array
from pattern_env.language import measures
from pattern_env.language.expectations import repetitions, swings_may_grow
from pattern_env.language.hills import Cycles, count_hills
from pattern_env.language.measures import LEAST_RISE, Jump, Landmark
from pattern_env.language.structure import Structure
from pattern_env.language.vocabulary import MOST_PLACED_HILLS, PACES, PLACES, nearest
from pattern_env.patterns.resampling import resample

OUTLINE_POINTS = 101

# In canvas heights.
_ROUGH_SD = 0.03
_FLAT_RANGE = 0.1
_OUTLYING = 0.15
"""How far from the outline the highest or lowest value must be to need its own clause."""

_MOST_TURNS = 10
_WAYPOINTS = (1 / 4, 1 / 2, 3 / 4)


@dataclass(frozen=True, eq=False)
class Features:
    """What is true of a series, in canvas units. A default means that there is nothing to say."""

    outline: Array
    """What a drawing should match: the series, its moving average or its two levels, shape (OUTLINE_POINTS,)."""
    landmarks: tuple[Landmark, ...] = ()
    is_averaged: bool = False
    """Whether the landmarks are those of the moving average."""
    highest: float | None = None
    """The place of the highest value, if the outline hides it."""
    lowest: float | None = None
    jump: Jump | None = None
    rise: float = 0.0
    """Of the trend across the canvas."""
    pace: str | None = None
    """Of the trend, from `PACES`."""
    is_flat: bool = False
    moves: Literal["curves", "wanders"] | None = None
    """How what does not repeat leaves a straight line."""
    manner: Literal["smoothly", "jaggedly"] | None = None
    line: Literal["straight", "jagged"] | None = None
    cycles: Cycles | None = None
    calmest: float | None = None
    """Where the hills, or else the swings, are smallest, if they grow or shrink."""


def find_features(heights: Array, structure: Structure) -> Features:
    """Return the features of a series (length,) on the canvas, given its fit."""
    if jump := measures.jump(heights):  # The grammar has no step, so the fit is no guide.
        outline = np.where(np.linspace(0, 1, OUTLINE_POINTS) < jump.place, jump.before, jump.after)
        highest, lowest = _hidden_extremes(heights, outline)
        return Features(outline, highest=highest, lowest=lowest, jump=jump)

    misfit = heights - resample(structure.curve, len(heights))
    # A poor fit also leaves a misfit, but a smooth one: it hardly changes from point to point.
    is_noisy = min(misfit.std(), np.diff(misfit, 2).std() / 2) > _ROUGH_SD
    is_rough = bool(is_noisy and measures.is_jagged(heights))
    cycles, without_cycles = _cycles(heights, structure)
    is_averaged = is_rough or bool(structure.averaged_out or (cycles and cycles.number > MOST_PLACED_HILLS))
    seen = measures.moving_average(heights) if is_averaged else heights
    outline = resample(seen, OUTLINE_POINTS)

    slow = seen if is_averaged or without_cycles is None else without_cycles
    slope, strays = measures.about_line(slow)
    rise, is_steady = measures.trend(heights), measures.is_steady(heights)
    # Hills and wide wandering tilt the series' line, and that is no trend.
    if slope * np.sign(rise) <= max(LEAST_RISE, 2 * strays.std()):
        rise = 0.0
    is_bent = measures.leaves_line(slow) or (rise and not is_steady)
    moves = _moves(heights, seen, is_rough) if is_bent else None

    calmest = cycles.calmest if cycles else None
    if moves == "wanders" and not cycles and swings_may_grow(structure):
        calmest = measures.growth(measures.swings(heights))
    highest, lowest = _hidden_extremes(heights, outline) if is_averaged else (None, None)
    return Features(
        outline,
        _landmarks(seen),
        is_averaged,
        highest,
        lowest,
        rise=rise,
        pace=nearest(PACES, abs(rise)) if (is_steady or moves) and measures.is_gradual(heights) else None,
        is_flat=bool(np.ptp(heights) <= _FLAT_RANGE),
        moves=moves,
        manner="jaggedly" if is_rough else "smoothly" if measures.is_smooth(heights) else None,
        line=_line(heights, seen, rise, is_rough),
        cycles=cycles,
        calmest=calmest,
    )


def _cycles(heights: Array, structure: Structure) -> tuple[Cycles | None, Array | None]:
    """Return the first of the fit's cycles that show as hills in the series, and the fitted curve without them."""
    for expected in repetitions(structure):
        if cycles := count_hills(heights, expected.number, may_grow=expected.may_grow):
            return cycles, structure.curve - expected.curve
    return None, None


def _moves(heights: Array, seen: Array, is_rough: bool) -> Literal["curves", "wanders"] | None:
    if not is_rough and measures.leaves_line(seen) and len(measures.turns(seen)) < 2:
        return "curves"
    return "wanders" if measures.leaves_line(heights) and len(measures.turns(heights)) >= 2 else None


def _line(heights: Array, seen: Array, rise: float, is_rough: bool) -> Literal["straight", "jagged"] | None:
    if not rise and abs(measures.about_line(heights)[0]) > LEAST_RISE:
        return None  # With no trend, the line would be called level.
    if measures.is_straight(heights):
        return "straight"
    return "jagged" if is_rough and measures.is_straight(seen) else None


def _hidden_extremes(heights: Array, outline: Array) -> list[float | None]:
    """Return the places of the highest and the lowest value, each if it is alone and lies far from the outline."""
    grid = np.linspace(0, 1, len(outline))
    return [
        point.place if point and abs(point.height - np.interp(point.place, grid, outline)) > _OUTLYING else None
        for point in (measures.extreme(heights, 1), measures.extreme(heights, -1))
    ]


def _landmarks(curve: Array) -> tuple[Landmark, ...]:
    """Return the ends, the turns and some points on the way, from left to right, no two at one named place."""
    grid, turns = np.linspace(0, 1, len(curve)), measures.turns(curve)
    # "Peaks fairly low early on" would mislead if another peak there were higher.
    outermost = {
        (nearest(PLACES, turn.place), turn.turn): turn for turn in sorted(turns, key=lambda t: t.turn * t.height)
    }
    kept = set(outermost.values())
    on_the_way = [Landmark(place, float(np.interp(place, grid, curve))) for place in _WAYPOINTS]
    by_name: dict[str, Landmark] = {}
    for landmark in [turn for turn in turns if turn in kept][:_MOST_TURNS] + on_the_way:
        by_name.setdefault(nearest(PLACES, landmark.place), landmark)
    return (Landmark(0.0, float(curve[0])), *sorted(by_name.values()), Landmark(1.0, float(curve[-1])))
