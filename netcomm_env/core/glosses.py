"""`Gloss`: what a turn stands for, in terms that a reader knows. `Things` keeps such values in a form for JSON."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netcomm_env.core.arrays import Array, distinct_rows

_MOST_WRITTEN, _CURVE_POINTS = 12, 40


class Gloss(NamedTuple):
    """What a game's `gloss` returns for one turn of some finished rounds.

    Attributes:
        values: By name, arrays with a row for each round: the meaning of a message or, at any other turn, what was
            done. Words and whole numbers are categories, text such as "#ff8800" is a colour, and a long row of floats
            is a curve.
        among: The words or colours from which the player chose, shape (n, choices).
        words: What each token of the message is called, in order.
        move: Words for the public move that goes with a message, shape (n,).
    """

    values: Mapping[str, ArrayLike]
    among: ArrayLike | None = None
    words: Sequence[str] = ()
    move: ArrayLike | None = None


class Things:
    """Numbers the distinct meanings, moves and messages that it is shown."""

    def __init__(self) -> None:
        self.shown: list[Any] = []
        """A message is a list of its tokens. Anything else is a dict of texts, lists of texts, and curves in 0..99."""
        self._numbers: dict[str, int] = {}

    def of_values(self, values: Mapping[str, ArrayLike], count: int) -> Array:
        """Return the number of each of `count` rows of `values`, or -1 if there are none."""
        columns = {name: column for name, given in values.items() if (column := np.asarray(given)).size}
        if not columns:
            return np.full(count, -1)
        firsts, places = distinct_rows([*columns.values()])
        each = [{name: _shown(column[row]) for name, column in columns.items()} for row in firsts]
        return np.array([self._number(thing) for thing in each])[places]

    def of_messages(self, messages: Array, words: Sequence[str] = ()) -> Array:
        """Return the number of each message. Its tokens are its words, if it is text."""
        firsts, places = distinct_rows([messages])
        each = (text.split() if isinstance(text := messages[row], str) else np.ravel(text).tolist() for row in firsts)
        tokens = [[words[int(token)] if words else _text(token) for token in message] for message in each]
        return np.array([self._number(message) for message in tokens])[places]

    def _number(self, thing: Any) -> int:
        if (number := self._numbers.setdefault(repr(thing), len(self.shown))) == len(self.shown):
            self.shown.append(thing)
        return number


def _text(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else ("no", "yes")[value] if type(value) is bool else str(value)


def _shown(value: Any) -> Any:
    values = np.ravel(value)
    if values.dtype.kind in "OU" and np.ndim(value):
        return [str(each) for each in values]
    if len(values) <= _MOST_WRITTEN or values.dtype.kind in "iu":
        return " ".join(map(_text, (values + 0 if len(values) > 1 else values).tolist()[:64]))
    if ((values == 0) | (values == 1)).all():
        return "ones at " + (" ".join(map(str, np.flatnonzero(values)[:64].tolist())) or "none")
    low, high = np.nanmin(values, initial=0), np.nanmax(values, initial=1)
    places = np.linspace(0, len(values) - 1, min(len(values), _CURVE_POINTS)).round().astype(int)
    return np.rint(99 * np.nan_to_num((values[places] - low) / (high - low))).astype(int).tolist()
