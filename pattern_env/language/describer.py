"""Describes a series within a budget of words."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, as_numbers
from netcomm_env.core.options import checked
from pattern_env.gp import MIN_POINTS
from pattern_env.language.choice import best_text
from pattern_env.language.features import Features, find_features
from pattern_env.language.structure import Structure, find_structure
from pattern_env.patterns.resampling import fault_in
from pattern_env.patterns.sets import canvas_map

MAX_WORDS = 52
"""The default budget: the mean length of the descriptions that the study's drawers were given."""

_LONGEST_CACHED = 1000


@dataclass(frozen=True, eq=False)
class Description:
    """A series' structure, and its description."""

    structure: str | None
    """One of `GRAMMAR`, chosen with the BIC penalty, or None for a flat series."""
    probabilities: dict[str, float]
    """Of each of L, P and R being present."""
    text: str
    fit: Structure
    """The fitted curve and its parts."""


def describe(series: ArrayLike, max_words: int = MAX_WORDS) -> str:
    """Return a description, in at most `max_words` words, of an evenly spaced series (length,) of 5 points or more.

    A series within 0 to 1 is taken to be on the canvas, and any other is scaled to span 0.1 to 0.9.
    Every clause is measured on the series itself, whatever the fit suggests.
    """
    return explain(series, max_words, quick=True).text


def explain(series: ArrayLike, max_words: int = MAX_WORDS, *, quick: bool = False) -> Description:
    """Return the structure of a series (length,) with its description. The arguments are those of `describe`.

    It fits all 14 structures. With `quick`, as for `describe`, it fits nine, to fewer points.
    """
    max_words = checked("max_words", max_words, int, low=1)
    heights = _on_canvas(series)
    look = _look if len(heights) <= _LONGEST_CACHED else _look.__wrapped__
    structure, features = look(heights.tobytes(), quick)
    return Description(structure.name, dict(structure.probabilities), best_text(features, max_words), structure)


def scaled(series: Array) -> Array:
    """Return a series (length,) that varies, scaled to span 0.1 to 0.9."""
    series = series / np.abs(series).max()  # Its range may overflow.
    scale, shift = canvas_map(series[None])
    return np.asarray(scale[0] * series + shift[0])


def _on_canvas(series: ArrayLike) -> Array:
    values = as_numbers("the series", series)
    if values.ndim != 1:
        raise ValueError(f"give one series, not an array of shape {values.shape}")
    is_flat = len(values) >= MIN_POINTS and np.isfinite(values[0]) and (values == values[0]).all()
    if not is_flat and (fault := fault_in(values)):
        raise ValueError(f"the series {fault}")
    if values.min() >= 0 and values.max() <= 1:
        return values
    return np.full(len(values), 0.5) if is_flat else scaled(values)


@lru_cache(maxsize=1024)
def _look(content: bytes, quick: bool) -> tuple[Structure, Features]:
    heights = np.frombuffer(content)
    structure = find_structure(heights, quick=quick)
    return structure, find_features(heights, structure)
