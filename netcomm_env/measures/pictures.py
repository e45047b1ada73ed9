"""Pictures that fit any game: cross-play, and a graph coloured by dialect."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.figures import new_figure
from netcomm_env.measures.cross_play import CrossPlay
from netcomm_env.measures.dialects import NO_DIALECT
from netcomm_env.measures.layouts import grid_layout, spiral_layout, stress_layout

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure

MAX_NODES = 400
_MAX_LABELLED, _MOST_IN_CIRCLE = 40, 80
_COLOURS = ["#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee8833", "#99dd99", "#bb99ee"]
_SMALL_DIALECT, _NO_CODE = "#888888", "#eeeeee"


def node_label(graph: nx.Graph, agent: int) -> str:
    """Return the user's name for an agent, or its number, short enough for a picture."""
    name = "".join(filter(str.isprintable, str(graph.nodes[agent].get("name", agent))))
    return name if len(name) <= 14 else name[:13] + "…"


def score_colours(scores: Array) -> "ScalarMappable":
    """Return a scale from pale to dark that takes in `scores`, and 0 to 1 unless they are all below 0."""
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize

    blues = ListedColormap(colormaps["Blues"](np.linspace(0.08, 1, 256)))  # The palest still shows on white.
    return ScalarMappable(Normalize(min(0, scores.min()), max(scores.max(), float(scores.max() >= 0))), blues)


