"""The table of a speaker's messages by attribute."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.figures import new_figure
from netcomm_env.games.referential.metrics import Language, languages
from netcomm_env.games.referential.options import ReferentialOptions
from netcomm_env.measures.pictures import node_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_SPEAKERS, _MAX_ROWS, _MAX_TOKENS_ACROSS = 4, 16, 40
_TOKEN_WIDTH, _ROW_HEIGHT = 0.24, 0.3  # In inches.


def messages_picture(game: ReferentialOptions, rounds: Mapping[str, Array], graph: nx.Graph) -> "Figure":
    """Draw the first speakers' latest messages, with a row for each value of the first attribute.

    Each token has a colour, so a compositional code shows as stripes. Held-out objects are framed.
    """
    cells, names, labels = _layout(game)
    across = cells.shape[1] * (game.message_length + 0.5)
    first = np.unique(rounds["speaker"])[: int(np.clip(_MAX_TOKENS_ACROSS // across, 1, _MAX_SPEAKERS))]
    spoken = languages({name: column[np.isin(rounds["speaker"], first)] for name, column in rounds.items()})
    figure = new_figure(max(4.2, len(spoken) * (across * _TOKEN_WIDTH + 0.6)), len(cells) * _ROW_HEIGHT + 1.5)
    for index, language in enumerate(spoken):
        axes = figure.add_subplot(1, len(spoken), index + 1)
        _draw(axes, game, language, cells)
        axes.set_xticks(np.arange(len(labels)) + 0.5, labels, fontsize=8, rotation=90 * (len(game.table.n_values) > 3))
        axes.set_yticks(np.arange(len(cells)) + 0.5, map(str, range(len(cells))), fontsize=8)
        axes.set(xlim=(0, cells.shape[1]), ylim=(len(cells), 0), xlabel=names[1], ylabel="" if index else names[0])
        axes.set_title(f"speaker {node_label(graph, language.speaker)}", fontsize=10, parse_math=False)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    shown = int((cells >= 0).sum())
    sample = f" for {shown} of {len(game.table):,} objects" if shown < len(game.table) else ""
    figure.suptitle(f"Messages{sample}" + "\nFrames mark held-out objects" * bool(game.held_out), fontsize=10)
    return figure


def _layout(game: ReferentialOptions) -> tuple[Array, tuple[str, str], list[str]]:
    """Return the object in each cell or -1, the names of the two axes, and the columns' labels."""
    attributes = game.table.attributes
    if not (count := attributes.shape[1]):
        return np.arange(min(len(attributes), _MAX_ROWS))[:, None], ("object", ""), []
    others, columns = np.unique(attributes[:, 1:], axis=0, return_inverse=True)
    shape = min(game.table.n_values[0], _MAX_ROWS), min(len(others), max(1, _MAX_TOKENS_ACROSS // game.message_length))
    fits = np.flatnonzero((attributes[:, 0] < shape[0]) & (columns.ravel() < shape[1]))[::-1]
    cells = np.full(shape, -1)
    cells[attributes[fits, 0], columns.ravel()[fits]] = fits  # Of objects with the same attributes, the first shows.
    name = "" if count == 1 else "attribute 1" if count == 2 else f"attributes 1 to {count - 1}"
    return cells, ("attribute 0", name), [",".join(map(str, values)) for values in others[: shape[1]]]


def _draw(axes: "Axes", game: ReferentialOptions, language: Language, cells: Array) -> None:
    from matplotlib import colormaps
    from matplotlib.patches import Rectangle

    messages, width = dict(zip(language.objects.tolist(), language.messages, strict=True)), 0.84 / game.message_length
    colours = colormaps["Set3"]
    for (row, column), target in np.ndenumerate(cells):
        for place, token in enumerate(token for token in messages.get(target, ()) if token != language.end):
            left = column + 0.08 + place * width
            axes.add_patch(Rectangle((left, row + 0.08), width, 0.84, color=colours(token % colours.N), linewidth=0))
            axes.text(left + width / 2, row + 0.53, str(token), ha="center", va="center", fontsize=8)
        if target in game.table.held_out:
            axes.add_patch(Rectangle((column + 0.08, row + 0.08), 0.84, 0.84, fill=False, linewidth=1.3))
