"""What the drawer takes words to mean: the describer's vocabulary, and other everyday wording."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from pattern_env.language.vocabulary import COUNTS, CYCLES, GROWTH, HEIGHTS, PACES, PLACES


class Kind(Enum):
    """The part that a phrase plays."""

    PLACE = auto()
    HEIGHT = auto()
    COUNT = auto()
    MOVE = auto()  # The value is 1 for up and -1 for down, as for TURN and TREND.
    TURN = auto()
    TREND = auto()
    EDGE = auto()  # "starts" or "ends", with its place.
    CYCLES = auto()  # With their height, which is negative for dips.
    WHICH = auto()  # 0 for the first hill, 1 for the last.
    GROWTH = auto()
    SIZE = auto()  # Of a move, in canvas heights.
    TIMES = auto()
    JUMP = auto()  # The move before it is made all at once.
    LEVELS = auto()  # The next two heights are those before and after the jump.
    ASIDE = auto()  # The rest of the clause is about one point, which is too narrow to draw.
    PAUSE = auto()
    IGNORED = auto()


class Meaning(NamedTuple):
    """A phrase, understood."""

    kind: Kind
    value: float = 0.0


MAX_COUNT = 10_000

_WORD = re.compile(r"\d+(?:[./]\d+)?(?:st|nd|rd|th)?|[a-z]+|[,.;:!?\n]", re.ASCII)

# Alternatives are separated by commas.
_WORDING: dict[Kind, Mapping[str, float]] = {
    Kind.PLACE: {
        **PLACES,
        "left, beginning, at the start, near the start, at first": 0.1,
        "early": PLACES["early on"],
        "a quarter, one quarter": 1 / 4,
        "a third, one third": 1 / 3,
        "half way, midway, in the middle, center, centre": 0.5,
        "two thirds": 2 / 3,
        "three quarters": 3 / 4,
        "toward the end, near the end, late": PLACES["towards the end"],
        "right edge, right side, the right": 0.9,
        "the end": 1.0,
    },
    Kind.HEIGHT: {
        **HEIGHTS,
        "bottom, lowest, very low": HEIGHTS["at the bottom"],
        "low, almost to the bottom, almost the bottom, close to the bottom": HEIGHTS["near the bottom"],
        "below the middle": HEIGHTS["just below mid-height"],
        "mid-height, middle, mid, halfway up, half way up, halfway down, half way down": HEIGHTS["at mid-height"],
        "above the middle": HEIGHTS["just above mid-height"],
        "high, almost to the top, almost the top, close to the top": HEIGHTS["near the top"],
        "top, highest, very high": HEIGHTS["at the top"],
    },
    Kind.COUNT: {
        **COUNTS,
        **{phrase.removeprefix("about "): count for phrase, count in COUNTS.items()},
        "single": 1,
        "couple, pair, double": 2,
        "few": 3,
        "several": 4,
        "many, lots": 6,
    },
    Kind.MOVE: {
        "up, upward, upwards, rise, rises, rising, rose, climb, climbs, climbing, increase, increases, increased, "
        "increasing, grows, ascends, ascending, jumps, soars, incline, uphill, recovers": 1,
        "down, downward, downwards, fall, falls, falling, fell, drop, drops, dropped, dropping, decrease, decreases, "
        "decreased, decreasing, decline, declines, declining, descends, descending, sinks, dives, plunges, "
        "plummets, downhill, downturn": -1,
    },
    Kind.TURN: {
        "peak, peaks, peaking, hill, hump, bump, mountain, spike, crest, arch, wave": 1,
        "dip, dips, dipping, valley, trough, bottoms out, u shape, v shape, u shaped, v shaped": -1,
    },
    Kind.TREND: {
        "upward trend, trends up, trends upward, trending up, trending upward, rises overall": 1,
        "downward trend, trends down, trends downward, trending down, trending downward, falls overall": -1,
    },
    Kind.EDGE: {
        "starts, start, starting, started, begins, begin": 0,
        "ends, end, ending, ended, finishes, finishing": 1,
    },
    Kind.CYCLES: {
        **CYCLES,
        "waves, humps, bumps, mountains, spikes, crests, cycles, undulates, wavy, sine, oscillates, "
        "oscillating, zigzag, ups and downs, up and down, peaks and valleys, hills and valleys": CYCLES["hills"],
        "valleys, troughs": -CYCLES["hills"],
        "ripple, wiggles, squiggles": CYCLES["ripples"],
    },
    Kind.WHICH: {"first, 1st": 0, "last, final": 1},
    Kind.GROWTH: {
        **GROWTH,
        "taller, wider, bigger and bigger, get bigger, getting bigger, get larger, getting larger, growing": 0,
        "shrink, shrinking, fade, fading, smaller and smaller, get smaller, getting smaller, peters out": 1,
    },
    Kind.SIZE: {
        **PACES,
        "slight, slightly, little, bit, small, tiny": 0.2,
        "big, large, huge, tall, sharply, steeply, dramatically": 0.75,
    },
    Kind.TIMES: {"times": 0},
    Kind.JUMP: {"in one step": 0},
    Kind.LEVELS: {"on average from": 0},
    Kind.ASIDE: {"single highest, single lowest": 0},
    Kind.PAUSE: {"then, and, followed, before, after, but": 0},
    Kind.IGNORED: {"left to right, from the left": 0},
}


def _phrases() -> dict[tuple[str, ...], tuple[Meaning, ...]]:
    phrases: dict[tuple[str, ...], tuple[Meaning, ...]] = {
        tuple(_WORD.findall(phrase)): (Meaning(kind, value),)
        for kind, wording in _WORDING.items()
        for alternatives, value in wording.items()
        for phrase in alternatives.split(", ")
    }
    phrases |= {(mark,): (Meaning(Kind.PAUSE),) for mark in ",.;:!?\n"}
    phrases["twice",] = (Meaning(Kind.COUNT, 2), Meaning(Kind.TIMES))
    for level in ("top", "bottom"):
        for side, place in (("left", 0), ("right", 1)):
            phrases[level, side] = (*phrases[level,], Meaning(Kind.PLACE, place))
    return phrases


_PHRASES = _phrases()
_OPENINGS = {phrase[:length] for phrase in _PHRASES for length in range(1, len(phrase) + 1)}


def meanings(text: str) -> Iterator[Meaning]:
    """Yield the meaning of each known phrase in `text`, taking the longest where several start at one word."""
    words, start = _WORD.findall(text.lower()), 0
    while start < len(words):
        stop, found = start + 1, _number(words[start])
        for end in range(start + 1, len(words) + 1):
            if (phrase := tuple(words[start:end])) not in _OPENINGS:
                break
            if phrase in _PHRASES:
                stop, found = end, _PHRASES[phrase]
        yield from found
        start = stop


def _number(word: str) -> tuple[Meaning, ...]:
    """Read digits as a count, and a fraction such as 3/4 as a place."""
    if word.isdecimal():
        return (Meaning(Kind.COUNT, min(float(word), MAX_COUNT)),)
    if len(word) == 3 and word[1] == "/" and word[0] < word[2]:
        return (Meaning(Kind.PLACE, int(word[0]) / int(word[2])),)
    return ()
