"""What there is to say of a series: the features of its fit, and the landmarks on its outline."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # It loads scipy.signal, which is slow to import, on first use.

from netcomm_env.core.arrays import Array
from pattern_env.gp import Linear, Periodic
from pattern_env.language.structure import FLAT, Part, Structure
from pattern_env.language.vocabulary import CYCLES, MOST_PLACED_HILLS, PLACES, envelope, is_texture, nearest
from pattern_env.patterns.resampling import resample

OUTLINE_POINTS = 101

# In canvas heights.
_LEAST_RISE = 0.15
_LEAST_TURN = 0.05
_STRAIGHT_SD = 0.03
_ROUGH_SD = 0.03

_LEAST_GROWTH = 1.8
"""The ratio of the largest swing to the smallest that is worth a mention."""
_LEAST_HILL = (0.15, 0.4)
"""As a share of the range: counting every hill, and only the main ones."""
_MOST_TURNS = 10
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
    misfit = heights - np.interp(np.linspace(0, 1, len(heights)), grid, structure.curve)
    # A poor fit also leaves a misfit, but a smooth one: it hardly changes from point to point.
    rough = bool(min(misfit.std(), np.diff(misfit, 2).std() / 2) > _ROUGH_SD) and not structure.averaged_out
    seen = structure.curve if rough or structure.averaged_out else resample(heights, len(grid))

    cycles, swings, calmest = None, np.zeros(len(grid)), None
    for part in structure.parts:
        found = _cycles(part, structure.curve, grid) if "P" in part.name else None
        # A step fits as a line plus a sawtooth, whose tall hills nobody would see.
        if found and (found[0].height < CYCLES["hills"] or _turns(seen)):
            (cycles, swings), calmest = found, _calmest(part)
    slow = (structure.curve if cycles or misfit.std() < _ROUGH_SD else seen) - swings
    slope, intercept = np.polyfit(grid, slow, 1)
    straying = float(np.std(slow - slope * grid - intercept))
    wanders = straying > _STRAIGHT_SD
    if structure.averaged_out and cycles is None:
        cycles = Cycles(*structure.averaged_out)
    elif cycles is None and wanders and misfit.std() < _ROUGH_SD:
        calmest = next((_calmest(part) for part in structure.parts if part.name == "LR"), None)

    outline = resample(slow if cycles and is_texture(cycles.number, cycles.height) else seen, OUTLINE_POINTS)
    rise = float(slope) if abs(slope) > max(_LEAST_RISE, 2 * straying) else 0.0
    return Features(rise, cycles, wanders, len(_turns(slow)) < 2, calmest, rough, outline, _landmarks(outline))


def _cycles(part: Part, whole: Array, grid: Array) -> tuple[Cycles, Array] | None:
    """Return a periodic part's cycles and their curve, less any slow change that other factors bring."""
    repeats = 1 / next(kernel.period for kernel in part.kernel.parts if isinstance(kernel, Periodic))
    degree = 0 if part.name == "P" else int(np.clip(repeats / 3, 1, 12))
    swings = part.curve - np.polynomial.Legendre.fit(grid, part.curve, degree)(grid)
    height = float(np.ptp(swings))
    if height < 2 * FLAT:
        return None
    if repeats > MOST_PLACED_HILLS + 0.5:
        return Cycles(round(repeats), height), swings
    sizes = envelope(_calmest(part), grid)
    if is_texture(round(repeats), height):
        return (ripples, swings) if (ripples := _hills(swings, _LEAST_HILL[0], sizes)) else None
    # A cycle may hold a tall hill and a low one, and other parts may hide some. Count the row that stands out most.
    level = whole - np.polyval(np.polyfit(grid, whole - swings, 1), grid)
    rows = [row for curve in (swings, level) for least in _LEAST_HILL if (row := _hills(curve, least, sizes))]
    return (max(rows, key=lambda row: _regularity(row, level, grid)), swings) if rows else None


def _hills(curve: Array, least: float, sizes: Array) -> Cycles | None:
    """Return the hills that reach the share `least` of the range times `sizes` (n,), if there are several."""
    peaks, details = scipy.signal.find_peaks(curve, prominence=least * np.ptp(curve) * sizes)
    places = tuple(peaks / (len(curve) - 1))
    return Cycles(len(peaks), float(details["prominences"].max()), places) if len(peaks) > 1 else None


def _regularity(row: Cycles, curve: Array, grid: Array) -> float:
    """Return the covariance of `curve` with evenly spaced hills from the first of `row` to its last."""
    phase = (row.number - 1) * (grid - row.places[0]) / (row.places[-1] - row.places[0])
    return float(np.mean(np.cos(2 * np.pi * phase) * (curve - curve.mean())))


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
        indices, details = scipy.signal.find_peaks(turn * curve, prominence=_LEAST_TURN)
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
