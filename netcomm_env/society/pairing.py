"""Who meets whom. The pair of a round depends on the seed and the round's number, and on nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.graph_arrays import components, edge_arrays, is_implicit
from netcomm_env.core.graphs import check_weights
from netcomm_env.core.options import Options, option
from netcomm_env.core.streams import Keys, Stream, uniforms
from netcomm_env.society.neighbours import Adjacency, match_neighbours, pair_neighbours
from netcomm_env.society.topology import Given, Topology
from netcomm_env.society.topology.base import is_bundled
from netcomm_env.society.topology.regular import Clique

Pairing = Callable[[nx.Graph, np.random.Generator, int], tuple[Any, Any]]
"""A sampler: given the graph, a generator and a count, it returns that many speakers and listeners."""

BLOCK = 1024
"""A user's sampler is always asked for this many rounds, so that they never depend on who is asking."""

SELF_PLAY = 0.2
"""The default share where a graph may keep its two roles in separate populations. On a ring of ten the even speakers
only meet the odd listeners, and the odd speakers the even ones, so two languages would grow and look like dialects."""

_PATIENCE = 10_000_000


@dataclass(frozen=True)
class MeetingOptions(Options):
    """Who meets whom, on any kind of graph."""

    weighted: bool | None = option(None, "Choose listeners in proportion to the edges' weight. Default: if any.")
    graph_seed: int | None = option(None, "Pin a random graph, whatever the seed of the game.", low=0)
    pairing: Any = option(None, "Your own sampler: (graph, generator, count) -> (speakers, listeners).")
    self_play: float | None = option(
        None,
        f"Share of rounds in which a node's two agents meet each other. Default: {SELF_PLAY} if the graph needs it.",
        low=0,
        high=1,
    )

    @override
    def check(self) -> None:
        if self.pairing is not None and not callable(self.pairing):
            raise ValueError(f"pairing must be a function of (graph, generator, count), not {self.pairing!r}")
        if self.pairing is not None and self.weighted:
            raise ValueError("weighted has no effect on your own pairing: read the weights in the sampler")

    def settled(
        self, topologies: Sequence[Topology], *, one_agent_per_node: bool, rewires: bool, may_write_weights: bool
    ) -> Self:
        """Return these options with the defaults that suit a run's graphs, or refuse what cannot be played on them."""
        if self.self_play and one_agent_per_node:
            raise ValueError("self_play needs an agent for each role at a node, and here a node is one: leave it out")
        first, weighted, share = topologies[0], self.weighted, self.self_play
        follows_graph = self.pairing is None and not (isinstance(first, Given) and first.meetings is not None)
        if weighted is None:
            weighted = follows_graph and (may_write_weights or any(map(_may_have_weights, topologies)))
        if share is None:
            may_part = follows_graph and not one_agent_per_node and (rewires or any(map(_may_part, topologies)))
            share = SELF_PLAY if may_part else 0.0
        for topology in topologies:
            if weighted and isinstance(topology, Given):
                check_weights(topology.graph)
        return replace(self, weighted=weighted, self_play=share)


def _may_have_weights(topology: Topology) -> bool:
    if not isinstance(topology, Given):
        return not is_bundled(topology)
    weights = None if is_implicit(topology.graph) else edge_arrays(topology.graph)[1]
    return weights is not None and bool(np.ptp(np.nan_to_num(weights, nan=1.0)))


def _may_part(topology: Topology) -> bool:
    """Return whether the speakers and listeners may fall into more groups than the nodes do.

    Of the kinds of graph only a clique is exempt, so that the default does not change with the size or the seed.
    """
    if not isinstance(topology, Given):
        return type(topology) is not Clique or topology.size == 2
    graph, size = topology.graph, topology.size
    if is_implicit(graph):
        return False
    edges, weights = edge_arrays(graph)
    edges = edges if weights is None else edges[weights != 0]
    agents = np.add(edges if graph.is_directed() else np.concatenate([edges, edges[:, ::-1]]), [0, size])
    return len(np.unique(components(2 * size, agents)[agents])) > len(np.unique(components(size, edges)[edges]))


