"""The phrases that the describer says and the drawer knows. Places and heights run from 0 to 1 on the canvas."""

from collections.abc import Mapping

import numpy as np

from netcomm_env.core.arrays import Array

PLACES = {
    "near the left edge": 0.07,
    "early on": 0.16,
    "a quarter of the way": 1 / 4,
    "a third of the way": 1 / 3,
    "just before halfway": 0.42,
    "halfway": 0.5,
    "just past halfway": 0.58,
    "two thirds of the way": 2 / 3,
    "three quarters of the way": 3 / 4,
    "towards the end": 0.84,
    "near the right edge": 0.93,
}

HEIGHTS = {
    "at the bottom": 0.1,
    "near the bottom": 0.2,
    "fairly low": 0.3,
    "just below mid-height": 0.4,
    "at mid-height": 0.5,
    "just above mid-height": 0.6,
    "fairly high": 0.7,
    "near the top": 0.8,
    "at the top": 0.9,
}

PACES = {"gently": 0.25, "steadily": 0.6}
"""How much a trend rises or falls across the canvas."""

CYCLES = {"ripples": 0.08, "small hills": 0.22, "hills": 0.45, "big hills": 0.75}
"""How tall each is, from foot to peak."""

COUNTS = {
    **{"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6},
    **{"seven": 7, "eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12},
    **{"about fifteen": 15, "about twenty": 20, "about thirty": 30, "about forty": 40, "about fifty": 50},
    **{"about sixty": 60, "about eighty": 80, "about a hundred": 100, "well over a hundred": 150},
    **{"hundreds of": 300, "thousands of": 3000},
}

MOST_PLACED_HILLS = 8
"""More hills than this are a texture: landmarks are then those of the moving average."""

MOST_EXACT_COUNT = 12
"""Larger counts are rounded."""

GROWTH = {"that grow taller": 0.0, "that shrink and grow again": 0.5, "that die down": 1.0}
"""Where hills or swings are smallest."""


def nearest(phrases: Mapping[str, float], value: float) -> str:
    """Return the one of `phrases` whose meaning is nearest to `value`."""
    return min(phrases, key=lambda phrase: abs(phrases[phrase] - value))


def count_words(count: int) -> str:
    """Return the phrase of `COUNTS` that is true of `count`. Thirteen is not "twelve", nor 1,700 "thousands"."""
    if count >= 1000:
        return "thousands of" if count >= 2000 else "hundreds of"
    return nearest(COUNTS, count if count <= MOST_EXACT_COUNT else max(count, COUNTS["about fifteen"]))


def envelope(calmest: float | None, x: Array) -> Array:
    """Return the relative height (n,) at `x` (n,) of hills that are smallest at `calmest`, if anywhere."""
    return np.ones(len(x)) if calmest is None else 0.15 + np.abs(x - calmest) / max(calmest, 1 - calmest)


def is_texture(count: int, height: float) -> bool:
    """Tell whether `count` cycles, each `height` tall, are too small or too many to be landmarks."""
    return count > MOST_PLACED_HILLS or nearest(CYCLES, height) == "ripples"
