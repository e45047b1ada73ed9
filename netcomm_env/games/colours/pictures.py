"""Pictures of naming systems: their words on the survey's palette, and their place beside the bound."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.figures import new_figure
from netcomm_env.games.colours.bottleneck import Bottleneck
from netcomm_env.games.colours.survey import chips

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PALETTES = 11


def palettes_picture(namings: Mapping[str, Array]) -> "Figure":
    """Draw the chips, and each titled system (330, words) with a chip in the mean colour of its commonest word."""
    shown = {"The survey's palette": None, **dict(itertools.islice(namings.items(), _MOST_PALETTES))}
    across, rgb = 1 + (len(shown) > 3), chips().rgb
    down, (rows, columns) = -(-len(shown) // across), chips().cells.T
    figure, columns = new_figure(6 * across, 1.85 * down), columns + (columns > 0)  # The greys stand apart.
    for place, (title, naming) in enumerate(shown.items(), start=1):
        axes, image, grid = figure.add_subplot(down, across, place), np.ones((10, 42, 3)), np.full((10, 42), np.nan)
        image[rows, columns] = rgb
        if naming is not None:
            grid[rows, columns] = words = naming.argmax(axis=1)
            for word in np.unique(words):
                image[grid == word] = rgb[words == word].mean(axis=0)
            # Borders tell words apart where their colours are alike.
            y, x = np.nonzero(np.abs(np.diff(grid, axis=1)) > 0)
            axes.vlines(x + 0.5, y - 0.5, y + 0.5, "black", linewidth=0.8)
            y, x = np.nonzero(np.abs(np.diff(grid, axis=0)) > 0)
            axes.hlines(y + 0.5, x - 0.5, x + 0.5, "black", linewidth=0.8)
        axes.imshow(image)
        axes.set_title(title + ("" if naming is None else f": {len(set(words))} in use"), fontsize=10, parse_math=False)
        axes.set_axis_off()
    return figure


def bound_picture(bottleneck: Bottleneck, groups: Mapping[str, Sequence[Mapping[str, float]]]) -> "Figure":
    """Draw the bound, and for each labelled group a point for each system that was measured."""
    figure = new_figure(6.4, 4.6)
    axes = figure.add_subplot(xlabel="complexity, in bits", ylabel="accuracy, in bits")
    complexity, accuracy = bottleneck.bound.T
    axes.plot(complexity, accuracy, color="black", label="the bound")
    axes.fill_between(complexity, accuracy, accuracy.max(), color="0.92", label="out of reach")
    for (label, systems), marker in zip(groups.items(), itertools.cycle("o^sDv"), strict=False):
        points = np.array([[each["complexity"], each["accuracy"]] for each in systems]).reshape(-1, 2)
        axes.scatter(points[:, 0], points[:, 1], s=22, marker=marker, alpha=0.75, linewidths=0, label=label, zorder=3)
    reach = max([4.0, *(1.1 * each["complexity"] for systems in groups.values() for each in systems)])
    axes.set(xlim=(0, reach), ylim=(0, min(reach, accuracy.max())))
    axes.legend(loc="upper left", framealpha=1)
    return figure
