"""The figures of a comparison, each of one metric, and the parts from which studies build their own."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from baselines.reports.comparison import Numbers, chance_of, finals_of, lacking
from baselines.reports.groups import CONTROL, NAME, Group, contrast, label_of
from baselines.reports.intervals import Estimate, estimate
from netcomm_env.core.figures import new_figure

COLOURS = ["#4477aa", "#ee7733", "#228833", "#cc3311", "#aa3377", "#66ccee", "#ccbb44", "#777777"]
MOST_ROWS, MOST_PANELS = 60, 24
_WIDTH, _MOST_IN_ONE_PANEL = 6.4, 6
_DASHES = ("-", "--")
_CHANCE: dict[str, Any] = {"color": "#555555", "linestyle": ":", "linewidth": 1}
_MOST_LINES = len(COLOURS) * len(_DASHES)


def panels(count: int, columns: int = 3, size: tuple[float, float] = (3.7, 3.0)) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` axes, row by row. `size` is one panel's, in inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = new_figure(size[0] * columns, size[1] * rows)
    cells = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axes in cells:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, cells


def literal(value: object, longest: int = 48) -> str:
    """Return a user's label as text that Matplotlib will not read as mathematics."""
    text = "".join(filter(str.isprintable, str(value)))
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def plot_means(
    axes: Axes, series: Mapping[str, tuple[Any, Any]], xlabel: str = "", ylabel: str = "", *, legend: bool = True
) -> None:
    """Plot, for each labelled (x, y), a line through the mean of y at each x, with its interval."""
    handles = []
    for colour, (x, y) in zip(cycle(COLOURS), series.values()):
        groups = pd.Series(np.asarray(y, float)).groupby(np.asarray(x))
        means, lows, highs, _ = np.array([estimate(values, "mean") for _, values in groups]).reshape(-1, 4).T
        if len(places := [place for place, _ in groups]) > 15:
            axes.fill_between(places, lows, highs, color=colour, alpha=0.2, linewidth=0)
            handles.append(axes.plot(places, means, color=colour)[0])
        else:
            errors = [means - lows, highs - means]
            handles.append(axes.errorbar(places, means, errors, color=colour, marker="o", markersize=4, capsize=2)[0])
    axes.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
    if legend and len(series) > 1:
        axes.legend(handles, [literal(label) for label in series], frameon=False, fontsize=8)


def mark_chance(axes: Axes, chance: float | None) -> None:
    """Draw a labelled line across `axes` at the score of agents that act at random, if that is known."""
    if chance is not None:
        axes.axhline(chance, **_CHANCE)
        place: dict[str, Any] = {"xycoords": axes.get_yaxis_transform(), "textcoords": "offset points", "ha": "right"}
        axes.annotate("chance", (1, chance), (-2, 2), color=_CHANCE["color"], fontsize=7, **place)


def plot_curves(
    table: pd.DataFrame, x: str, metrics: Sequence[str], group: str | None = None, chances: Mapping[str, float] = {}
) -> Figure:
    """Return a panel for each of `metrics`, with a line of means against `x` for each value of the column `group`."""
    figure, cells = panels(len(metrics), 4, (3.0, 2.9) if len(metrics) > 3 else (4.6, 3.4))
    for axes, metric in zip(cells, metrics, strict=True):
        series = by_group(table, x, metric, group) if group else {"": (table[x], table[metric])}
        plot_means(axes, series, words(x), words(metric), legend=False)
        mark_chance(axes, chances.get(metric))
        axes.locator_params(axis="x", nbins=5)
    if group:
        handles = [Line2D([], [], color=colour) for colour, _ in zip(cycle(COLOURS), series)]
        title = None if group == "label" else words(group)
        figure.legend(handles, series, loc="outside right center", frameon=False, fontsize=8, title=title)
    return figure


def by_group(table: pd.DataFrame, x: str, y: str, group: str) -> dict[str, tuple[Any, Any]]:
    """Return a series of (x, y) for each value of the column `group`, for `plot_means`."""
    return {str(value): (part[x], part[y]) for value, part in table.groupby(group, sort=False, dropna=False)}


def words(key: str) -> str:
    """Return a metric's key as words."""
    return key.replace("_", " ")


def vector_file(figure: Figure, kind: str) -> bytes:
    """Return a figure as "pdf" or "svg". The same figure gives the same bytes, and has no Type 3 font."""
    content = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "netcomm"}):
        figure.savefig(content, format=kind, metadata={"CreationDate" if kind == "pdf" else "Date": None})
    return content.getvalue()


class Drawn(NamedTuple):
    """A figure, and what it shows."""

    figure: Figure
    caption: str


