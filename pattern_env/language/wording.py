"""Puts a choice of features into sentences."""

from collections.abc import Collection
from typing import Literal

from pattern_env.language.features import Cycles, Features, Landmark
from pattern_env.language.vocabulary import COUNTS, CYCLES, GROWTH, HEIGHTS, PACES, PLACES, nearest

Detail = Literal["cycles", "manner", "growth", "line", "first", "last"] | Landmark
"""Something that a description may add to its first word."""

FIT_DETAILS: tuple[Detail, ...] = ("cycles", "manner", "growth", "line")
"""What the fit says, the most useful first."""


def sentences(features: Features, details: Collection[Detail]) -> str:
    """Return a sentence on the whole curve, and one on the landmarks among `details`. With none it is one word."""
    overview = _overview(features, details)
    clauses = [_landmark(landmark) for landmark in features.landmarks if landmark in details]
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    route = f" It {(', ' if len(clauses) > 2 else ' ').join(clauses)}." if clauses else ""
    return f"{overview.capitalize()}.{route}"


def _overview(features: Features, details: Collection[Detail]) -> str:
    course = _course(features, "manner" in details)
    growth = "" if features.calmest is None or "growth" not in details else f" {nearest(GROWTH, features.calmest)}"
    if features.cycles is None:
        if growth:
            return f"{course}, with swings{growth.replace('taller', 'wider')}"
        if "line" in details and not features.wanders:
            return f"{course or 'runs level'} in a {'jagged' if features.rough else 'straight'} line"
        return course or "flat"
    if "cycles" not in details:
        return course or "undulates"
    cycles = _cycles(features.cycles, growth, details)
    return f"{course}, with {cycles}" if course else cycles


def _course(features: Features, with_manner: bool) -> str:
    """Return what the curve does but for its cycles, or nothing if it stays level."""
    rise = features.rise
    verb, pace = "rises" if rise > 0 else "falls", nearest(PACES, abs(rise))
    if not features.wanders:
        return "" if not rise else f"{verb} {pace}" if with_manner else verb
    moves = "curves" if features.bends_once else "wanders"
    if not with_manner:
        return verb if rise else moves
    if rise:
        return f"{moves} {'gently ' * (pace == 'gently')}{'upward' if rise > 0 else 'downward'}"
    return f"{moves} {'jaggedly' if features.rough else 'smoothly'}"


def _cycles(cycles: Cycles, growth: str, details: Collection[Detail]) -> str:
    words = f"{nearest(COUNTS, cycles.number)} {nearest(CYCLES, cycles.height)}{growth}"
    ends: dict[Detail, tuple[float, ...]] = {"first": cycles.places[:1], "last": cycles.places[-1:]}
    placed = [f"the {which} {_hill_place(at[0])}" for which, at in ends.items() if at and which in details]
    return f"{words}, {' and '.join(placed)}" if placed else words


def _hill_place(place: float) -> str:
    phrase = nearest(PLACES, place)
    return f"about {phrase}" if phrase.endswith("of the way") else phrase  # "the last two thirds" would mislead.


def _landmark(landmark: Landmark) -> str:
    height = nearest(HEIGHTS, landmark.height)
    if landmark.place in (0, 1):
        return f"{'ends' if landmark.place else 'starts'} {height}"
    place = nearest(PLACES, landmark.place)
    if landmark.turn >= 0:
        return f"{'peaks' if landmark.turn else 'is'} {height} {place}"
    if HEIGHTS[height] > 0.5:
        return f"bottoms out {height} {place}"
    return f"dips {height.replace('at ', 'to ')} {place}"
