"""Timed meetings, replayed in order of time."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.streams import uniforms
from netcomm_env.society.pairing import MeetingOptions, Pairer
from netcomm_env.society.topology import Given, Topology

NO_MATCHINGS = "contacts say who meets, one pair after another, so they have no simultaneous form: leave one out"


def meetings_of(topology: Topology) -> Array | None:
    """Return the nodes that meet, shape (meetings, 2) and in order of time, if the topology is a list of contacts."""
    return topology.meetings if isinstance(topology, Given) else None


def check_replay(meeting: MeetingOptions, *, rewires: bool, changes_graph: bool) -> None:
    """Refuse the options that would also say who meets whom."""
    others = {name: getattr(meeting, name) for name in ("weighted", "pairing", "self_play")}
    for name, is_given in (others | {"rewire": rewires, "a schedule's graph": changes_graph}).items():
        if is_given:
            raise ValueError(
                f"contacts already say who meets in each round, so {name} cannot: leave it out, "
                "or sum the contacts into a weighted graph with read_graph"
            )


class ContactPairer(Pairer):
    """Round i is meeting i, and the list starts again when it runs out.

    Either of the two is the speaker, with equal chance. On a directed graph the first is.
    """

    def __init__(self, graphs: Sequence[nx.Graph], seeds: Sequence[int], episode: int, meetings: Array) -> None:
        super().__init__(graphs, seeds, episode, weighted=False, pairing=None)
        self._meetings, self._is_directed = meetings, graphs[0].is_directed()
        self._places: dict[tuple[int, ...], Array] = {}

    @override
    def pairs(self, start: int, count: int) -> Array:
        listed = self._meetings.take(np.arange(start, start + count) % len(self._meetings), axis=0)[:, None]
        if self._is_directed:
            return listed.repeat(len(self._keys), axis=1)
        is_turned = uniforms(self._keys, np.full(len(self._keys), start), count).T < 0.5
        return np.ascontiguousarray(np.where(is_turned[..., None], listed[..., ::-1], listed))

    @override
    def pairs_with(self, agent: int, roles: Sequence[int], start: int) -> tuple[Array, int]:
        """Return just one round, since a caller drops those that it holds at an event, and none may be lost."""
        if (key := (agent, *roles)) not in self._places:
            sides = self._meetings[:, roles] if self._is_directed else self._meetings
            self._places[key] = np.flatnonzero((sides == agent).any(axis=1))
        if not len(places := self._places[key]):
            raise ValueError(f"agent {agent} never has a turn in this role among the contacts: choose another agent")
        while True:
            laps, offset = divmod(start, len(self._meetings))
            more, index = divmod(int(places.searchsorted(offset)), len(places))
            start = (laps + more) * len(self._meetings) + int(places[index]) + 1
            if ((pair := self.pairs(start - 1, 1)[:, 0])[0, roles] == agent).any():
                return pair, start


def replay_note(n_meetings: int, n_played: int) -> str:
    """Say how much of a list of contacts has been played."""
    if n_played > n_meetings:
        return (
            f"The {n_meetings:,} contacts were replayed {n_played / n_meetings:,.2f} times over: "
            "the list starts again when it runs out."
        )
    if n_played == n_meetings:
        return f"Each of the {n_meetings:,} contacts was played once."
    return f"Only the first {n_played:,} of the {n_meetings:,} contacts were played, though the graph holds them all."