def cross_play_picture(graph: nx.Graph, found: CrossPlay, measure: str, roles: Sequence[str]) -> "Figure":
    """Draw the cross-play matrix. Dots mark neighbours."""
    agents, matrix = found.agents, found.cross_play
    figure = new_figure(6.4, 5.4)
    axes = figure.add_subplot()
    colours = score_colours(matrix)
    image = axes.imshow(matrix, cmap=colours.get_cmap(), clim=colours.get_clim())
    rows, columns = np.nonzero(found.distances == 1)
    axes.scatter(columns, rows, s=150 / len(agents), c="white", edgecolors="black", linewidths=0.3)
    ticks = np.arange(len(agents))[:: 1 + len(agents) // 26]
    labels = [node_label(graph, agent) for agent in agents[ticks]]
    axes.set_xticks(ticks, labels, fontsize=8, rotation=90 * (max(map(len, labels)) > 2), parse_math=False)
    axes.set_yticks(ticks, labels, fontsize=8, parse_math=False)
    sample = f" ({len(agents)} of {len(graph):,} agents)" if len(agents) < len(graph) else ""
    axes.set(ylabel=roles[0], xlabel=roles[1], title=f"Cross-play{sample}; dots mark neighbours")
    figure.colorbar(image, label=measure)
    return figure


class GraphPicture:
    """A graph with a fixed layout. Of a large graph it shows `MAX_NODES` agents around the first."""

    def __init__(self, graph: nx.Graph) -> None:
        self.graph = graph
        nearby = (node for start in graph for layer in nx.bfs_layers(graph, start) for node in layer)
        nodes: dict[int, None] = {}
        for node in nearby if len(graph) > MAX_NODES else graph:
            nodes[node] = None
            if len(nodes) == MAX_NODES:
                break
        self.nodes = sorted(nodes)
        shown = graph.subgraph(self.nodes)
        shown = shown.to_undirected() if shown.is_directed() else shown
        is_ring_based = all(graph.has_edge(node, (node + 1) % len(graph)) for node in graph)
        is_ring = is_ring_based and graph.number_of_edges() == len(graph)
        grid = None if self.is_labelled or is_ring else grid_layout(graph, shown)
        self._is_grid = grid is not None
        self._is_spaced = self._is_grid or is_ring  # No node can hide another.
        self.positions: dict[int, Any]
        if grid is not None:
            self.positions = grid
        elif is_ring and len(graph) > _MOST_IN_CIRCLE:
            self.positions = spiral_layout(self.nodes, len(graph))
        elif is_ring or (is_ring_based and self.is_labelled):
            self.positions = nx.circular_layout(self.nodes)
        elif not nx.is_connected(shown):
            self.positions = nx.spring_layout(shown, weight=None, seed=0)
        elif len(shown) <= _MAX_LABELLED:
            self.positions = nx.kamada_kawai_layout(shown, weight=None)
        else:
            self.positions = stress_layout(shown)

    @property
    def is_labelled(self) -> bool:
        """Whether there is room for the agents' names."""
        return len(self.nodes) <= _MAX_LABELLED

    @property
    def node_size(self) -> float:
        """The area of a node, in square points."""
        return float(np.clip(6000 / len(self.nodes), 50 if self._is_spaced else 20, 500))

    def lines(self, pairs: Iterable[Sequence[int]]) -> Array:
        """Return the two ends of each pair's tie, shape (pairs, 2, 2). One that wraps round a grid is a stub."""
        ends = np.array([[self.positions[node] for node in pair] for pair in pairs]).reshape(-1, 2, 2)
        if self._is_grid:
            steps = ends[:, 1] - ends[:, 0]
            ends[:, 0] = np.where(np.abs(steps) > 1, ends[:, 1] + 0.7 * np.sign(steps), ends[:, 0])
        return ends

    def draw(
        self,
        axes: "Axes",
        dialects: Array,
        graph: nx.Graph | None = None,
        matches: Mapping[tuple[int, int], float] | None = None,
    ) -> None:
        """Draw the graph, with each of `nodes` in the colour of its entry in `dialects`. `graph` gives other edges.

        With shape (nodes, 2), `dialects` has the code that each speaks and the one that it listens in.
        `matches` has, for pairs of `nodes`, the share of their rounds that went well.
        """
        from matplotlib.collections import LineCollection
        from matplotlib.lines import Line2D
        from matplotlib.patches import Patch

        self.draw_edges(axes, graph)
        self.draw_nodes(axes, *([_colour(each) for each in half] for half in dialects.reshape(len(dialects), -1).T))
        is_split = dialects.ndim > 1
        kind = "code" if is_split else "dialect"
        groups = {f"{kind} {number}": (dialects == number, colour) for number, colour in enumerate(_COLOURS)}
        groups[f"rarer {kind}s"] = (dialects >= len(_COLOURS), _SMALL_DIALECT)
        groups["no code"] = (dialects == NO_DIALECT, _NO_CODE)
        handles: list[Any] = [
            Patch(color=colour, label=name if is_split else f"{name} ({members.sum():,})")
            for name, (members, colour) in groups.items()
            if members.any()
        ]
        if matches:
            widest = float(np.clip(25 / len(matches) ** 0.5, 1, 6))
            ties = list(self.lines(matches))
            greys, widths = zip(*(_tie(share, widest) for share in matches.values()), strict=True)
            axes.add_collection(LineCollection(ties, colors=greys, linewidths=widths, zorder=1.2))
            for share in (1, 0.75, 0.5, 0.25):
                grey, width = _tie(share, widest)
                handles.append(Line2D([], [], color=grey, linewidth=width, label=f"{share:.0%} match"))
        axes.legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
        axes.set_anchor("W")  # Or the legend would be cut off.
        sample = f" ({MAX_NODES} of {len(self.graph):,} agents)" if len(self.graph) > MAX_NODES else ""
        halves = "\nEach agent speaks in its left colour, and listens in its right" * is_split
        # From the left, since a long title over a narrow graph would start outside the picture.
        axes.set_title(f"Dialects{sample}{halves}", loc="left" if is_split else None, fontsize=10 if is_split else None)

    def draw_edges(self, axes: "Axes", graph: nx.Graph | None = None, colour: str = "#bbbbbb") -> None:
        """Draw the ties among `nodes`, with arrowheads if they are directed."""
        from matplotlib.collections import LineCollection

        shown = (graph or self.graph).subgraph(self.nodes)
        edges = self.lines(shown.edges)
        axes.add_collection(LineCollection(list(edges), colors=colour, linewidths=0.8, zorder=1))
        if shown.is_directed() and len(edges):  # An arrowhead past the middle of each arc, where no node hides it.
            along = edges[:, 1] - edges[:, 0]
            places, length = edges[:, 0] + 0.6 * along, 0.12 if self.is_labelled else 0.05
            heads: dict[str, Any] = {
                "width": length / 8,
                "zorder": 1.3,
                "headwidth": 6,
                "headlength": 8,
                "headaxislength": 7,
            }
            along /= np.maximum(np.hypot(*along.T), 1e-9)[:, None]
            axes.quiver(*places.T, *along.T, color=colour, pivot="mid", units="inches", scale=1 / length, **heads)

    def draw_nodes(self, axes: "Axes", colours: Sequence[str], right_halves: Sequence[str] | None = None) -> None:
        """Draw `nodes` in these `colours`, with their names if there is room."""
        from matplotlib.markers import MarkerStyle
        from matplotlib.patheffects import withStroke

        x, y = np.array([self.positions[node] for node in self.nodes]).T
        axes.scatter(x, y, s=self.node_size, c=colours, edgecolors="#555555", linewidths=0.5, zorder=2)
        if right_halves:
            half = MarkerStyle("o", fillstyle="right")
            axes.scatter(x, y, s=self.node_size, c=right_halves, marker=half, linewidths=0, zorder=2)
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8, "parse_math": False}
        halo = [withStroke(linewidth=2, foreground="white")]  # A name may lie on any colour, or reach over a tie.
        for node, across, up in zip(self.nodes, x, y, strict=True) if self.is_labelled else ():
            axes.text(across, up, node_label(self.graph, node), path_effects=halo, **style)
        axes.margins(0.08)
        axes.set_aspect("equal")
        axes.set_axis_off()


def _tie(share: float, widest: float) -> tuple[str, float]:
    """Return the grey and the width of a tie whose rounds go well in this `share`."""
    return f"{0.85 - 0.7 * share:.3f}", 0.8 + (widest - 0.8) * share**2


def _colour(dialect: int) -> str:
    if dialect == NO_DIALECT:
        return _NO_CODE
    return _COLOURS[dialect] if dialect < len(_COLOURS) else _SMALL_DIALECT
