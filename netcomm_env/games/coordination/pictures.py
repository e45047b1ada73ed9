"""Pictures of a population: each agent's dictionaries, and the graph coloured by dialect."""

import io
import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import shares
from netcomm_env.core.figures import new_figure, pixels
from netcomm_env.games.coordination.metrics.tally import Tally
from netcomm_env.metrics.dialects import assign_dialects
from netcomm_env.metrics.pictures import GraphPicture, node_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DICTIONARIES = 20


def population_pictures(graph: nx.Graph, tally: Tally, unheard: Sequence[int] = ()) -> dict[str, "Figure"]:
    """Return the pictures `dictionaries` and `dialects`. The agents in `unheard` are shown as having no code."""
    dialects = new_figure(6.4, 4.8)
    picture = GraphPicture(graph)
    counts = tally.counts[picture.nodes] * ~np.isin(picture.nodes, unheard)[:, None, None, None]
    picture.draw(dialects.add_subplot(), assign_dialects(counts))
    return {"dictionaries": dictionaries_picture(graph, tally), "dialects": dialects}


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
