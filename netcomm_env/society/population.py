"""The graphs and the seeds of a batch of games, from one reset to the next."""

from collections.abc import Sequence
from functools import partial

import networkx as nx
import numpy as np

from netcomm_env.core import streams
from netcomm_env.core.graph_arrays import footprint
from netcomm_env.core.spaces import ResetNeeded
from netcomm_env.core.streams import Stream
from netcomm_env.society.contacts import ContactPairer, meetings_of
from netcomm_env.society.pairing import MeetingOptions, Pairer, SelfPlayPairer
from netcomm_env.society.topology import Topology

MAX_DRAWN = 25_000_000
"""Limit on the nodes and edges of all graphs in a batch, each of which takes a few hundred bytes.

Those of a large graph, which is held in arrays, count for less.
"""


class Society:
    """Draws graphs at the first reset and at each seeded one, and pairs agents on them.

    `later` are the graphs that a schedule brings in. They are drawn with the first, so that one that
    cannot be drawn fails before any round is played.
    """

    def __init__(
        self, topology: Topology, meeting: MeetingOptions, n_games: int, later: Sequence[Topology] = ()
    ) -> None:
        self._topologies, self.meeting, self.n_games = [topology, *later], meeting, n_games
        self.seeds: list[int] = []
        self.episode = self.era = 0
        self._rewired: list[nx.Graph] | None = None
        self._sizes = np.zeros(len(self._topologies), np.int64)
        self.eras = [self._draw(era) for era in range(len(self._topologies))]
        """Each game's first graph, then its graph after each change."""

    @property
    def graphs(self) -> list[nx.Graph]:
        """Each game's graph in force."""
        if not self.eras[self.era]:
            raise ResetNeeded("a random graph is drawn at reset: call reset() first, or give graph_seed")
        return self._rewired or self.eras[self.era]

    @property
    def is_rewired(self) -> bool:
        """Whether the graphs in force are others than those that the era began with."""
        return self._rewired is not None

    def reset(self, seed: int | None) -> None:
        """Start the first episode of `seed`, or without one the next episode on the same graphs."""
        if seed is None and self.seeds:
            self.episode += 1
        else:
            first = streams.checked_seed(seed)
            self.seeds, self.episode = list(range(first, first + self.n_games)), 0
            self.eras = [self._draw(era) if self._follows_seed(era) else graphs for era, graphs in enumerate(self.eras)]
        self.enter(0)

    def enter(self, era: int) -> None:
        """Pair agents on the graphs of `era`."""
        self.era = era
        self.adopt(None)

    def adopt(self, graphs: list[nx.Graph] | None) -> None:
        """Pair agents on these graphs, one for each game, for the rest of the era; with None, on the era's own."""
        self._rewired, meeting = graphs, self.meeting
        if (meetings := meetings_of(self._topologies[self.era])) is not None:
            self.pairer: Pairer = ContactPairer(self.graphs, self.seeds, self.episode, meetings)
            return
        kind = partial(SelfPlayPairer, share=meeting.self_play) if meeting.self_play else Pairer
        weighted = bool(meeting.weighted)
        self.pairer = kind(self.graphs, self.seeds, self.episode, weighted=weighted, pairing=meeting.pairing)

    def _follows_seed(self, era: int) -> bool:
        return self._topologies[era].is_random and self.meeting.graph_seed is None

    def _draw(self, era: int) -> list[nx.Graph]:
        def drawn(seed: int) -> nx.Graph:
            return self._topologies[era].playable(streams.generator(seed, Stream.GRAPH, *([era] if era else [])))

        if not self._follows_seed(era):
            self._make_room(era, graph := drawn(self.meeting.graph_seed or 0), 1)
            return [graph] * self.n_games
        if not self.seeds:
            return []
        self._make_room(era, first := drawn(self.seeds[0]), self.n_games)
        return [first, *map(drawn, self.seeds[1:])]

    def _make_room(self, era: int, graph: nx.Graph, count: int) -> None:
        """Refuse `count` graphs like this one, if they would not fit beside those of the other eras."""
        self._sizes[era] = count * footprint(graph)
        if (size := int(self._sizes.sum())) > MAX_DRAWN:
            raise ValueError(
                f"the graphs would have over {size:,} nodes and edges in all, and the limit is {MAX_DRAWN:,}: "
                "use fewer games or changes of graph, or let the games share one with graph_seed"
            )
