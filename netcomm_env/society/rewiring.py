"""Ties that follow outcomes: every few rounds, a rule is given the graph and those rounds, and returns the next."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array, GrowingArray
from netcomm_env.core.graphs import check_graph, check_weights
from netcomm_env.society.population import Society

MAX_REWIRED = 3_000_000
"""Limit on the nodes and edges of all graphs in a batch. A rule needs them as NetworkX holds them, and a copy."""
MAX_KEPT = 100_000_000
"""Limit on the rounds that wait for a rewiring, in all games of a batch. Each takes 20 bytes."""
_STREAM = streams.Stream.NAMED, zlib.crc32(b"rewiring")


@dataclass(frozen=True)
class Outcomes:
    """How some rounds of any game went, oldest first.

    Attributes:
        players: The nodes of the two roles, in the order of their first turns: shape (n, 2).
        rewards: What the game paid each role, before any wrapper: shape (2, n).
        scores: `Game.score`, shape (n,): 1 for a success and 0 for a failure, or else the players' mean reward.
    """

    players: Array
    rewards: Array
    scores: Array

    def __len__(self) -> int:
        return len(self.players)


Rule = Callable[[nx.Graph, Outcomes, np.random.Generator], nx.Graph]
"""Given a copy of the graph, the rounds played on it and a generator, a rule returns the next graph."""


class Rewiring:
    """Keeps the outcomes of a society's games from round 0, and asks the rule for new graphs when they are due."""

    def __init__(self, rule: Rule, every: int, society: Society) -> None:
        self._rule, self._every, self._society = rule, every, society
        self.due = every
        """The round before which the next rewiring comes."""
        self.count = self.new_ties = 0
        """The rewirings so far, and the ties that they made in the first game."""
        self.forget()
        self._check_size()

    def add(self, outcomes: Outcomes, until: int) -> None:
        """Take in the rounds that have ended before round `until`, and rewire if it is time.

        With several games, the rows go round by round, and game by game in each.
        """
        n_games = self._society.n_games
        self._players.extend(np.reshape(outcomes.players, (-1, n_games, 2)))
        self._values.extend(np.array([*outcomes.rewards, outcomes.scores]).T.reshape(-1, n_games, 3))
        if until >= self.due:
            self._rewire(until)

    def forget(self) -> None:
        """Drop the rounds that are kept, since the graph that they were played on is gone."""
        self._players = GrowingArray((self._society.n_games, 2), np.int32)
        # As in the log of a compiled trainer, so that a rule sees the same numbers on every engine.
        self._values = GrowingArray((self._society.n_games, 3), np.float32)

    def _rewire(self, number: int) -> None:
        """Put each game's next graph in force, just before round `number`."""
        society, graphs = self._society, []
        self._check_size()  # A schedule or the rule may have made the graph larger.
        for game, (graph, seed) in enumerate(zip(society.graphs, society.seeds, strict=True)):
            first, values = society.eras[society.era][game], self._values.rows[:, game].T
            rounds = Outcomes(self._players.rows[:, game].astype(int), values[:2].copy(), values[2].copy())
            copy = graph.copy() if society.is_rewired else _built(_described(graph), first)
            returned = self._rule(copy, rounds, streams.generator(seed, *_STREAM, society.episode, number))
            try:
                _check(returned, graph, weighted=bool(society.meeting.weighted))
            except ValueError as error:
                raise ValueError(f"rewire returned no playable graph for round {number:,}: {error}") from None
            graphs.append(nx.freeze(_built(_described(returned), first)))
        self.new_ties += sum(not society.graphs[0].has_edge(*edge) for edge in graphs[0].edges)
        self.count, self.due = self.count + 1, (number // self._every + 1) * self._every
        society.adopt(graphs)
        self.forget()

    def snapshot(self) -> dict[str, Array]:
        """Return the graphs in force, and the rounds that were played on them."""
        society = self._society
        graphs = [_described(graph) for graph in society.graphs] if society.is_rewired else None
        state = json.dumps([society.era, self.due, self.count, self.new_ties, graphs])
        return {
            "rewiring_state": np.frombuffer(state.encode(), np.uint8),
            "rewiring_players": self._players.rows.copy(),
            "rewiring_values": self._values.rows.copy(),
        }

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Go on from `snapshot`, once the schedule has been followed up to its round."""
        society = self._society
        era, self.due, self.count, self.new_ties, graphs = json.loads(snapshot["rewiring_state"].tobytes())
        self.forget()
        if era == society.era:  # Otherwise it was taken between two episodes, just before a scheduled graph.
            self._players.extend(snapshot["rewiring_players"])
            self._values.extend(snapshot["rewiring_values"])
            firsts = society.eras[era]
            society.adopt(graphs and [nx.freeze(_built(*each)) for each in zip(graphs, firsts, strict=True)])

    def note(self) -> str:
        """Return what a reader of the metrics should know."""
        if not self.count:
            return f"The graph was never rewired, since the run is shorter than rewire_every, {self._every:,} rounds."
        return (
            f"Rewirings: {self.count:,}, which made {self.new_ties:,} new ties. "
            "The graph's statistics, the tests and all pictures show the ties as they are at the end."
        )

    def _check_size(self) -> None:
        graph = self._society.graphs[0]
        if (size := self._society.n_games * (len(graph) + graph.number_of_edges())) > MAX_REWIRED:
            raise ValueError(
                f"rewire would be given {size:,} nodes and edges in all, and the limit is {MAX_REWIRED:,}: "
                "use fewer games or a smaller graph"
            )


def _check(returned: Any, given: nx.Graph, *, weighted: bool) -> None:
    if not isinstance(returned, nx.Graph):
        raise ValueError(f"it must return a NetworkX graph, such as the one that it is given, not {returned!r:.60}")
    nodes = set(range(len(given)))
    if odd := nodes ^ set(returned):
        fault = f"{min(odd & nodes)} is missing" if odd & nodes else f"{odd.pop()!r} is new"
        raise ValueError(f"the nodes must stay 0 to {len(given) - 1}, but node {fault}")
    if returned.is_directed() != given.is_directed():
        raise ValueError(f"it must stay {'directed' if given.is_directed() else 'undirected'}, like the one given")
    check_graph(returned)
    if weighted:
        check_weights(returned)


def _described(graph: nx.Graph) -> list[Any]:
    """Return all of a graph that a checkpoint can hold, in an order that does not depend on how it was made."""
    order = list if graph.is_directed() else sorted
    edges = sorted([*order((int(one), int(other))), _plain(data)] for one, other, data in graph.edges(data=True))
    return [_plain(graph.graph), [_plain(graph.nodes[node]) for node in range(len(graph))], edges]


def _built(description: list[Any], first: nx.Graph) -> nx.Graph:
    """Undo `_described`. The graph and its nodes also keep what they had in the `first` graph, such as names."""
    own, nodes, edges = description
    graph = nx.DiGraph() if first.is_directed() else nx.Graph()
    graph.graph.update(first.graph | own)
    graph.add_nodes_from((node, {**first.nodes[node], **data}) for node, data in enumerate(nodes))
    graph.add_edges_from(edges)
    return graph


def _plain(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the attributes that are numbers or text."""
    values = ((name, value.item() if isinstance(value, np.generic) else value) for name, value in attributes.items())
    kept = ((name, value) for name, value in values if isinstance(name, str) and isinstance(value, str | Real))
    return {name: value if isinstance(value, int | str) else float(value) for name, value in kept}
