"""Judges each clause of a description from the raw series. It shares no code with the describer.

Heights are on a canvas from 0 to 1, and so are places. Each tolerance is the manual's definition with a little
slack. A clause that it cannot parse is an error, and never passes.
"""

import re

import numpy as np

PLACES = {
    "near the left edge": 0.07,
    "early on": 0.16,
    "a quarter of the way": 0.25,
    "a third of the way": 1 / 3,
    "just before halfway": 0.42,
    "halfway": 0.5,
    "just past halfway": 0.58,
    "two thirds of the way": 2 / 3,
    "three quarters of the way": 0.75,
    "towards the end": 0.84,
    "near the right edge": 0.93,
}
HEIGHTS = {
    "the bottom": 0.1,
    "near the bottom": 0.2,
    "fairly low": 0.3,
    "just below mid-height": 0.4,
    "mid-height": 0.5,
    "just above mid-height": 0.6,
    "fairly high": 0.7,
    "near the top": 0.8,
    "the top": 0.9,
}
EXACT = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
ROUND = {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "eighty": 80}
COUNTS = {  # The least and the most that each allows. "About" is within a quarter.
    **{word: (n, n) for n, word in enumerate(EXACT, 2)},
    **{f"about {word}": (round(0.75 * n), round(1.25 * n)) for word, n in (ROUND | {"a hundred": 100}).items()},
    **{"well over a hundred": (120, 250), "hundreds of": (200, 1999), "thousands of": (2000, 10**6)},
}
SIZES = {"ripples": (0.015, 0.17), "small hills": (0.13, 0.36), "hills": (0.31, 0.62), "big hills": (0.58, 1)}

HEIGHT_TOLERANCE = 0.055  # Named heights are 0.1 apart.
PLACE_TOLERANCE = 0.05  # Named places are up to 0.09 apart. The outer two reach the edges.
TURN = 0.045  # A peak or a dip stands out by this much.
RISE = 0.14  # A trend moves this far across the canvas.
GENTLE = (0.4, 0.45)  # "Steadily" is more than the first, and "gently" less than the second.
STRAIGHT_SD, BENT_SD, STRAIGHT_WORST = 0.035, 0.025, 0.09  # About the least-squares line.
KINK = 0.02  # A point's typical distance from midway between its neighbours: jagged above, smooth below.
GROWTH = 1.3  # A ratio of sizes.


class CannotParse(Exception):
    pass


def _any_of(phrases):
    return "|".join(sorted(phrases, key=len, reverse=True))


PLACE, HEIGHT = _any_of(PLACES), _any_of(HEIGHTS)
CHANGE = "grow taller|grow wider|die down|shrink and grow again"
HILLS = (
    rf"({_any_of(COUNTS)}) ({_any_of(SIZES)})(?: that ({CHANGE}))?"
    rf"(?:, the first (?:about )?({PLACE}))?(?:(?:,| and) the last (?:about )?({PLACE}))?"
)


def false_clauses(text, series):
    """Return the clauses of `text` that are false of `series`."""
    y = np.asarray(series, float)
    if y.min() < 0 or y.max() > 1:
        y = 0.1 + 0.8 * (y - y.min()) / np.ptp(y)
    if not text.endswith("."):
        raise CannotParse(text)
    opening, *others = text[:-1].lower().split(". ")
    verdicts = list(_opening(opening, y))
    for sentence in others:
        verdicts += _later(sentence, y)
    return [clause for clause, is_true in verdicts if not is_true]


def _parse(pattern, clause):
    if not (match := re.fullmatch(pattern, clause)):
        raise CannotParse(clause)
    return match.groups()


def _opening(sentence, y):
    if " in one step" in sentence:
        yield sentence, _step(sentence, y)
        return
    course, _, extra = ("", "", sentence) if re.fullmatch(HILLS, sentence) else sentence.partition(", with ")
    if course or not extra:
        yield course, _course(course, y)
    if extra.startswith("swings"):
        thirds = np.array_split(_line(y)[1], 3)
        yield extra, _changes(*_parse(f"swings that ({CHANGE})", extra), [np.ptp(third) for third in thirds])
    elif extra:
        yield extra, _hills(extra, y)


def _later(sentence, y):
    if sentence.startswith("the single"):
        for clause in sentence.split(", and "):
            which, place = _parse(f"the single (highest|lowest) value is ({PLACE})", clause)
            record = y.max() if which == "highest" else y.min()
            yield clause, all(_is_at(i / (len(y) - 1), place) for i in np.flatnonzero(y == record))
        return
    subject, route = _parse("(its moving average|it) (.+)", sentence)
    curve = y if subject == "it" else _moving_average(y)
    for clause in re.split(", and |, | and ", route):
        yield clause, _landmark(clause, curve)


