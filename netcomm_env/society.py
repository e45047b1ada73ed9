"""The graphs and the seeds of a batch of games, from one reset to the next."""

import networkx as nx

from netcomm_env.config import MeetingOptions
from netcomm_env.core import streams
from netcomm_env.core.game import ResetNeeded
from netcomm_env.core.streams import Stream
from netcomm_env.pairing import Dealer
from netcomm_env.topology import Topology


class Society:
    """Draws graphs at the first reset and at each seeded one, and deals each episode's rounds."""

    def __init__(self, topology: Topology, meeting: MeetingOptions, n_games: int) -> None:
        self.topology, self.meeting, self.n_games = topology, meeting, n_games
        self.seeds: list[int] = []
        self.episode = 0
        self._follows_seed = topology.is_random and meeting.graph_seed is None
        self._graphs = [] if self._follows_seed else [self._draw(meeting.graph_seed or 0)] * n_games

    @property
    def graphs(self) -> list[nx.Graph]:
        """Each game's graph."""
        if not self._graphs:
            raise ResetNeeded("a random graph is drawn at reset: call reset() first, or give graph_seed")
        return self._graphs

    def reset(self, seed: int | None) -> None:
        """Start the first episode of `seed`, or without one the next episode on the same graphs."""
        if seed is None and self.seeds:
            self.episode += 1
        else:
            first = streams.checked_seed(seed)
            seeds = list(range(first, first + self.n_games))
            if self._follows_seed:
                self._graphs = [self._draw(seed) for seed in seeds]
            self.seeds, self.episode = seeds, 0
        self.dealer = Dealer(
            self._graphs, self.seeds, self.episode, weighted=self.meeting.weighted, pairing=self.meeting.pairing
        )

    def keys(self, stream: Stream) -> list[int]:
        """Return each game's key to `stream` for this episode."""
        return [streams.key(seed, stream, self.episode) for seed in self.seeds]

    def _draw(self, seed: int) -> nx.Graph:
        return self.topology.draw(streams.generator(seed, Stream.GRAPH))


def agent_number(agent: str | int, n_agents: int) -> int:
    """Return the number of an agent that is given as "agent_3" or as 3."""
    number = str(agent).removeprefix("agent_")
    if not (number.isascii() and number.isdigit() and int(number) < n_agents):
        raise ValueError(f"there is no agent {agent!r}: the agents are agent_0 to agent_{n_agents - 1}")
    return int(number)
