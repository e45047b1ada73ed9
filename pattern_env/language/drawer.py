"""Draws the curve that a text describes."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from pattern_env.gp import RBF, Linear
from pattern_env.language.reading import Hills, Reading, Step, read
from pattern_env.language.vocabulary import envelope, is_texture
from pattern_env.patterns.sets import HIGH, LOW

MAX_DOTS = 10_000
MAX_STEPS = 100
"""Steps of a route beyond these are not drawn."""

_MIDDLE = 0.5
_USUAL_MOVE = 0.5
_IMPLIED_MOVE = 0.25
_BENDING = RBF(0.1) + Linear(variance=4.0) + RBF(10.0, 0.3)
"""How hills give way to landmarks: mostly nearby, but also by tilting and shifting."""
_SLACK = 0.02


def draw(text: str, n_dots: int = 21) -> Array:
    """Return the heights, float32 (n_dots,) from 0 to 1 at evenly spaced x, of the curve that `text` describes.

    Any str of at most 10,000 characters gives a drawing: a flat line, if none of it is understood.
    """
    x = np.linspace(0, 1, checked("n_dots", n_dots, int, low=1, high=MAX_DOTS))
    reading = read(text)
    hills, steps = reading.hills, reading.steps[:MAX_STEPS]
    if hills is None and len(steps) == 1 and steps[0].is_sudden:
        heights = _jump(steps[0], reading.levels, x)
    elif hills is None:
        heights = _route(steps, reading.rise, x)
    elif is_texture(hills.count, abs(hills.height)):
        heights = _route(steps, reading.rise, x)
        if 2 * hills.count < n_dots:  # Fewer dots would show slow cycles that are not there.
            heights = heights + _cycles(hills, reading.calmest, x)
    elif sum(step.direction * hills.height > 0 for step in steps) >= max(hills.count, 2):
        heights = _route(steps, reading.rise, x)  # The route visits every hill.
    else:
        heights = _bent_hills(reading, hills, steps, x)
    return np.asarray(np.clip(heights, 0, 1), np.float32)


def _jump(step: Step, levels: list[float], x: Array) -> Array:
    """Return the heights at `x` of two levels, with `step` between them."""
    move = step.direction * (step.size or _USUAL_MOVE)
    after = _MIDDLE + move / 2 if step.height is None else step.height
    before, after = levels if len(levels) == 2 else (after - move, after)
    return np.where(x < (0.5 if step.place is None else step.place), before, after)


def _cycles(hills: Hills, calmest: float | None, x: Array) -> Array:
    """Return the hills' heights at `x`, about a mean of 0."""
    first, spacing = _layout(hills)
    phase = (x - first) / spacing
    # Beyond the feet of the outer hills there is room for most of a slope, but not for another peak.
    reach = 0.5 if hills.around is not None or hills.count == 1 else 0.85
    wave = np.cos(2 * np.pi * phase.clip(-reach, hills.count - 1 + reach))
    return np.asarray(hills.height / 2 * wave * envelope(calmest, x))


def _layout(hills: Hills) -> tuple[float, float]:
    """Return the place of the first hill, and the distance between hills."""
    count, first, last = hills.count, hills.first, hills.last
    if first is not None and last is not None and first < last and count > 1:
        return first, (last - first) / (count - 1)
    if first is not None and first < 1:
        return first, (1 - first) / (count - 0.5)
    if last is not None and last > 0:
        spacing = last / (count - 0.5)
        return spacing / 2, spacing
    if hills.around is not None:
        spacing = 0.5 / count
        return float(np.clip(hills.around - 0.25, 0, 0.5)) + spacing / 2, spacing
    return 0.5 / count, 1 / count


def _bent_hills(reading: Reading, hills: Hills, steps: list[Step], x: Array) -> Array:
    """Return the trend plus the hills, bent to pass through the steps that have both a place and a height."""
    room = HIGH - LOW - 0.7 * abs(reading.rise)
    hills = replace(hills, height=float(np.clip(hills.height, -room, room)))

    def plain(at: Array) -> Array:
        return _trend(reading.rise, at) + _cycles(hills, reading.calmest, at)

    fixed = [(step.place, step.height) for step in steps if step.place is not None and step.height is not None]
    if not fixed:
        return plain(x)
    places, heights = np.transpose(fixed)
    covariance = _BENDING.between(places[:, None], places) + _SLACK * np.eye(len(places))
    bend = _BENDING.between(x[:, None], places) @ np.linalg.solve(covariance, heights - plain(places))
    return np.asarray(plain(x) + bend)


