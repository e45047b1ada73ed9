"""`History`: all that is known of a population when it is measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import networkx as nx

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options, option
from netcomm_env.measures.cross_play import CrossPlay
from netcomm_env.society.schedule import Event


@dataclass(frozen=True)
class WindowOptions(Options):
    """How a log is measured."""

    window: int = option(2000, "Metrics cover this many last rounds; in some games, of each agent.", low=1, high=10**9)


class History(NamedTuple):
    """What one population has played. A game's measures find it in `rounds.history`."""

    log: Array
    """All rounds of training or of a test, oldest first, as `Game.record` gives them."""
    graphs: list[nx.Graph]
    """The first graph, and each that the schedule has brought in so far. The last is as rewiring has left it."""
    events: tuple[Event, ...] = ()
    """The schedule."""
    options: Any = WindowOptions()
    """The `window`, and any more of the game's `metric_options`."""
    is_frozen: bool = False
    """Whether these are the rounds of a test, in which the agents neither learn nor explore."""
    is_final: bool = False
    """Whether the run is over, so that a slow measure is worth its time."""
    cross_play: CrossPlay | None = None
    """What the latest test has found, for `probe` and `pictures`."""
    probed: Mapping[str, Any] = {}
    """What `probe` has kept for `pictures`."""

    @property
    def graph(self) -> nx.Graph:
        """The graph in force."""
        return self.graphs[-1]
