"""What a fit leads one to expect of its series. None of it is said until the series bears it out."""

from typing import NamedTuple

import numpy as np
import scipy  # It loads scipy.signal, which is slow to import, on first use.

from netcomm_env.core.arrays import Array
from pattern_env.gp import Linear, Periodic
from pattern_env.language.structure import FLAT, Part, Structure
from pattern_env.language.vocabulary import MOST_PLACED_HILLS, envelope, is_texture

_LEAST_GROWTH = 1.8
"""The ratio of the largest swing to the smallest that is worth a mention."""
_LEAST_HILL = (0.15, 0.4)
"""As a share of the range: counting every hill, and only the main ones."""


class Repetition(NamedTuple):
    """A number of cycles, and their share (n,) of the fitted curve in canvas heights."""

    number: int
    curve: Array
    may_grow: bool = False


def repetitions(structure: Structure) -> list[Repetition]:
    """Return what may repeat in the series, the fastest cycles first."""
    found = [_repetition(part, structure.curve) for part in reversed(structure.parts) if "P" in part.name]
    if structure.averaged_out:
        found.insert(0, Repetition(structure.averaged_out[0], np.zeros(len(structure.curve))))
    return [repetition for repetition in found if repetition]


def swings_may_grow(structure: Structure) -> bool:
    """Tell whether a linear factor makes the swings that do not repeat grow or shrink."""
    return any(part.name == "LR" and _calmest(part) is not None for part in structure.parts)


def _repetition(part: Part, whole: Array) -> Repetition | None:
    """Return a periodic part's cycles, less any slow change that other factors bring."""
    grid = np.linspace(0, 1, len(whole))
    repeats = 1 / next(kernel.period for kernel in part.kernel.parts if isinstance(kernel, Periodic))
    degree = 0 if part.name == "P" else int(np.clip(repeats / 3, 1, 12))
    swings = part.curve - np.polynomial.Legendre.fit(grid, part.curve, degree)(grid)
    height, calmest = float(np.ptp(swings)), _calmest(part)
    if height < 2 * FLAT:
        return None
    if repeats > MOST_PLACED_HILLS + 0.5:
        return Repetition(round(repeats), swings, calmest is not None)
    # A cycle may hold a tall hill and a low one, and other parts may hide some. Count the row that stands out most.
    level = whole - np.polyval(np.polyfit(grid, whole - swings, 1), grid)
    tries = [(curve, least) for curve in (swings, level) for least in _LEAST_HILL]
    rows = [
        grid[scipy.signal.find_peaks(curve, prominence=least * np.ptp(curve) * envelope(calmest, grid))[0]]
        for curve, least in (tries[:1] if is_texture(round(repeats), height) else tries)
    ]
    if not (rows := [row for row in rows if len(row) > 1]):
        return None
    return Repetition(len(max(rows, key=lambda row: _regularity(row, level, grid))), swings, calmest is not None)


def _regularity(places: Array, curve: Array, grid: Array) -> float:
    """Return the covariance of `curve` with evenly spaced hills from the first of `places` to the last."""
    phase = (len(places) - 1) * (grid - places[0]) / (places[-1] - places[0])
    return float(np.mean(np.cos(2 * np.pi * phase) * (curve - curve.mean())))


def _calmest(part: Part) -> float | None:
    """Return where a part's linear factor is least, unless it has none or that changes little."""
    line = part.kernel.parts[0]
    if not isinstance(line, Linear):
        return None
    calmest = min(max(line.offset, 0.0), 1.0)
    return calmest if max(abs(line.offset), abs(1 - line.offset)) > _LEAST_GROWTH * abs(calmest - line.offset) else None