def final_figure(numbers: Numbers, metric: str) -> Drawn | None:
    """Draw the final values: against a setting if one has three numbers or more, and else as a row for each group."""
    groups = [group for group in numbers.groups if np.isfinite([*finals_of(group, metric).values()]).any()]
    if not groups:
        return None
    if axis := _numeric_axis(groups):
        return _trend(numbers, groups, metric, axis)
    labels = {group: group.label + "\n(some runs have no value)" * bool(lacking(group, metric)) for group in groups}
    rows = [(labels[group], numbers.finals[group, metric]) for group in groups]
    figure, axes = _rows(rows[:MOST_ROWS], f"{words(metric)} ({numbers.statistic_name})")
    for place, group in enumerate(groups[:MOST_ROWS]):
        values = list(finals_of(group, metric).values())
        axes.plot(values, np.full(len(values), place + 0.25), "|", color="#777777", markersize=5, alpha=0.7)
    chances = {place: chance_of(group.runs, metric) for place, group in enumerate(groups[:MOST_ROWS])}
    known = {place: chance for place, chance in chances.items() if chance is not None}
    for place, chance in known.items():
        axes.vlines(chance, place - 0.5, place + 0.5, **_CHANCE)
    key = "Each grey mark is a seed" + ", and the dotted line is chance" * bool(known)
    return Drawn(figure, f"{_title(metric)} at the end. {key}.{_cut(len(rows), MOST_ROWS, 'groups')}")


def difference_figure(numbers: Numbers, metric: str) -> Drawn | None:
    """Draw a row for each difference."""
    found = {pair: numbers.differences[*pair, metric].estimate for pair in numbers.pairs}
    rows = [
        (f"{one.label}\nagainst {contrast(one, other)}", it)
        for (one, other), it in found.items()
        if np.isfinite(it.value)
    ]
    if not rows:
        return None
    figure, axes = _rows(rows[:MOST_ROWS], f"difference in {words(metric)}")
    axes.axvline(0, color="#777777", linewidth=0.9, zorder=1)
    return Drawn(figure, f"Differences in {words(metric)}.{_cut(len(rows), MOST_ROWS, 'pairs')}")


def curve_figure(numbers: Numbers, metric: str) -> Drawn | None:
    """Draw a learning curve for each group."""
    groups = [group for group in numbers.groups if len(numbers.curve(group, metric))]
    if not groups:
        return None
    layout = _Layout(groups, None)
    for axes, line, [group] in layout.lines():
        curve, style = numbers.curve(group, metric), layout.style(line)
        axes.plot(curve["round"], curve.value, marker="o" if len(curve) == 1 else "", markersize=4, **style)
        axes.fill_between(curve["round"], curve.low, curve.high, color=style["color"], alpha=0.18, linewidth=0)
        if len(curve) == 1:
            axes.vlines(curve["round"], curve.low, curve.high, color=style["color"])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.locator_params(axis="x", nbins=5)
    names = {name: None for group in groups for name in group.parts if name not in (NAME, CONTROL)}
    factors = ", ".join(names) if len(groups) > 1 else ""
    caption = f"{_title(metric)} during training{f', by {factors}' if factors else ''}."
    return Drawn(layout.finish("round", metric), caption + layout.cut)


def _trend(numbers: Numbers, groups: Sequence[Group], metric: str, axis: str) -> Drawn:
    layout = _Layout(groups, axis)
    places = [group.parts[axis] for group in groups]
    for axes, line, members in layout.lines():
        members = sorted(members, key=lambda group: group.parts[axis])
        value, low, high, _ = np.array([numbers.finals[group, metric] for group in members]).T
        x = [group.parts[axis] for group in members]
        axes.errorbar(x, value, [value - low, high - value], marker="o", markersize=4, capsize=2, **layout.style(line))
        if min(places) > 0 and max(places) >= 30 * min(places):
            axes.set_xscale("log")
    return Drawn(layout.finish(axis, metric), f"{_title(metric)} at the end, against {axis}.{layout.cut}")


def _numeric_axis(groups: Sequence[Group]) -> str | None:
    """Return the part of the labels that is a number in all of them and has most values, if it has three."""
    values = {name: [group.parts.get(name) for group in groups] for name in groups[0].parts}
    counts = {name: len(set(found)) for name, found in values.items() if {*map(type, found)} <= {int, float}}
    return max((name for name in counts if counts[name] >= 3), key=lambda name: counts[name], default=None)


