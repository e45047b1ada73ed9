"""The default rules of who meets whom, compiled over lists of neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled, jitable
from netcomm_env.core.graph_arrays import arcs, is_implicit, weighted_arcs
from netcomm_env.core.streams import uniform


class Adjacency(NamedTuple):
    """Neighbour lists, end to end. Those of agent a in graph g are `neighbours[starts[g, a]:starts[g, a + 1]]`.

    They are sorted, so that the order in which a file lists its edges changes nothing. A large clique lists none.
    """

    starts: Array
    neighbours: Array
    thresholds: Array
    """Beside `neighbours`, each agent's running share of its edges' weight. Empty without weights."""
    speakers: Array
    """The row of graph g begins with the `n_speakers[g]` agents that have anyone to speak to."""
    n_speakers: Array

    @classmethod
    def of(cls, graphs: Sequence[nx.Graph], weighted: bool) -> "Adjacency":
        """Return the lists of a batch of graphs on the same nodes, or of the first if all are that one."""
        distinct, n_agents = graphs[:1] if all(graph is graphs[0] for graph in graphs) else graphs, len(graphs[0])
        starts, speakers = np.zeros((len(distinct), n_agents + 1), np.int64), np.empty((len(distinct), n_agents), "i4")
        n_speakers = np.full(len(distinct), n_agents)
        neighbours, thresholds, listed = [np.empty(0, np.int32)], [np.empty(0)], 0
        for number, graph in enumerate(distinct):
            speakers[number] = np.arange(n_agents)
            if is_implicit(graph):
                continue
            own, weights = weighted_arcs(graph) if weighted else (arcs(graph), np.empty(0))
            speaks = own.starts[1:] > own.starts[:-1]
            if weighted:
                _accumulate(weights, own.starts, speaks)
            n_speakers[number] = count = np.count_nonzero(speaks)
            if not count:
                raise ValueError("nobody on the graph has anyone to speak to: it needs an edge, with a weight above 0")
            starts[number], speakers[number, :count] = listed + own.starts, np.flatnonzero(speaks)
            neighbours.append(own.ends)
            thresholds.append(weights)
            listed += len(own.ends)
        return cls(starts, _joined(neighbours), _joined(thresholds), speakers, n_speakers)


def _joined(parts: list[Array]) -> Array:
    """Join an empty array and those after it. One alone is not copied, so that a large graph is held once."""
    return parts[1] if len(parts) == 2 else np.concatenate(parts)


@compiled
def _accumulate(weights: Array, starts: Array, speaks: Array) -> None:
    """Turn each agent's weights into running shares, and mark in `speaks` those whose weights are all 0."""
    for agent in range(len(speaks)):
        total = 0.0
        for arc in range(starts[agent], starts[agent + 1]):
            total += weights[arc]
            weights[arc] = total
        speaks[agent] = total > 0
        for arc in range(starts[agent], starts[agent + 1]):
            weights[arc] = weights[arc] / total if total > 0 else 0.0


@compiled
def pair_neighbours(pairs: Array, start: int, keys: Array, adjacency: Adjacency) -> None:
    """Fill `pairs` (rounds, games, 2): a speaker from all who can speak, and a listener from its neighbours."""
    n_graphs, n_agents = adjacency.speakers.shape
    for row in range(pairs.shape[0]):
        for game in range(pairs.shape[1]):
            graph = game if n_graphs > 1 else 0
            speaker = int(uniform(keys[game], 2 * (start + row)) * adjacency.n_speakers[graph])
            if adjacency.n_speakers[graph] < n_agents:
                speaker = adjacency.speakers[graph, speaker]
            draw = uniform(keys[game], 2 * (start + row) + 1)
            pairs[row, game, 0] = speaker
            if adjacency.starts[graph, n_agents] == 0:  # A clique: anyone but the speaker.
                other = int(draw * (n_agents - 1))
                pairs[row, game, 1] = other + (other >= speaker)
                continue
            low, high = adjacency.starts[graph, speaker], adjacency.starts[graph, speaker + 1] - 1
            if adjacency.thresholds.size == 0:
                low += int(draw * (high - low + 1))
            else:
                while low < high:
                    middle = (low + high) // 2
                    if adjacency.thresholds[middle] > draw:
                        high = middle
                    else:
                        low = middle + 1
            pairs[row, game, 1] = adjacency.neighbours[low]


@compiled
def match_neighbours(pairs: Array, order: Array, draws: Array, adjacency: Adjacency, free: Array, counts: Array) -> int:
    """Let each `free` agent in `order` take a free neighbour on the first graph. Return the number of `pairs`.

    Each pair uses one of `draws`. `counts` is room for n + 1 numbers.
    """
    n_agents, found = len(order), 0
    is_clique = adjacency.starts[0, n_agents] == 0
    # A Fenwick tree of the free agents, so that the k-th of them is found without a walk over all.
    for place in range(n_agents + 1):
        counts[place] = place & -place
    for speaker in order:
        if found == len(pairs):
            break
        if not free[speaker]:
            continue
        if is_clique:
            _remove(counts, speaker)
            listener = _ranked(counts, int(draws[found] * (n_agents - 2 * found - 1)))
            _remove(counts, listener)
        else:
            listener = _free_neighbour(adjacency, speaker, free, draws[found])
        if listener >= 0:
            free[speaker] = free[listener] = False
            pairs[found, 0], pairs[found, 1] = speaker, listener
            found += 1
    return found


@jitable
def _free_neighbour(adjacency: Adjacency, speaker: int, free: Array, draw: float) -> int:
    """Return a free neighbour in proportion to its weight, or -1."""
    low, high = adjacency.starts[0, speaker], adjacency.starts[0, speaker + 1]
    goal = np.inf  # The first pass finds the total weight, and the second the neighbour.
    for _ in range(2):
        running = 0.0
        for arc in range(low, high):
            if free[adjacency.neighbours[arc]]:
                if adjacency.thresholds.size == 0:
                    running += 1
                else:
                    running += adjacency.thresholds[arc] - (adjacency.thresholds[arc - 1] if arc > low else 0.0)
                if running > goal:
                    return int(adjacency.neighbours[arc])
        goal = draw * running
    return -1


@jitable
def _remove(counts: Array, agent: int) -> None:
    place = agent + 1
    while place < len(counts):
        counts[place] -= 1
        place += place & -place


@jitable
def _ranked(counts: Array, rank: int) -> int:
    """Return the free agent that has `rank` free ones before it."""
    agent, step = 0, 1
    while 2 * step < len(counts):
        step *= 2
    while step:
        if agent + step < len(counts) and counts[agent + step] <= rank:
            agent += step
            rank -= counts[agent]
        step //= 2
    return agent
