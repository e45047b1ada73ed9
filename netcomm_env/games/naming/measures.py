"""The measures of the naming game that take its whole log."""

import math
from typing import TYPE_CHECKING

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.figures import new_figure
from netcomm_env.history import History
from netcomm_env.society.schedule import Event

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_NAMES, _SPANS = 6, 100


def consensus_rounds(history: History) -> dict[str, float]:
    """Return the first consensus and, if a schedule steps in during the run, the first after it last did so.

    A release does not count, since it changes nobody's name, and a minority may have won before it.
    """
    log, reached = history.log, np.flatnonzero(history.log["consensus"])
    rounds = {"consensus_round": _rounds_until(log, reached)}
    if last := max((event.round for event in history.events if not _only_releases(event)), default=0):
        rounds["new_consensus_round"] = _rounds_until(log, reached[reached >= last])
    return rounds


def _only_releases(event: Event) -> bool:
    return not (event.graph or event.replace or event.commit)


def _rounds_until(log: Array, reached: Array) -> float:
    """Return how many rounds had been played at the first of these rows, or NaN if there is none."""
    return float(log["round"][reached[0]] + 1) if len(reached) else math.nan


def names_picture(history: History, *, is_matching: bool) -> "Figure":
    """Draw the rise and fall of the commonest names."""
    log = history.log
    marks = [reached for reached in consensus_rounds(history).values() if not math.isnan(reached)]
    reached, played = max(marks, default=math.nan), len(log)
    # Once all agree on a name, nothing more happens unless the population changes.
    if not math.isnan(reached) and log["success"][int(reached) :].all():
        log = log[: int(1.25 * reached) + 10]
    columns = ["action_0", "action_1"][: 1 + is_matching]
    spans = np.array_split(log, int(np.clip(len(log) // 10, 1, _SPANS)))
    said = [np.concatenate([span[column] for column in columns]) for span in spans]
    counts = np.bincount(np.concatenate(said))
    top = np.argsort(-counts, kind="stable")[: min(_SHOWN_NAMES, np.count_nonzero(counts))]
    shares = np.array([[np.mean(names == name) for names in said] for name in top])
    edges = np.cumsum([0, *map(len, spans)])

    figure = new_figure(7.5, 3.6)
    rest = f" (of {played:,}; every later one is a success)" * (len(log) < played)
    axes = figure.add_subplot(xlabel=f"round{rest}", ylabel="share", xlim=(0, len(log)), ylim=(0, 1.02))
    labels = [*(f"name {name}" for name in top), "other names"]
    colours = [*(f"C{place}" for place in range(len(top))), "0.9"]
    below = np.zeros(len(spans))
    for label, colour, share in zip(labels, colours, [*shares, 1 - shares.sum(axis=0)], strict=True):
        if share.max() > 1e-9:
            axes.stairs(below + share, edges, baseline=below, fill=True, color=colour, alpha=0.7, label=label)
        below = below + share
    success = [span["success"].mean() for span in spans]
    axes.stairs(success, edges, baseline=None, color="black", linewidth=1.5, label="success")
    if marks:
        axes.vlines(marks, 0, 1.02, color="black", linestyle=":", label="consensus")
    axes.set_title("The names that are said, and how often a meeting succeeds")
    figure.legend(loc="outside right center", frameon=False)
    return figure