def _landmark(clause, y):
    x = np.linspace(0, 1, len(y))
    if clause.startswith(("starts", "ends")):
        verb, height = _parse(f"(starts|ends) (?:at )?({HEIGHT})", clause)
        return _is_as_high(y[0 if verb == "starts" else -1], height)
    verb, height, place = _parse(f"(is|peaks|dips|has a dip|bottoms out) (?:at |to )?({HEIGHT}) ({PLACE})", clause)
    if verb == "is":
        return _is_as_high(np.interp(PLACES[place], x, y), height)
    if verb == "bottoms out":  # The lowest point of all.
        return _is_at(x[y.argmin()], place) and _is_as_high(y.min(), height)
    sign = 1 if verb == "peaks" else -1
    turns = [i for i, prominence in _peaks(sign * y) if prominence >= TURN and _is_at(x[i], place)]
    named = [i for i in turns if _is_as_high(y[i], height)]
    # No turn that is plainly at that place may go further than the height that is named.
    rivals = [i for i in turns if abs(x[i] - PLACES[place]) < 0.035 and sign * (y[i] - HEIGHTS[height]) > 0.1]
    return bool(named) and (not rivals or HEIGHTS[height] in (0.1, 0.9))


def _course(clause, y):
    verb, manner, direction, line = _parse(
        "(rises|falls|wanders|curves|runs level|flat|varies|undulates)(?: (gently|steadily|smoothly|jaggedly))?"
        "(?: (upward|downward))?(?: in a (straight|jagged) line)?",
        clause,
    )
    rise, strays = _line(y)
    checks = []
    if sign := {"rises": 1, "upward": 1, "falls": -1, "downward": -1}.get(direction or verb):
        thirds, quarters = _means(y, 3), _means(y, 4)
        climbs = sign * rise > RISE and sign * (thirds[2] - thirds[0]) > RISE / 3
        checks.append(climbs or (clause == verb and _step(f"{verb} in one step", y)))
        if manner:  # A fall that comes all at once has no pace.
            checks.append(sign * rise < GENTLE[1] if manner == "gently" else sign * rise > GENTLE[0])
            checks.append(not _step(f"{'rises' if sign > 0 else 'falls'} in one step", y))
            checks.append(bool(direction) or all(sign * np.diff(quarters) > abs(rise) / 15))
    elif manner in ("gently", "steadily"):
        raise CannotParse(clause)
    if verb == "wanders":
        checks.append(strays.std() > BENT_SD and _count_turns(y) >= 2)
    if verb == "curves":  # With more than eight hills, it is their moving average that curves.
        curve = _moving_average(y) if sum(p > 0.015 for _, p in _peaks(y)) > 8 and _count_turns(y) > 1 else y
        checks.append(_line(curve)[1].std() > BENT_SD and _count_turns(curve, least=0.055) <= 1)
    if verb == "runs level":
        checks.append(abs(rise) < 0.16)
    if verb in ("flat", "varies"):
        checks.append(np.ptp(y) < 0.11 if verb == "flat" else np.ptp(y) > 0.09)
    if verb == "undulates":
        checks.append(sum(prominence > 0.015 for _, prominence in _peaks(y)) >= 2)
    if manner in ("smoothly", "jaggedly") or line == "jagged":
        checks.append(_kink(y) < KINK if manner == "smoothly" else _kink(y) > KINK)
    if line:
        off = strays if line == "straight" else _line(_moving_average(y))[1]
        checks.append(off.std() < STRAIGHT_SD and np.abs(off).max() < STRAIGHT_WORST)
    return all(checks)


