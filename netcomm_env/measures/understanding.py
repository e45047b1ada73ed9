"""The picture of who understands whom: cross-play on the graph, and by distance."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.figures import new_figure
from netcomm_env.measures.cross_play import CrossPlay
from netcomm_env.measures.pictures import MAX_NODES, GraphPicture, score_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure

_MOST_ARROWS, _MOST_WITH_STRANGERS, _MOST_STEPS, _MOST_DOTS = 160, 12, 7, 300


def understanding_picture(
    graph: nx.Graph, found: CrossPlay, measure: str, roles: Sequence[str], chance: float | None = None
) -> "Figure":
    """Draw each tested pair's cross-play on the graph, and against the steps between the two.

    The tested agents of a graph with more than `MAX_NODES` lie far apart, so it gets only the second panel.
    """
    has_graph = len(graph) <= MAX_NODES
    figure, colours = new_figure(10.4 if has_graph else 6.4, 4.9), score_colours(found.cross_play)
    if has_graph:
        left, right = figure.subplots(1, 2, width_ratios=[1.25, 1])
        _draw_on_graph(left, GraphPicture(graph), found, colours, roles)
        figure.colorbar(colours, ax=left, label=measure, shrink=0.7, pad=0.01)
    else:
        right = figure.add_subplot()
    if chance is not None:
        right.axhline(chance, color="#555555", linestyle=":", linewidth=1, label="chance")
    _draw_by_distance(right, found, colours, measure)
    right.set_xlabel(f"steps from {roles[0]} to {roles[1]}; 1 is a neighbour", parse_math=False)
    sample = f" ({len(found.agents)} of {len(graph):,} agents tested)" if len(found.agents) < len(graph) else ""
    figure.suptitle(f"Who understands whom{sample}", fontweight="bold")
    return figure


def _draw_on_graph(
    axes: "Axes", picture: GraphPicture, found: CrossPlay, colours: "ScalarMappable", roles: Sequence[str]
) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.patches import FancyArrowPatch

    are_near = found.distances == 1
    has_strangers = len(picture.nodes) <= _MOST_WITH_STRANGERS and bool((found.distances > 1).any())
    pairs = np.argwhere(found.distances > 0 if has_strangers else are_near)
    # Neighbours lie on top, and the dark above the pale.
    pairs = pairs[np.lexsort((found.cross_play[tuple(pairs.T)], are_near[tuple(pairs.T)]))]
    shades, ends = colours.to_rgba(found.cross_play[tuple(pairs.T)]), picture.lines(found.agents[pairs].tolist())
    if len(pairs) <= _MOST_ARROWS and picture.is_labelled:
        gap, bold = picture.node_size**0.5 / 2 + 1, float(np.clip(90 / max(are_near.sum(), 1), 1.2, 2.8))
        for (start, end), shade, is_near in zip(ends, shades, are_near[tuple(pairs.T)], strict=True):
            width = bold if is_near else 0.7
            arrow = FancyArrowPatch(
                start, end, arrowstyle="-|>", mutation_scale=8 + 2 * width, shrinkA=gap, shrinkB=gap
            )
            arrow.set(connectionstyle=f"arc3,rad={0.16 if is_near else 0.06}", color=shade, linewidth=width)
            axes.add_patch(arrow)
        key = f"Arrows run from {roles[0]} to {roles[1]}" + ": thick for neighbours, thin for strangers" * has_strangers
    else:
        halves = np.stack([ends.mean(axis=1), ends[:, 1]], axis=1)
        width = float(np.clip(40 / len(pairs) ** 0.5, 0.4, 3)) if len(pairs) else 1
        axes.add_collection(LineCollection(list(halves), colors=shades, linewidths=width, zorder=1.5))
        key = f"The half of a tie beside an agent shows how it does as {roles[1]}"
    if len(found.agents) < len(picture.nodes):
        picture.draw_edges(axes, colour="#e4e4e4")
        key += "\nGrey ties were not tested"
    picture.draw_nodes(axes, ["white"] * len(picture.nodes))
    axes.text(0.5, 0, key, transform=axes.transAxes, ha="center", va="top", fontsize=9, parse_math=False)


def _draw_by_distance(axes: "Axes", found: CrossPlay, colours: "ScalarMappable", measure: str) -> None:
    steps = np.where(np.isinf(found.distances), _MOST_STEPS + 1, np.minimum(found.distances, _MOST_STEPS))
    levels, rng = np.unique(steps).astype(int), np.random.default_rng(0)
    for place, level in enumerate(levels):
        scores = rng.permutation(found.cross_play[steps == level])[:_MOST_DOTS]
        across = place + rng.uniform(-0.22, 0.22, len(scores))
        axes.scatter(across, scores, s=16, color="#8fb4d6", linewidths=0, alpha=0.8, label="one pair" * (not place))

    def draw_means(values: Array, label: str, **style: object) -> None:
        axes.plot([values[steps == level].mean() for level in levels], label=label, **style)  # type: ignore[arg-type]

    draw_means(found.cross_play, "mean", color="#08306b", marker="o")
    # Habits alone can make a pair score, so only what lies above this line is owed to the messages.
    if np.isfinite(found.scrambled).all():
        draw_means(found.scrambled, "mean with scrambled messages", color="#cc5500", linestyle="--", marker="x")
    names = {0: "self", _MOST_STEPS: f"{_MOST_STEPS}+", _MOST_STEPS + 1: "no\npath"}
    axes.set_xticks(range(len(levels)), [names.get(level, str(level)) for level in levels], fontsize=9)
    axes.update_datalim([(0, limit) for limit in colours.get_clim()])
    axes.autoscale_view()
    axes.set_ylabel(measure, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=9, columnspacing=1)
