"""Pictures of a population: each agent's dictionaries, and the graph coloured by dialect."""

import io
import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array, shares
from netcomm_env.core.figures import new_figure, pixels
from netcomm_env.games.coordination.meanings import perfect_gain
from netcomm_env.games.coordination.metrics.tally import Tally
from netcomm_env.games.coordination.rules import LISTENER, SPEAKER
from netcomm_env.measures.dialects import assign_codes
from netcomm_env.measures.pictures import GraphPicture, node_label, score_colours

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DICTIONARIES = 20
_LEAST_GAIN = 1 / 6
"""As a share of a perfect code's. It is less than the probes ask for, since these counts include exploration."""


def population_pictures(
    graph: nx.Graph, tally: Tally, unheard: Sequence[int] = (), rounds: Array | None = None
) -> dict[str, "Figure"]:
    """Return the pictures `dictionaries` and `dialects`. The agents in `unheard` are shown as having no code.

    With `rounds`, the log that `tally` ends with, each tie shows how often its two agents have matched of late.
    """
    dialects = new_figure(6.4, 4.8)
    picture = GraphPicture(graph)
    counts = _heard_counts(picture, tally) * ~np.isin(picture.nodes, unheard)[:, None, None, None]
    recent = None if rounds is None else rounds[len(rounds) - int(tally.counts.sum()) // 2 :]
    picture.draw(
        dialects.add_subplot(), assign_codes(counts), matches=None if recent is None else _matches(picture, recent)
    )
    return {"dictionaries": dictionaries_picture(graph, tally), "dialects": dialects}


def _heard_counts(picture: GraphPicture, tally: Tally) -> Array:
    """Return the shown agents' counts, with zeros for those whose messages gain nothing with their neighbours.

    A speaker that nobody heeds may still tie its own messages to its own actions, and would seem to have a code.
    """
    counts = tally.counts[picture.nodes]
    count, _, n_messages, n_actions = counts.shape
    spoken = np.nan_to_num(shares(counts[:, SPEAKER].reshape(count, -1))).reshape(count, n_messages, n_actions)
    linked = spoken - spoken.sum(axis=2, keepdims=True) * spoken.sum(axis=1, keepdims=True)
    gains = linked.reshape(count, -1) @ np.nan_to_num(shares(counts[:, LISTENER])).reshape(count, -1).T
    meet = nx.to_numpy_array(picture.graph.subgraph(picture.nodes), picture.nodes, weight=None) > 0
    totals, partners = (values.sum(axis=0) + values.sum(axis=1) for values in (gains * meet, meet))
    is_heard = totals > _LEAST_GAIN * perfect_gain(n_messages, n_actions) * partners
    return np.asarray(counts * is_heard[:, None, None, None])


def _matches(picture: GraphPicture, rounds: Array) -> dict[tuple[int, int], float]:
    """Return the share of matches on each tie of the picture that has been played, in both directions together."""
    rounds = rounds[np.isin(rounds["speaker"], picture.nodes) & np.isin(rounds["listener"], picture.nodes)]
    ends, size = np.sort([rounds["speaker"], rounds["listener"]], axis=0).astype(np.int64), len(picture.graph)
    keys, ties = np.unique(ends[0] * size + ends[1], return_inverse=True)
    matched = np.bincount(ties, rounds["speaker_action"] == rounds["listener_action"]) / np.bincount(ties)
    pairs, has_edge = (divmod(key, size) for key in keys.tolist()), picture.graph.has_edge
    return {
        (a, b): share for (a, b), share in zip(pairs, matched.tolist(), strict=True) if has_edge(a, b) or has_edge(b, a)
    }


def dictionaries_picture(graph: nx.Graph, tally: Tally) -> "Figure":
    """Draw P(action | message) for each agent and role, for at most `MAX_DICTIONARIES` agents."""
    n_agents, _, n_messages, n_actions = tally.counts.shape
    shown = np.linspace(0, n_agents - 1, min(n_agents, MAX_DICTIONARIES)).round().astype(int)
    bands = np.array_split(shown, math.ceil(len(shown) / 10))
    figure = new_figure(max(6.0, 2.0 + 0.95 * len(bands[0])), 0.8 + 2.3 * len(bands))
    gap, colours = max(1, n_actions // 4), score_colours(np.ones(1))
    rows = iter(figure.subplots(2 * len(bands), squeeze=False).ravel())
    for band, (role, role_name) in itertools.product(bands, enumerate(["speaking", "listening"])):
        # The tables of a band are one image with gaps: an axes for each would take seconds.
        tables = shares(tally.counts[band, role])
        strip = np.hstack(list(np.pad(tables, ((0, 0), (0, 0), (0, gap)), constant_values=np.nan)))[:, :-gap]
        # A message that comes up only in exploration is no part of the code, so rare ones fade.
        use = np.nan_to_num(shares(tally.counts[band, role].sum(axis=-1))) * n_messages
        opacity = np.repeat(np.clip(2 * use, 0, 1).T ** 2, n_actions + gap, axis=1)[:, :-gap]
        axes = next(rows)
        axes.imshow(
            strip, vmin=0, vmax=1, cmap=colours.get_cmap(), alpha=opacity, aspect="auto", interpolation="nearest"
        )
        centres = np.arange(len(band)) * (n_actions + gap) + (n_actions - 1) / 2
        names = [node_label(graph, agent) if role == 0 else "" for agent in band]
        axes.set_xticks(centres, names, parse_math=False, fontsize=9)
        axes.set_yticks([0, n_messages - 1])
        axes.set_ylabel(f"{role_name}\nmessage")
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.set_frame_on(False)
    figure.colorbar(colours, ax=figure.axes, label="P(action | message)", fraction=0.03, pad=0.02)
    sample = f" ({len(shown)} of {n_agents:,} agents)" if len(shown) < n_agents else ""
    figure.suptitle(
        f"Each agent's dictionaries{sample}\nActions run left to right, and rare messages are faded", fontsize=10
    )
    return figure


def dialect_animation(frames: Sequence[tuple[int, nx.Graph, Callable[[], Tally]]]) -> bytes:
    """Return a GIF of dialects spreading, from the round, the graph and a source of the tally for each frame."""
    from PIL import Image

    picture, images, content = GraphPicture(frames[-1][1]), [], io.BytesIO()
    # All frames are grouped together, so that a colour is the same code throughout.
    labels = assign_codes(np.concatenate([_heard_counts(picture, tally()) for *_, tally in frames]))
    for (round_number, graph, _), dialects in zip(frames, np.split(labels, len(frames)), strict=True):
        figure = new_figure(6.4, 4.8)
        figure.set_layout_engine("none")  # Or the graph would jump about as the legend changes.
        picture.draw(figure.add_axes((0.02, 0.02, 0.68, 0.88)), dialects, graph)
        figure.suptitle(f"Round {round_number:,}", x=0.98, ha="right")
        images.append(Image.fromarray(pixels(figure)))
    images[0].save(content, "GIF", save_all=True, append_images=images[1:], duration=300, loop=0)
    return content.getvalue()