def _step(clause, y):
    """Two levels fit better than a line, most of the change comes within four points, and no other move is as big."""
    verb, place, start, end = _parse(
        f"(rises|falls) in one step(?: ({PLACE}))?(?:, on average from ({HEIGHT}) to ({HEIGHT}))?", clause
    )
    if len(y) < 10:
        return False
    misfit, cut = min((y[:i].var() * i + y[i:].var() * (len(y) - i), i) for i in range(5, len(y) - 4))
    before, after, sign = y[:cut].mean(), y[cut:].mean(), 1 if verb == "rises" else -1
    size = sign * (after - before)
    near = max(5, len(y) // 20)
    moves = {i: abs(y[i : i + near].mean() - y[i - near : i].mean()) for i in range(near, len(y) - near + 1)}
    rest = np.concatenate([y[:cut] - before, y[cut:] - after])
    halves = [abs(np.diff(_means(side, 2))[0]) for side in (y[:cut], y[cut:])]
    return (
        size > RISE
        and misfit < np.sum(_line(y)[1] ** 2)
        and sign * (y[cut : cut + 2].mean() - y[cut - 2 : cut].mean()) > 0.65 * size
        and all(move < size for i, move in moves.items() if abs(i - cut) >= near)
        and (rest.std() < 0.3 * size or rest[1:] @ rest[:-1] < 0.55 * rest @ rest)  # What is left is small, or noise.
        and max(halves) < 0.4 * size
        and (not place or _is_at((cut - 0.5) / (len(y) - 1), place))
        and (not start or (_is_as_high(before, start) and _is_as_high(after, end)))
    )


def _hills(clause, y):
    """Some number that the count allows is that of the peaks that stand apart from the rest, and the rest is so."""
    count, size, change, first, last = _parse(HILLS, clause)
    least, most = COUNTS[count]
    found = {}
    for n in range(least, min(most, len(y) // 2) + 1):
        half = len(y) // (8 * n) // 2  # Noise is averaged out over an eighth of a hill.
        if half not in found:
            curve = np.convolve(np.pad(y, half, "edge"), np.ones(2 * half + 1) / (2 * half + 1), "valid")
            found[half] = curve, sorted(_peaks(curve), key=lambda peak: -peak[1])
        curve, ranked = found[half]
        if len(ranked) < n:
            continue
        typical, weakest = np.median([p for _, p in ranked[:n]]), ranked[n - 1][1]
        uncounted = ranked[n][1] if len(ranked) > n else 0
        if weakest < max(0.015, typical / 6) or uncounted > 0.55 * typical or (n <= 12 and uncounted > 0.75 * weakest):
            continue
        tops = sorted(i for i, _ in ranked[:n])
        feet = [curve[a : b + 1].min() for a, b in zip([0, *tops], [*tops, len(y)], strict=True)]
        sizes = [curve[top] - (feet[k] + feet[k + 1]) / 2 for k, top in enumerate(tops)]
        if (
            SIZES[size][0] <= (max(sizes) if change else np.median(sizes)) <= SIZES[size][1]
            and (not change or _changes(change, sizes))
            and (not first or _is_at(tops[0] / (len(y) - 1), first))
            and (not last or _is_at(tops[-1] / (len(y) - 1), last))
        ):
            return True
    return False


def _changes(change, sizes):
    first, *middle, last = _means(sizes, min(3, len(sizes)))
    if change == "shrink and grow again":
        return bool(middle) and min(first, last) > GROWTH * middle[0]
    small, large = (last, first) if change == "die down" else (first, last)
    return large > GROWTH * small and all(small - 0.02 <= size <= large + 0.02 for size in middle)


def _is_at(x, place):
    return abs(min(max(x, 0.07), 0.93) - PLACES[place]) <= PLACE_TOLERANCE


def _is_as_high(y, height):
    return abs(min(max(y, 0.1), 0.9) - HEIGHTS[height]) <= HEIGHT_TOLERANCE


def _means(y, count):
    return [part.mean() for part in np.array_split(np.asarray(y), count)]


def _line(y):
    x = np.linspace(0, 1, len(y))
    slope, intercept = np.polyfit(x, y, 1)
    return slope, y - slope * x - intercept


def _kink(y):
    return max(np.sqrt(np.mean((y[k:-k] - (y[: -2 * k] + y[2 * k :]) / 2) ** 2)) for k in (1, len(y) // 100 or 1))


def _moving_average(y):
    """Weights fall in a straight line, to nothing a tenth of the length away."""
    x = np.linspace(0, 1, max(len(y), 2000))
    y = np.interp(x, np.linspace(0, 1, len(y)), y)
    return np.array([np.average(y, weights=np.maximum(0, 0.1 - np.abs(x - at))) for at in np.linspace(0, 1, 401)])


def _peaks(y):
    """Return each peak's index and prominence: the lesser of the falls, to left and right, before higher ground."""
    y, found = [round(value, 12) for value in y.tolist()], []
    for i in range(1, len(y) - 1):
        if y[i - 1] < y[i] >= y[i + 1]:
            left, right, end = i - 1, i, i
            while left > 0 and y[left - 1] < y[i]:
                left -= 1
            while right < len(y) - 1 and y[right + 1] <= y[i]:
                right += 1
            while end < right and y[end + 1] == y[i]:  # A flat top is placed at its middle.
                end += 1
            found.append(((i + end) // 2, y[i] - max(min(y[left:i]), min(y[i : right + 1]))))
    return found


def _count_turns(y, least=TURN):
    return sum(prominence >= least for sign in (1, -1) for _, prominence in _peaks(sign * y))
