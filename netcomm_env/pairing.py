"""Who meets whom. The pair of a round depends on the seed and the round's number, and on nothing else."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled
from netcomm_env.core.streams import Stream, uniform

Pairing = Callable[[nx.Graph, np.random.Generator, int], tuple[Any, Any]]
"""A sampler: given the graph, a generator and a count, it returns that many speakers and listeners."""

BLOCK = 1024
"""A user's sampler is always asked for this many rounds, so that they never depend on who is asking."""


_PATIENCE = 10_000_000


class Dealer:
    """Deals the rounds of a batch of games, with the default rule or a user's sampler."""

    def __init__(
        self,
        graphs: Sequence[nx.Graph],
        seeds: Sequence[int],
        episode: int,
        *,
        weighted: bool,
        pairing: Pairing | None,
    ) -> None:
        self._graphs, self._seeds, self._episode, self._pairing = graphs, seeds, episode, pairing
        self._keys = np.array([streams.key(seed, Stream.PAIRING, episode) for seed in seeds])
        self._adjacency = _adjacency(graphs, weighted)
        self._block_number, self._block = -1, np.empty(0)

    def deal(self, start: int, count: int) -> Array:
        """Return (speaker, listener) for `count` rounds from `start`: int32, shape (count, n_games, 2)."""
        pairs = np.empty((count, len(self._seeds), 2), np.int32)
        if self._pairing is None:
            _deal_neighbours(pairs, start, self._keys, self._adjacency)
            return pairs
        done = 0
        while done < count:
            number, offset = divmod(start + done, BLOCK)
            if number != self._block_number:
                self._block_number, self._block = number, self._sample_block(self._pairing, number)
            part = self._block[offset : offset + count - done]
            pairs[done : done + len(part)] = part
            done += len(part)
        return pairs

    def deal_to(self, agent: int, roles: Sequence[int], start: int) -> tuple[Array, int]:
        """Return the first game's next rounds in which `agent` has one of `roles`, and where to go on from."""
        for position in range(start, start + _PATIENCE, BLOCK):
            pairs = self.deal(position, BLOCK)[:, 0]
            if len(found := pairs[(pairs[:, roles] == agent).any(axis=1)]):
                return found, position + BLOCK
        raise ValueError(f"pairing never gave agent {agent} a turn in {_PATIENCE:,} rounds")

    def _sample_block(self, pairing: Pairing, number: int) -> Array:
        blocks = []
        for graph, seed in zip(self._graphs, self._seeds, strict=True):
            rng = streams.generator(seed, Stream.PAIRING, self._episode, number)
            blocks.append(_checked_pairs(pairing(graph, rng, BLOCK), len(graph)))
        return np.stack(blocks, axis=1)


def _checked_pairs(dealt: Any, n_agents: int) -> Array:
    try:
        pairs = np.stack([np.asarray(side) for side in dealt], axis=-1)
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.shape != (BLOCK, 2) or pairs.dtype.kind not in "iu":
        raise ValueError("pairing must return two integer arrays of length count: speakers and listeners")
    if (outside := pairs[(pairs < 0) | (pairs >= n_agents)]).size:
        raise ValueError(f"pairing returned agent {outside[0]}, but the agents are 0 to {n_agents - 1}")
    if (alone := pairs[pairs[:, 0] == pairs[:, 1]]).size:
        raise ValueError(f"pairing set agent {alone[0, 0]} to play itself")
    return pairs.astype(np.int32)


class Adjacency(NamedTuple):
    """Neighbour lists, end to end. Those of agent a in graph g are `neighbours[starts[g, a]:starts[g, a + 1]]`."""

    starts: Array
    neighbours: Array
    thresholds: Array
    """Beside `neighbours`, each agent's running share of its edges' weight. Empty without weights."""


def _adjacency(graphs: Sequence[nx.Graph], weighted: bool) -> Adjacency:
    distinct = graphs[:1] if all(graph is graphs[0] for graph in graphs) else graphs
    neighbours: list[int] = []
    thresholds: list[float] = []
    starts = np.empty((len(distinct), len(graphs[0]) + 1), np.int64)
    for row, graph in zip(starts, distinct, strict=True):
        row[0] = len(neighbours)
        for agent, edges in graph.adjacency():
            # Sorted, so that the order in which a file lists its edges changes nothing.
            ordered = sorted(edges)
            neighbours += ordered
            row[agent + 1] = len(neighbours)
            if weighted:
                running = np.cumsum([float(edges[other].get("weight", 1.0)) for other in ordered])
                thresholds += (running / running[-1]).tolist()
    return Adjacency(starts, np.array(neighbours, np.int32), np.array(thresholds, np.float64))


@compiled
def _deal_neighbours(pairs: Array, start: int, keys: Array, adjacency: Adjacency) -> None:
    """Draw each speaker from all agents, and its listener from its neighbours."""
    n_graphs, n_agents = adjacency.starts.shape[0], adjacency.starts.shape[1] - 1
    for row in range(pairs.shape[0]):
        for game in range(pairs.shape[1]):
            speaker = int(uniform(keys[game], 2 * (start + row)) * n_agents)
            draw = uniform(keys[game], 2 * (start + row) + 1)
            graph = game if n_graphs > 1 else 0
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
            pairs[row, game, 0] = speaker
            pairs[row, game, 1] = adjacency.neighbours[low]
