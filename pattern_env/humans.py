"""Reads the data of Schulz, Quiroga and Gershman: their patterns, and what people wrote, drew and rated.

The data belongs to its authors and their participants. It has no licence, so netcomm holds none of it.
"""

import csv
import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.files.tables import read_bytes
from pattern_env import rewards
from pattern_env.curves import absolute_error, curves_through, wavelet_distance
from pattern_env.patterns import COMPOSITIONAL, SPECTRAL, PatternSet, from_series

SOURCE = "github.com/ericschulz/function_communication"
N_STIMULI, N_POINTS = 40, 101
FIRST_COMPOSITIONAL = 20

STIMULI = "list.csv"
DESCRIPTIONS = "2018-march-29-export_responses.csv"
DRAWINGS = "2018-april-13-export.json"
MEMORY_DRAWINGS = "function-communication-exp-2-export.json"
RATINGS = "evaluation.csv"
STORED_ERRORS = "allmodels.csv"
STORED_QUALITY = "quality.csv"
FILES = (STIMULI, DESCRIPTIONS, DRAWINGS, MEMORY_DRAWINGS, RATINGS, STORED_ERRORS, STORED_QUALITY)

_MAX_BYTES = 50_000_000
_REMEDY = f"clone {SOURCE} and give its folder"
_ROUND = ("receiver", "sender", "message")
"""The authors' names for the drawer, the describer and the pattern."""


class Descriptions(NamedTuple):
    """What describers wrote. Each field is (n,)."""

    describer: Array
    pattern: Array
    """The index of the stimulus."""
    text: Array


class Drawings(NamedTuple):
    """What people drew, in the order of the file."""

    drawer: Array
    """The drawer's position in the file, from 1, shape (n,)."""
    describer: Array
    """Whose description was shown, shape (n,). It means nothing for a drawing from memory."""
    pattern: Array
    """The index of the stimulus, shape (n,)."""
    x: Array
    """The dots on a canvas of 0 to 1, in the order placed and padded with NaN, shape (n, most dots)."""
    y: Array

    def dots(self) -> list[tuple[Array, Array]]:
        """Return each drawing's x and y, each (dots,), without the padding."""
        return [(x[~np.isnan(x)], y[~np.isnan(x)]) for x, y in zip(self.x, self.y, strict=True)]


class Ratings(NamedTuple):
    """How well raters thought that drawings matched their patterns. Each field is (n,)."""

    rater: Array
    drawing: Array
    """The row in `HumanData.drawings`."""
    value: Array
    """From 0 to 100."""


