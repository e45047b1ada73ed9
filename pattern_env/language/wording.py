"""Puts a choice of features into sentences."""

from collections.abc import Collection
from typing import Literal

from pattern_env.language.features import Features
from pattern_env.language.hills import Cycles
from pattern_env.language.measures import Jump, Landmark
from pattern_env.language.vocabulary import CYCLES, GROWTH, HEIGHTS, PLACES, count_words, nearest

Detail = (
    Literal["cycles", "manner", "growth", "line", "jump", "levels", "highest", "lowest", "first", "last"] | Landmark
)
"""Something that a description may add to its first word."""

FIT_DETAILS: tuple[Detail, ...] = ("cycles", "manner", "jump", "levels", "growth", "line", "highest", "lowest")
"""What is said of the whole series, the most useful first."""


def sentences(features: Features, details: Collection[Detail]) -> str:
    """Return a sentence on the whole curve, then those on the landmarks and extremes among `details`.

    With no details it is one word.
    """
    parts = (_overview(features, details), _route(features, details), _extremes(features, details))
    return " ".join(f"{part.capitalize()}." for part in parts if part)


def _overview(features: Features, details: Collection[Detail]) -> str:
    if features.jump:
        return _jump(features.jump, details)
    course = _course(features, "manner" in details)
    growth = "" if features.calmest is None or "growth" not in details else f" {nearest(GROWTH, features.calmest)}"
    if features.cycles is None:
        if growth:
            return f"{course}, with swings{growth.replace('taller', 'wider')}"
        if "line" in details and features.line and not features.moves:
            return f"{course or 'runs level'} in a {features.line} line"
        return course or ("flat" if features.is_flat else "varies")
    if "cycles" not in details:
        return course or "undulates"
    cycles = _cycles(features.cycles, growth, details)
    return f"{course}, with {cycles}" if course else cycles


def _jump(jump: Jump, details: Collection[Detail]) -> str:
    words = "rises" if jump.after > jump.before else "falls"
    if "manner" not in details:
        return words
    if "jump" not in details:
        return f"{words} in one step"
    before, after = (nearest(HEIGHTS, level).removeprefix("at ") for level in (jump.before, jump.after))
    levels = f", on average from {before} to {after}" if "levels" in details else ""
    return f"{words} in one step {nearest(PLACES, jump.place)}{levels}"


def _course(features: Features, with_manner: bool) -> str:
    """Return what the curve does but for its cycles, or nothing if it stays level."""
    rise, moves = features.rise, features.moves
    verb, pace = "rises" if rise > 0 else "falls", features.pace
    if not moves:
        return "" if not rise else f"{verb} {pace}" if with_manner and pace else verb
    if not with_manner:
        return verb if rise else moves
    if rise:
        return f"{moves} {'gently ' * (pace == 'gently')}{'upward' if rise > 0 else 'downward'}"
    return f"{moves} {features.manner}" if features.manner else moves


def _cycles(cycles: Cycles, growth: str, details: Collection[Detail]) -> str:
    # The size of hills that grow is that of the tallest, which would mislead without the growth.
    size = nearest(CYCLES, cycles.tallest if growth else cycles.height)
    words = f"{count_words(cycles.number)} {size}{growth}"
    ends: dict[Detail, tuple[float, ...]] = {"first": cycles.places[:1], "last": cycles.places[-1:]}
    placed = [f"the {which} {_hill_place(at[0])}" for which, at in ends.items() if at and which in details]
    return f"{words}, {' and '.join(placed)}" if placed else words


def _hill_place(place: float) -> str:
    phrase = nearest(PLACES, place)
    return f"about {phrase}" if phrase.endswith("of the way") else phrase  # "the last two thirds" would mislead.


def _route(features: Features, details: Collection[Detail]) -> str:
    clauses = [_landmark(landmark) for landmark in features.landmarks if landmark in details]
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    subject = "its moving average" if features.is_averaged else "it"
    return f"{subject} {(', ' if len(clauses) > 2 else ' ').join(clauses)}" if clauses else ""


def _landmark(landmark: Landmark) -> str:
    height = nearest(HEIGHTS, landmark.height)
    if landmark.place in (0, 1):
        return f"{'ends' if landmark.place else 'starts'} {height}"
    place = nearest(PLACES, landmark.place)
    if landmark.turn >= 0:
        return f"{'peaks' if landmark.turn else 'is'} {height} {place}"
    if HEIGHTS[height] > 0.5:
        return f"has a dip {height} {place}"  # "Bottoms out" would claim the lowest point of all.
    return f"dips {height.replace('at ', 'to ')} {place}"


def _extremes(features: Features, details: Collection[Detail]) -> str:
    places: dict[Detail, float | None] = {"highest": features.highest, "lowest": features.lowest}
    return ", and ".join(
        f"the single {which} value is {nearest(PLACES, place)}"
        for which, place in places.items()
        if place is not None and which in details
    )
