"""Pictures of a population: each agent's dictionaries, and the graph coloured by dialect."""

import io
import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array, shares
from netcomm_env.core.rendering import new_figure, pixels
from netcomm_env.metrics.dialects import NO_DIALECT, assign_dialects
from netcomm_env.metrics.probing import CrossPlay
from netcomm_env.metrics.tally import Tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_DICTIONARIES = 20
MAX_NODES = 400
_MAX_LABELLED = 40
_COLOURS = ["#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee8833", "#99dd99", "#bb99ee"]
_SMALL_DIALECT, _NO_CODE = "#888888", "#eeeeee"


def population_pictures(graph: nx.Graph, tally: Tally) -> dict[str, "Figure"]:
    """Return the pictures `dictionaries` and `dialects`."""
    dialects = new_figure(6.4, 4.8)
    picture = GraphPicture(graph)
    picture.draw(dialects.add_subplot(), assign_dialects(tally.counts[picture.nodes]))
    return {"dictionaries": dictionaries_picture(graph, tally), "dialects": dialects}


def node_label(graph: nx.Graph, agent: int) -> str:
    """Return the user's name for an agent, or its number, short enough for a picture."""
    name = "".join(filter(str.isprintable, str(graph.nodes[agent].get("name", agent))))
    return name if len(name) <= 14 else name[:13] + "…"