@dataclass(frozen=True, eq=False, repr=False)
class HumanData:
    """Everything that `read_human_data` reads."""

    series: Array
    """The stimuli at full precision, spanning 0.1 to 0.9, shape (40, 101)."""
    descriptions: Descriptions
    drawings: Drawings
    """Made from a description alone."""
    memory_drawings: Drawings
    """Made by other people, just after seeing the pattern."""
    ratings: Ratings
    stored: dict[str, Array]
    """The authors' own columns, with a value for each of `drawings`: the errors `ae` and `dw` and their predictors
    `nlc` and `nls`; the mean rating `m` and its predictors `comp` and `spec`, which are NaN where nobody rated."""

    def __repr__(self) -> str:
        return f"HumanData({len(self.drawings.x):,} drawings, {len(self.ratings.value):,} ratings)"

    @cached_property
    def stimuli(self) -> PatternSet:
        """The 40 patterns, at their own 101 points: 20 spectral ones, then 20 compositional ones."""
        return self.stimuli_at(N_POINTS)

    def stimuli_at(self, n_points: int) -> PatternSet:
        """Return `stimuli` resampled to `n_points`, such as the 100 that environments have by default."""
        plain = from_series(self.series, n_points=n_points)
        kinds = np.where(np.arange(N_STIMULI) >= FIRST_COMPOSITIONAL, COMPOSITIONAL, SPECTRAL)
        return PatternSet(plain.values, kinds, plain.structures, plain.kernels, plain.scales, plain.shifts)

    def log(
        self, reward: str | rewards.Reward = "gp", *, n_dots: int = 21, n_points: int = N_POINTS, memory: bool = False
    ) -> dict[str, Array]:
        """Return people's drawings, or with `memory` those from memory, as the columns that `metrics.evaluate` takes.

        They are scored as an environment with this `reward`, `n_dots` and `n_points` would score them. There is
        no `message`, since people sent text. `likelihood` and `posterior` first fit a GP to each stimulus.
        """
        drawings, stimuli = self.memory_drawings if memory else self.drawings, self.stimuli_at(n_points)
        scorer, index = rewards.prepare(reward, stimuli, n_dots), drawings.pattern
        score = np.array([scorer.free(row, *dots) for row, dots in zip(index, drawings.dots(), strict=True)])
        shown = {"pattern": stimuli.values, "kind": stimuli.kinds, "structure": stimuli.structures}
        drawn = {"index": index, "x": drawings.x, "y": drawings.y, "score": score, "reward": score}
        return {name: column[index] for name, column in shown.items()} | {k: v.copy() for k, v in drawn.items()}

    def published_errors(self, drawings: Drawings) -> dict[str, Array]:
        """Return each drawing's `absolute_error`, `wavelet_distance` and `dot_error` as the authors measure them, (n,).

        Unlike the rewards, they read the spline one step to the right, stretch it to span 0 to 1, and scale the
        pattern to reach 1. `dot_error` is the mean distance of the dots themselves from that pattern.
        """
        targets = self.series[drawings.pattern] / 0.9
        curves = curves_through(drawings.x, drawings.y, np.arange(1, N_POINTS + 1) / (N_POINTS - 1))
        spans = np.ptp(curves, axis=1, keepdims=True)
        # A flat drawing cannot be stretched, and stays at 0.
        curves = (curves - curves.min(1, keepdims=True)) / np.where(spans > 1e-9, spans, 1)
        nearest = np.rint(np.nan_to_num(drawings.x) * (N_POINTS - 1)).astype(int)
        return {
            "absolute_error": absolute_error(curves, targets),
            "wavelet_distance": wavelet_distance(curves, targets),
            "dot_error": np.nanmean(np.abs(drawings.y - np.take_along_axis(targets, nearest, 1)), 1),
        }


def read_human_data(folder: str | os.PathLike[str]) -> HumanData:
    """Read a clone of github.com/ericschulz/function_communication, given its root or its `data` folder.

    A missing folder or file raises FileNotFoundError, and a damaged file ValueError. Both name it.
    """
    folder = _data_folder(Path(folder).expanduser())
    with _reading(folder / STIMULI) as text:
        series = _stimuli(text)
    with _reading(folder / DESCRIPTIONS) as text:
        cells = _columns(text, ("pid", "plot_number", "description"))
        descriptions = Descriptions(_whole(cells["pid"]), _patterns(cells["plot_number"]), cells["description"])
    with _reading(folder / DRAWINGS) as text:
        drawings = _drawings(text)
        described = {key: row for row, key in enumerate(zip(descriptions.describer, descriptions.pattern, strict=True))}
        _rows_of(described, drawings.describer, drawings.pattern, wanted=f"(describer, pattern) of {DESCRIPTIONS}")
    with _reading(folder / MEMORY_DRAWINGS) as text:
        memory_drawings = _drawings(text)
    with _reading(folder / RATINGS) as text:
        cells = _columns(text, (*_ROUND, "evaluator", "evaluation"))
        values = _numbers("a rating", cells["evaluation"], 0, 100)
        ratings = Ratings(_whole(cells["evaluator"]), _drawing_rows(drawings, cells), values)
    with _reading(folder / STORED_ERRORS) as text:
        stored = {name: _numbers(name, column) for name, column in _columns(text, ("ae", "dw", "nlc", "nls")).items()}
        if len(stored["ae"]) != len(drawings.x):
            raise ValueError(f"it has {len(stored['ae'])} rows for the {len(drawings.x)} drawings of {DRAWINGS}")
    with _reading(folder / STORED_QUALITY) as text:
        cells = _columns(text, (*_ROUND, "m", "comp", "spec"))
        rated = _drawing_rows(drawings, cells)
        if sorted(rated) != sorted(set(ratings.drawing)):
            raise ValueError(f"its {len(rated)} rows are not the {len(set(ratings.drawing))} drawings of {RATINGS}")
        for name in ("m", "comp", "spec"):
            stored[name] = np.full(len(drawings.x), np.nan)
            stored[name][rated] = _numbers(name, cells[name])
    return HumanData(series, descriptions, drawings, memory_drawings, ratings, stored)