class _Layout:
    """Lines in panels. A few share one. Otherwise a label's first part is the line, and the rest its panel."""

    def __init__(self, groups: Sequence[Group], axis: str | None) -> None:
        series: dict[str, list[Group]] = {}
        parts = {group: [item for item in group.parts.items() if item[0] != axis] for group in groups}
        for group in groups:
            series.setdefault(_marked(parts[group], group) if axis else group.label, []).append(group)
        self._panels: dict[tuple[str, int], dict[str, list[Group]]] = {}
        self._numbers: dict[str, int] = {}
        for label, members in series.items():
            line, title = label, ""
            if len(series) > _MOST_IN_ONE_PANEL:
                line, title = _marked(parts[members[0]][:1], members[0]), label_of(dict(parts[members[0]][1:]))
            if line in self._panels.get((title, self._numbers.get(line, 0) // _MOST_LINES), {}):
                line = label
            number = self._numbers.setdefault(line, len(self._numbers))
            self._panels.setdefault((title, number // _MOST_LINES), {})[line] = members
        self.cut = _cut(len(self._panels), MOST_PANELS, "panels")
        self._panels = dict(list(self._panels.items())[:MOST_PANELS])
        columns = {1: 1, 2: 2, 4: 2, 8: 2}.get(len(self._panels), 3)
        self._figure, self._cells = panels(len(self._panels), columns, (_WIDTH / columns, (3.3, 2.3, 1.9)[columns - 1]))

    def lines(self) -> list[tuple[Axes, str, list[Group]]]:
        return [
            (axes, line, members)
            for axes, lines in zip(self._cells, self._panels.values(), strict=True)
            for line, members in lines.items()
        ]

    def style(self, line: str) -> dict[str, Any]:
        dashes, colour = divmod(self._numbers[line] % _MOST_LINES, len(COLOURS))
        return {"color": COLOURS[colour], "linestyle": _DASHES[dashes], "linewidth": 1.4}

    def finish(self, xlabel: str, metric: str) -> Figure:
        figure, cells, ylabel = self._figure, self._cells, words(metric)
        for axes, lines in zip(cells, self._panels.values(), strict=True):
            runs = [run for members in lines.values() for group in members for run in group.runs]
            mark_chance(axes, chance_of(runs, metric))
        low, high = min(axes.get_ylim()[0] for axes in cells), max(axes.get_ylim()[1] for axes in cells)
        for axes, (title, _) in zip(cells, self._panels, strict=True):
            axes.set_ylim(low, high)
            axes.tick_params(labelsize=8)
            axes.set_title(_wrapped(title, 30), fontsize=8)
            axes.set_xlabel(_wrapped(xlabel, 30), fontsize=9)
            if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                axes.set_ylabel(_wrapped(ylabel, 24 if len(cells) > 1 else 40), fontsize=9)
        if len(self._numbers) > _MOST_LINES:  # Styles repeat, so each panel needs its own key.
            for axes, lines in zip(cells, self._panels.values(), strict=True):
                axes.legend(*self._key(lines), fontsize=5, frameon=False, ncols=2)
        elif any(self._numbers):
            handles, labels = self._key(self._numbers)
            longest = max(len(line) for label in labels for line in label.splitlines() or [""])
            columns = max(1, min(len(labels), 100 // (longest + 9)))
            figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)
            height = -(-len(labels) // columns) * max(label.count("\n") + 1 for label in labels)
            figure.set_figheight(figure.get_figheight() + 0.18 * height)
        return figure

    def _key(self, lines: Mapping[str, Any]) -> tuple[list[Line2D], list[str]]:
        return [Line2D([], [], **self.style(line)) for line in lines], [_wrapped(line, 80) for line in lines]


def _marked(parts: Sequence[tuple[str, Any]], group: Group) -> str:
    return (label_of(dict(parts)) + " (pooled)" * bool(group.pooled)).strip()


def _rows(rows: Sequence[tuple[str, Estimate]], xlabel: str) -> tuple[Figure, Axes]:
    """Return a figure with a labelled point and interval in each row."""
    labels = ["\n".join(_wrapped(line, 46) for line in label.split("\n")) for label, _ in rows]
    height = 0.14 + 0.14 * max(label.count("\n") + 1 for label in labels)
    figure, [axes] = panels(1, size=(_WIDTH, 0.7 + height * len(rows)))
    value, low, high, _ = np.array([estimate for _, estimate in rows]).T
    axes.hlines(range(len(rows)), low, high, color=COLOURS[0], linewidth=2)
    axes.plot(value, range(len(rows)), "o", color=COLOURS[0], markersize=5)
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.tick_params(labelsize=8)
    axes.grid(axis="x", color="#e8e8e8")
    axes.set_axisbelow(True)
    axes.set_xlabel(_wrapped(xlabel, 56), fontsize=9)
    return figure, axes


def _wrapped(text: str, width: int) -> str:
    return "\n".join(
        literal(line, width + 1)
        for line in textwrap.wrap(text, width, max_lines=5, placeholder="…", break_on_hyphens=False)
    )


def _title(metric: str) -> str:
    return words(metric)[:1].upper() + words(metric)[1:]


def _cut(count: int, most: int, what: str) -> str:
    return f" Only the first {most} of {count:,} {what} are drawn: choose some with where." * (count > most)