def dictionaries_picture(graph: nx.Graph, tally: Tally) -> "Figure":
    """Draw P(action | message) for each agent and role, for at most `MAX_DICTIONARIES` agents."""
    n_agents, _, n_messages, n_actions = tally.counts.shape
    shown = np.linspace(0, n_agents - 1, min(n_agents, MAX_DICTIONARIES)).round().astype(int)
    bands = np.array_split(shown, math.ceil(len(shown) / 10))
    figure = new_figure(max(6.0, 2.0 + 0.95 * len(bands[0])), 0.8 + 2.3 * len(bands))
    gap = max(1, n_actions // 4)
    rows = iter(figure.subplots(2 * len(bands), squeeze=False).ravel())
    for band, (role, role_name) in itertools.product(bands, enumerate(["speaking", "listening"])):
        # The tables of a band are one image with gaps: an axes for each would take seconds.
        tables = shares(tally.counts[band, role])
        strip = np.hstack(list(np.pad(tables, ((0, 0), (0, 0), (0, gap)), constant_values=np.nan)))[:, :-gap]
        axes = next(rows)
        image = axes.imshow(strip, vmin=0, vmax=1, cmap="viridis", aspect="auto", interpolation="nearest")
        centres = np.arange(len(band)) * (n_actions + gap) + (n_actions - 1) / 2
        names = [node_label(graph, agent) if role == 0 else "" for agent in band]
        axes.set_xticks(centres, names, parse_math=False, fontsize=9)
        axes.set_yticks([0, n_messages - 1])
        axes.set_ylabel(f"{role_name}\nmessage")
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.set_frame_on(False)
    figure.colorbar(image, ax=figure.axes, label="P(action | message)", fraction=0.03, pad=0.02)
    sample = f" ({len(shown)} of {n_agents:,} agents)" if len(shown) < n_agents else ""
    figure.suptitle(f"Each agent's dictionaries, with actions left to right{sample}")
    return figure


def cross_play_picture(graph: nx.Graph, found: CrossPlay, measure: str, roles: Sequence[str]) -> "Figure":
    """Draw the cross-play matrix. Dots mark neighbours."""
    agents, matrix = found.agents, found.cross_play
    figure = new_figure(6.4, 5.4)
    axes = figure.add_subplot()
    image = axes.imshow(
        matrix, vmin=min(0, matrix.min()), vmax=max(matrix.max(), float(matrix.min() >= 0)), cmap="viridis"
    )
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


def dialect_animation(frames: Sequence[tuple[int, nx.Graph, Callable[[], Tally]]]) -> bytes:
    """Return a GIF of dialects spreading, from the round, the graph and a source of the tally for each frame."""
    from PIL import Image

    picture, images, content = GraphPicture(frames[-1][1]), [], io.BytesIO()
    # All frames are grouped together, so that a colour is the same code throughout.
    labels = assign_dialects(np.concatenate([tally().counts[picture.nodes] for *_, tally in frames]))
    for (round_number, graph, _), dialects in zip(frames, np.split(labels, len(frames)), strict=True):
        figure = new_figure(6.4, 4.8)
        figure.set_layout_engine("none")  # Or the graph would jump about as the legend changes.
        picture.draw(figure.add_axes((0.02, 0.02, 0.68, 0.86)), dialects, graph)
        figure.suptitle(f"Round {round_number:,}")
        images.append(Image.fromarray(pixels(figure)))
    images[0].save(content, "GIF", save_all=True, append_images=images[1:], duration=300, loop=0)
    return content.getvalue()


class GraphPicture:
    """A graph with a fixed layout. Of a large graph it shows `MAX_NODES` agents around the first."""

    def __init__(self, graph: nx.Graph) -> None:
        self.graph = graph
        nearby = (node for start in graph for node in nx.bfs_tree(graph, start))
        nodes: dict[int, None] = {}
        for node in nearby if len(graph) > MAX_NODES else graph:
            nodes[node] = None
            if len(nodes) == MAX_NODES:
                break
        self.nodes = sorted(nodes)
        shown = graph.subgraph(self.nodes)
        is_ring_based = all(graph.has_edge(node, (node + 1) % len(graph)) for node in graph)
        if is_ring_based and len(graph) <= _MAX_LABELLED:
            self.positions = nx.circular_layout(shown)
        elif nx.is_connected(shown):
            self.positions = nx.kamada_kawai_layout(shown, weight=None)
        else:
            self.positions = nx.spring_layout(shown, weight=None, seed=0)

    def draw(self, axes: "Axes", dialects: Array, graph: nx.Graph | None = None) -> None:
        """Draw the graph, with each of `nodes` in the colour of its entry in `dialects`. `graph` gives other edges."""
        from matplotlib.collections import LineCollection
        from matplotlib.patches import Patch

        edges = [[self.positions[end] for end in edge] for edge in (graph or self.graph).subgraph(self.nodes).edges]
        axes.add_collection(LineCollection(edges, colors="#bbbbbb", linewidths=0.8, zorder=1))
        x, y = np.array([self.positions[node] for node in self.nodes]).T
        colours = [_colour(dialect) for dialect in dialects]
        size = float(np.clip(6000 / len(self.nodes), 20, 500))
        axes.scatter(x, y, s=size, c=colours, edgecolors="#555555", linewidths=0.5, zorder=2)
        if len(self.nodes) <= _MAX_LABELLED:
            style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8, "parse_math": False}
            for node, across, up in zip(self.nodes, x, y, strict=True):
                axes.text(across, up, node_label(self.graph, node), **style)
        sizes = np.bincount(dialects[dialects != NO_DIALECT])
        groups = {f"dialect {number}": (size, _colour(number)) for number, size in enumerate(sizes[: len(_COLOURS)])}
        groups["smaller dialects"] = (sizes[len(_COLOURS) :].sum(), _SMALL_DIALECT)
        groups["no code"] = (np.count_nonzero(dialects == NO_DIALECT), _NO_CODE)
        handles = [Patch(color=colour, label=f"{name} ({n:,})") for name, (n, colour) in groups.items() if n]
        axes.legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
        sample = f" ({MAX_NODES} of {len(self.graph):,} agents)" if len(self.graph) > MAX_NODES else ""
        axes.set_title(f"Dialects{sample}")
        axes.margins(0.08)
        axes.set_aspect("equal")
        axes.set_axis_off()


def _colour(dialect: int) -> str:
    if dialect == NO_DIALECT:
        return _NO_CODE
    return _COLOURS[dialect] if dialect < len(_COLOURS) else _SMALL_DIALECT