def _data_folder(given: Path) -> Path:
    if not given.is_dir():
        raise FileNotFoundError(f"{given} {'is not a folder' if given.exists() else 'does not exist'}: {_REMEDY}")
    folder = max(given / "data", given, key=lambda place: sum((place / name).is_file() for name in FILES))
    missing = [name for name in FILES if not (folder / name).is_file()]
    if len(missing) == len(FILES):
        raise FileNotFoundError(f"{given} holds none of the human data, such as data/{STIMULI}: {_REMEDY}")
    if missing:
        raise FileNotFoundError(f"{folder} lacks {', '.join(missing)}: {_REMEDY}")
    return folder


@contextmanager
def _reading(path: Path) -> Iterator[str]:
    """Yield a file's text, and blame the file for whatever goes wrong in parsing it."""
    try:
        # A stray byte in a participant's text is no reason to refuse; in a number, it fails below.
        yield read_bytes(path, _MAX_BYTES).decode("utf-8-sig", errors="replace")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        cause = f"it lacks the field {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise ValueError(f"{path} is damaged ({cause}): get it again from {SOURCE}") from error


def _columns(text: str, names: Sequence[str]) -> dict[str, Array]:
    rows = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
    if not rows:
        raise ValueError("it has no rows")
    for number, row in enumerate(rows, 1):
        if None in row or None in row.values():
            raise ValueError(f"row {number} does not have a cell for each column")
    return {name: np.array([row[name] for row in rows], dtype=object) for name in names}


def _numbers(name: str, cells: Any, low: float = -np.inf, high: float = np.inf) -> Array:
    values = np.array(cells, dtype=float)
    if (wrong := ~(np.isfinite(values) & (values >= low) & (values <= high))).any():
        raise ValueError(f"{name} cannot be {values[wrong][0]:g}")
    return values


def _whole(cells: Any, name: str = "a participant's number", high: float = 2**31) -> Array:
    values = _numbers(name, cells, 0, high)
    if (values % 1).any():
        raise ValueError(f"{name} cannot be {values[values % 1 > 0][0]:g}")
    return values.astype(int)


def _patterns(cells: Any) -> Array:
    return _whole(cells, "a pattern's number", N_STIMULI - 1)


def _stimuli(text: str) -> Array:
    heights = np.column_stack(list(_columns(text, [str(point) for point in range(N_POINTS)]).values()))
    if len(heights) != N_STIMULI:
        raise ValueError(f"it has {len(heights)} patterns, not {N_STIMULI}")
    series = _numbers("a height", heights)
    if not np.allclose([series.min(1), series.max(1)], [[1], [9]]):
        raise ValueError("a pattern does not span 1 to 9")
    return series / 10


def _drawings(text: str) -> Drawings:
    people = enumerate(json.loads(text).values(), 1)
    responses = [(drawer, response) for drawer, person in people for response in person["responses"]]
    # The first two entries are a header and a dot at the origin that the canvas came with.
    dots = [response["datapoints"][2:] for _, response in responses]
    if not dots or not all(dots):
        raise ValueError("it has no drawings, or one without dots")
    x, y = np.full((2, len(dots), max(map(len, dots))), np.nan)
    for row, placed in enumerate(dots):
        across, up = zip(*placed, strict=True)
        x[row, : len(placed)] = _numbers("a dot's x", across, 0, 100) / 100
        y[row, : len(placed)] = _numbers("a dot's y", up, 0, 1)
    shown = [response["shownDescription"] for _, response in responses]
    describers, patterns = _whole([item["pid"] for item in shown]), _patterns([item["plot_number"] for item in shown])
    return Drawings(np.array([drawer for drawer, _ in responses]), describers, patterns, x, y)


def _drawing_rows(drawings: Drawings, cells: dict[str, Array]) -> Array:
    rounds = zip(drawings.drawer, drawings.describer, drawings.pattern, strict=True)
    known = {key: row for row, key in enumerate(rounds)}
    keys = (_whole(cells[name], name) for name in _ROUND)
    return _rows_of(known, *keys, wanted=f"(drawer, describer, pattern) of {DRAWINGS}")


def _rows_of(known: dict[Any, int], *columns: Array, wanted: str) -> Array:
    keys = list(zip(*(column.tolist() for column in columns), strict=True))
    if strays := [key for key in keys if key not in known]:
        raise ValueError(f"{strays[0]} is no {wanted}")
    return np.array([known[key] for key in keys])
