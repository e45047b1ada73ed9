"""What there is to say of a series: the features of its fit, and the landmarks on its outline."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from netcomm_env.core.arrays import Array
from pattern_env.gp import Linear, Periodic
from pattern_env.language.structure import FLAT, Part, Structure
from pattern_env.language.vocabulary import MOST_PLACED_HILLS, PLACES, is_texture, nearest
from pattern_env.patterns.resampling import resample

OUTLINE_POINTS = 101

# In canvas heights.
_LEAST_RISE = 0.15
_LEAST_TURN = 0.05
_STRAIGHT_SD = 0.03
_ROUGH_SD = 0.04

_LEAST_GROWTH = 1.8
"""The ratio of the largest swing to the smallest that is worth a mention."""
_LEAST_HILL = 0.15
"""As a share of the tallest."""
_MOST_TURNS = 16
_WAYPOINTS = (1 / 4, 1 / 2, 3 / 4)


class Cycles(NamedTuple):
    """What repeats. `height` is from foot to peak, and `places` is empty if there are too many to tell."""

    number: int
    height: float
    places: tuple[float, ...] = ()


class Landmark(NamedTuple):
    """A point of the outline. `turn` is 1 for a peak, -1 for a dip and otherwise 0."""

    place: float
    height: float
    turn: int = 0


@dataclass(frozen=True, eq=False)
class Features:
    """All in canvas units."""

    rise: float
    """Of the trend across the canvas, or 0 if there is none to speak of."""
    cycles: Cycles | None
    wanders: bool
    """Whether what does not repeat leaves a straight line."""
    bends_once: bool
    calmest: float | None
    """Where the swings are smallest, if a linear factor makes them grow or shrink."""
    rough: bool
    outline: Array
    """The series without noise or texture, shape (OUTLINE_POINTS,)."""
    landmarks: tuple[Landmark, ...]


def find_features(heights: Array, structure: Structure) -> Features:
    """Return the features of a series (length,) on the canvas, given its fit."""
    grid = np.linspace(0, 1, len(structure.curve))
    cycles, swings, calmest = None, np.zeros(len(grid)), None
    for part in structure.parts:
        if "P" in part.name and (found := _cycles(part, grid)):
            (cycles, swings), calmest = found, _calmest(part)
    slow = structure.curve - swings
    slope, intercept = np.polyfit(grid, slow, 1)
    wanders = bool(np.std(slow - slope * grid - intercept) > _STRAIGHT_SD)
    if cycles is None and wanders:
        calmest = next((_calmest(part) for part in structure.parts if part.name == "LR"), None)
    if structure.averaged_out and cycles is None:
        cycles, calmest = Cycles(*structure.averaged_out), None

    misfit = heights - np.interp(np.linspace(0, 1, len(heights)), grid, structure.curve)
    rough = bool(misfit.std() > _ROUGH_SD) and not structure.averaged_out
    if cycles and is_texture(cycles.number, cycles.height):
        outline = resample(slow, OUTLINE_POINTS)
    else:
        outline = resample(structure.curve if rough or structure.averaged_out else heights, OUTLINE_POINTS)
    rise = float(slope) if abs(slope) > _LEAST_RISE else 0.0
    return Features(rise, cycles, wanders, len(_turns(slow)) < 2, calmest, rough, outline, _landmarks(outline))


def _cycles(part: Part, grid: Array) -> tuple[Cycles, Array] | None:
    """Return a periodic part's cycles and their curve, less any slow change that other factors bring."""
    repeats = 1 / next(kernel.period for kernel in part.kernel.parts if isinstance(kernel, Periodic))
    degree = 0 if part.name == "P" else int(np.clip(repeats / 3, 1, 12))
    swings = part.curve - np.polynomial.Legendre.fit(grid, part.curve, degree)(grid)
    height = float(np.ptp(swings))
    if height < 2 * FLAT:
        return None
    if repeats > MOST_PLACED_HILLS + 0.5:
        return Cycles(round(repeats), height), swings
    # A cycle may hold two hills, so count those that can be seen.
    peaks = find_peaks(swings, prominence=_LEAST_HILL * height)[0]
    return (Cycles(len(peaks), height, tuple(grid[peaks].tolist())), swings) if len(peaks) > 1 else None


def _calmest(part: Part) -> float | None:
    """Return where a part's linear factor is least, unless it has none or that changes little."""
    line = part.kernel.parts[0]
    if not isinstance(line, Linear):
        return None
    calmest = min(max(line.offset, 0.0), 1.0)
    return calmest if max(abs(line.offset), abs(1 - line.offset)) > _LEAST_GROWTH * abs(calmest - line.offset) else None


def _turns(curve: Array) -> list[Landmark]:
    """Return the most prominent peaks and dips."""
    found = []
    for turn in (1, -1):
        indices, details = find_peaks(turn * curve, prominence=_LEAST_TURN)
        for index, prominence in zip(indices.tolist(), details["prominences"], strict=True):
            found.append((prominence, Landmark(index / (len(curve) - 1), float(curve[index]), turn)))
    return [landmark for _, landmark in sorted(found, reverse=True)[:_MOST_TURNS]]


def _landmarks(outline: Array) -> tuple[Landmark, ...]:
    """Return the ends, the turns and some points on the way, from left to right, no two at one named place."""
    grid = np.linspace(0, 1, len(outline))
    on_the_way = [Landmark(place, float(np.interp(place, grid, outline))) for place in _WAYPOINTS]
    by_name: dict[str, Landmark] = {}
    for landmark in _turns(outline) + on_the_way:
        by_name.setdefault(nearest(PLACES, landmark.place), landmark)
    return (Landmark(0.0, float(outline[0])), *sorted(by_name.values()), Landmark(1.0, float(outline[-1])))