def _trend(rise: float, x: Array) -> Array:
    return _MIDDLE + rise * (x - 0.5)


def _route(steps: list[Step], rise: float, x: Array) -> Array:
    """Return the heights at `x` of a smooth curve through the steps."""
    if len(steps) == 1 and not rise and not steps[0].direction and steps[0].height is not None:
        return np.full(len(x), steps[0].height)
    steps = _placed(steps)
    places, heights = np.array([step.place for step in steps]), _heights(steps, rise)
    points = [(places[0], heights[0])]
    for before, after in pairwise(range(len(steps))):
        if side := _implied_turn(steps[before], steps[after], heights[after] - heights[before]):
            outer = side * max(side * heights[before], side * heights[after])
            depth = min(_IMPLIED_MOVE, places[after] - places[before])
            points.append(((places[before] + places[after]) / 2, min(max(outer + side * depth, LOW), HIGH)))
        points.append((places[after], heights[after]))
    across, up = np.transpose(points)
    return _through(across, up, x)


def _placed(steps: list[Step]) -> list[Step]:
    """Return the steps in order from one edge to the other, with those that had no place spread evenly."""
    steps = [step for step in steps if step.direction or step.height is not None] or [Step()]
    if not any(step.place == 0 for step in steps):
        is_start = not steps[0].direction and steps[0].place is None
        steps = [replace(steps[0], place=0.0), *steps[1:]] if is_start else [Step(place=0.0), *steps]
    if not any(step.place == 1 for step in steps):
        is_end = not steps[-1].turns and steps[-1].place is None
        steps = [*steps[:-1], replace(steps[-1], place=1.0)] if is_end else [*steps, Step(place=1.0)]
    known = {index: step.place for index, step in enumerate(steps) if step.place is not None}
    places = np.interp(np.arange(len(steps)), list(known), list(known.values())).round(6).tolist()
    by_place = {place: replace(step, place=place) for place, step in zip(places, steps, strict=True)}
    return [by_place[place] for place in sorted(by_place)]


def _heights(steps: list[Step], rise: float) -> list[float]:
    """Return each step's height: the one given, else what its move, its neighbour or the trend implies."""
    heights: list[float] = []
    for index, step in enumerate(steps):
        height = _MIDDLE + rise * ((step.place or 0.0) - 0.5)
        neighbour = steps[index - 1 if index else 1]
        if step.height is not None:
            height = step.height
        elif step.direction and index:
            height = heights[-1] + step.direction * (step.size or _USUAL_MOVE)
        elif neighbour.direction and (neighbour.turns or not index):
            # An edge lies below a peak beside it, and above a dip.
            side = neighbour.direction
            if (beside := heights[-1] if index else neighbour.height) is None:
                height -= side * _USUAL_MOVE / 2
            else:
                gap = _USUAL_MOVE if neighbour.height is None else _IMPLIED_MOVE
                height = side * min(side * height, side * beside - gap)
        heights.append(min(max(height, LOW), HIGH))
    return heights


def _implied_turn(before: Step, after: Step, climb: float) -> int:
    """Return 1 if a peak must lie between two steps, -1 if a dip must, as between two peaks, and otherwise 0."""
    leaving = -before.direction if before.turns else 0
    arriving = after.direction if after.turns else 0
    if leaving and arriving:
        return leaving if leaving != arriving else 0
    if leaving * climb < 0:
        return leaving
    return -arriving if arriving * climb < 0 else 0


def _through(places: Array, heights: Array, x: Array) -> Array:
    """Return a cubic through the points that overshoots none. SciPy's PCHIP takes longer than all the rest."""
    widths = np.diff(places)
    secants = np.diff(heights) / widths
    products, slopes = secants[:-1] * secants[1:], np.concatenate([secants[:1], 0 * secants[1:], secants[-1:]])
    np.divide(2 * products, secants[:-1] + secants[1:], out=slopes[1:-1], where=products > 0)
    leg = (np.searchsorted(places, x, side="right") - 1).clip(0, len(widths) - 1)
    along, secant = (x - places[leg]) / widths[leg], secants[leg]
    bow = (1 - along) * (slopes[leg] - secant) - along * (slopes[leg + 1] - secant)
    return np.asarray(heights[leg] + widths[leg] * along * (secant + (1 - along) * bow))