class Pairer:
    """Says who meets in each round of a batch of games, with the default rule or a user's sampler."""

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
        self._keys = Keys(seeds[0], len(seeds), (episode,))[Stream.PAIRING]
        self._adjacency = Adjacency.of(graphs, weighted)
        self._block_number, self._block = -1, np.empty(0)

    def pairs(self, start: int, count: int) -> Array:
        """Return (speaker, listener) for `count` rounds from `start`: int32, shape (count, n_games, 2)."""
        pairs = np.empty((count, len(self._seeds), 2), np.int32)
        if self._pairing is None:
            pair_neighbours(pairs, start, self._keys, self._adjacency)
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

    def pairs_with(self, agent: int, roles: Sequence[int], start: int) -> tuple[Array, int]:
        """Return the first game's next rounds in which `agent` has one of `roles`, and where to go on from."""
        patience = max(_PATIENCE, 1000 * len(self._graphs[0]))
        for position in range(start, start + patience, BLOCK):
            pairs = self.pairs(position, BLOCK)[:, 0]
            if len(found := pairs[(pairs[:, roles] == agent).any(axis=1)]):
                return found, position + BLOCK
        cause = "pairing leaves it out" if self._pairing else f"no arc leads {'from' if 0 in roles else 'to'} it"
        raise ValueError(f"agent {agent} had no turn in {patience:,} rounds, as when {cause}: choose another agent")

    def matching(self, number: int, sit_out: float) -> Array:
        """Return pairs of the first game that can all meet at once, shape (pairs, 2), drawn for round `number`.

        In random order, each free agent speaks to a free neighbour. Each pair then sits out with chance
        `sit_out`. If all do, the draw is made again.
        """
        rng = streams.generator(self._seeds[0], Stream.PAIRING, self._episode, number)
        n_agents = len(self._graphs[0])
        pairs = np.empty((max(n_agents // 2, 1), 2), np.int64)  # One node alone meets itself.
        while True:
            order, before = rng.permutation(n_agents), rng.bit_generator.state
            free, counts = np.ones(n_agents, bool), np.empty(n_agents + 1, np.int64)
            count = match_neighbours(pairs, order, rng.random(len(pairs)), self._adjacency, free, counts)
            rng.bit_generator.state = before  # Only `count` of those draws were used.
            if (playing := rng.random(2 * count)[count:] >= sit_out).any():
                return np.asarray(pairs[:count][playing])

    def _sample_block(self, pairing: Pairing, number: int) -> Array:
        blocks = []
        for graph, seed in zip(self._graphs, self._seeds, strict=True):
            rng = streams.generator(seed, Stream.PAIRING, self._episode, number)
            blocks.append(_checked_pairs(pairing(graph, rng, BLOCK), len(graph)))
        return np.stack(blocks, axis=1)


class SelfPlayPairer(Pairer):
    """A pairer in a `share` of whose rounds the speaker meets its own node's listener. The others stay as they are."""

    def __init__(
        self, graphs: Sequence[nx.Graph], seeds: Sequence[int], episode: int, *, share: float, **options: Any
    ) -> None:
        super().__init__(graphs, seeds, episode, **options)
        self._share, self._own_keys = share, Keys(seeds[0], len(seeds), (episode,))["self play"]

    @override
    def pairs(self, start: int, count: int) -> Array:
        pairs = super().pairs(start, count)
        alone = self._share > uniforms(self._own_keys, np.full(len(self._own_keys), start), count).T
        pairs[alone, 1] = pairs[alone, 0]
        return pairs

    @override
    def matching(self, number: int, sit_out: float) -> Array:
        pairs = super().matching(number, sit_out)
        # A pair that parts plays two rounds, so it must part with less than the chance `share`.
        parts = uniforms(self._own_keys[:1], np.array([number]), len(pairs))[0] < self._share / (2 - self._share)
        return np.concatenate([pairs[~parts], pairs[parts].reshape(-1, 1).repeat(2, axis=1)])


def _checked_pairs(sampled: Any, n_agents: int) -> Array:
    try:
        pairs = np.stack([np.asarray(side) for side in sampled], axis=-1)
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.shape != (BLOCK, 2) or pairs.dtype.kind not in "iu":
        raise ValueError("pairing must return two integer arrays of length count: speakers and listeners")
    if (outside := pairs[(pairs < 0) | (pairs >= n_agents)]).size:
        raise ValueError(f"pairing returned agent {outside[0]}, but the agents are 0 to {n_agents - 1}")
    if (alone := pairs[pairs[:, 0] == pairs[:, 1]]).size:
        raise ValueError(f"pairing set agent {alone[0, 0]} to play itself")
    return pairs.astype(np.int32)
