"""The picture that `netcomm describe` saves, in the file's own times and units."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.figures import new_figure
from pattern_env.language import Description, draw
from pattern_env.language.structure import TERMS
from pattern_env.language.vocabulary import HEIGHTS
from pattern_env.patterns.series_files import NamedSeries, Times
from pattern_env.patterns.sets import HIGH, LOW

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PLOTTED_POINTS = 2000
_DATE_TICKS = 6
_LONGEST_LEVEL_DATE = 16
_LARGEST_EXPONENT = 100
"""Matplotlib's axes fail near the limits of a float, so values beyond this power of ten are shown in multiples."""


def picture(series: NamedSeries, description: Description, title: str) -> "Figure":
    """Draw the series with its fit, the fit's parts, and the drawing made from the words.

    `description` is that of the series scaled to span the canvas.
    """
    figure, fit = new_figure(9, 8), description.fit
    whole, parts, drawing = figure.subplots(3, sharex=True)
    values, name = _in_plottable_units(series)
    times = series.times or Times("point number", np.array([1, len(values)]))
    per_height = np.ptp(values) / (HIGH - LOW)

    def in_units(heights: Array) -> Array:
        return np.asarray(values.min() + per_height * (np.asarray(heights, float) - LOW))

    curves = [
        (whole, values, "series", "#bbbbbb"),
        (whole, in_units(fit.curve), "fit", "#4477aa"),
        *((parts, per_height * part.curve, f"{part.name}: {TERMS[part.name]}", None) for part in fit.parts),
        (drawing, values, "series", "#bbbbbb"),
        (drawing, in_units(draw(description.text, _PLOTTED_POINTS)), "drawn from the words alone", "#ee6677"),
    ]
    for axes, curve, label, colour in curves:
        x, kept = np.linspace(times.values.min(), times.values.max(), len(curve)), _outermost(curve)
        axes.plot(x[kept], curve[kept], label=label, color=colour, linewidth=1.5)
        axes.legend(fontsize=8)

    limits = tuple(in_units(np.array([0, 1])))
    whole.set(title=textwrap.fill(title, 90), ylim=limits)
    parts.set(title="The fitted parts")
    drawing.set(ylim=limits)
    drawing.set_title(textwrap.fill(description.text, 100), fontsize=10)
    for axes, label in ((whole, name), (parts, f"added to {name}"), (drawing, name)):
        axes.set_ylabel(textwrap.fill(label, 28), parse_math=False)  # A name may hold dollar signs.
    # The words' heights, so that the text can be read in the file's units.
    drawing.secondary_yaxis("right").set_yticks(in_units(np.array([*HEIGHTS.values()])), [*HEIGHTS], fontsize=7)
    _label_times(drawing, times)
    return figure


def _in_plottable_units(series: NamedSeries) -> tuple[Array, str]:
    name, largest = series.name or "value", np.abs(series.values).max()
    exponent = int(np.log10(largest))
    if abs(exponent) <= _LARGEST_EXPONENT:
        return series.values, name
    return series.values / largest * 10 ** (np.log10(largest) - exponent), f"{name} / 1e{exponent}"


def _outermost(curve: Array) -> Array:
    """Return the indices of the points to plot. Averaging a long curve would hide its highest and lowest values."""
    indices = np.arange(len(curve))
    if len(curve) <= 2 * _PLOTTED_POINTS:
        return indices
    runs = np.array_split(indices, _PLOTTED_POINTS)
    return np.unique([(0, indices[-1]), *(run[[curve[run].argmin(), curve[run].argmax()]] for run in runs)])


def _label_times(axes: "Axes", times: Times) -> None:
    axes.set_xlabel(times.name or ("date or time" if times.dates else "first column"), parse_math=False)
    if times.dates is None:
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.locator_params(axis="x", integer=True)
        return
    # The file's own wording cannot be wrong about the time zone, the century, or whether the day comes first.
    wanted = np.linspace(times.values.min(), times.values.max(), _DATE_TICKS)
    rows = list(dict.fromkeys(int(np.abs(times.values - time).argmin()) for time in wanted))
    labels = [times.dates[row] for row in rows]
    axes.set_xticks(
        times.values[rows], labels, fontsize=8, rotation=15 if max(map(len, labels)) > _LONGEST_LEVEL_DATE else 0
    )
