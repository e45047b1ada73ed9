"""Measures that correlation cannot give: frozen agents are paired at will, and their messages tampered with."""

import math
from typing import Any

import networkx as nx
import numpy as np

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array, mean_of_known, shares
from netcomm_env.evaluation.frozen import FrozenAgents, Played
from netcomm_env.game import Game
from netcomm_env.measures.cross_play import CrossPlay, kinds_of_pair, probed_agents, sampled_edges, sampled_pairs
from netcomm_env.measures.influence import causal_influence
from netcomm_env.measures.messages import labels
from netcomm_env.measures.structure import communities, distances_from, sampled_agents

PROBED_ROUNDS = 6400
"""About how many rounds stand behind each number of a final test. A mean of zeros and ones is then within 0.01."""
_ALL_PROBED, _SAMPLED, _FEWEST_EACH, _FEWEST_SCRAMBLED = 40, 20, 25, 16
"""The matrix of cross-play has all of up to 40 nodes, and otherwise 20."""
_LISTENERS, _SITUATIONS, _MESSAGES, _TRIES, _TURNS = 16, 32, 64, 32, 4


def probe_agents(agents: FrozenAgents, game: Game, size: int, *, final: bool) -> CrossPlay:
    """Return cross-play and channel gain, each from about `size` rounds of `game`, and if `final` causal influence."""
    graph, rng = agents.graph, streams.generator(agents.seed, streams.Stream.TEST, 1)
    noiseless = game.changed(message_noise=0.0) if game.message_noise else game
    nodes = probed_agents(graph, _ALL_PROBED if final and len(graph) <= _ALL_PROBED else _SAMPLED, rng)
    pairs = np.stack(np.meshgrid(nodes, nodes, indexing="ij"), axis=-1).reshape(-1, 2)
    each = _rounds_each(game, size // len(pairs), _FEWEST_EACH if final and len(nodes) == len(graph) else 2)
    order = rng.permutation(len(pairs))  # Pairs in a row then seldom share an agent, which widens the batches.
    played = _with_scrambled(agents, noiseless, pairs[order], each, rng, is_wanted=final)
    matrix, scrambled = (_by_pair(part, len(pairs))[order.argsort()].reshape(len(nodes), -1) for part in played)
    distances, groups = distances_from(graph, nodes, nodes), communities(graph)

    if len(nodes) < len(graph):  # The matrix has too many neighbours to stand for the whole.
        pairs, kinds = sampled_pairs(graph, groups, size // 4, rng, within_nodes=not game.one_agent_per_node)
        scores, mixed = (_by_pair(part, len(pairs)) for part in _with_scrambled(agents, noiseless, pairs, 2, rng))
    else:
        kinds = kinds_of_pair(distances.ravel(), groups[pairs], within_nodes=not game.one_agent_per_node)
        scores, mixed = matrix.ravel(), scrambled.ravel()
    means = {name: float(mean_of_known(scores[rows])) for name, rows in kinds.items()}
    if not agents.config.has_graph:  # One fixed pair has no strangers and no communities.
        means = {"cross_play": float(matrix[0, -1])}

    influence = np.full(len(nodes), np.nan)
    if game.messages:
        if agents.config.has_graph or game.message_noise or not final:
            edges = sampled_edges(graph, size // _FEWEST_SCRAMBLED, rng)
            played = _with_scrambled(agents, game, edges, _rounds_each(game, size // len(edges), 2), rng)
        elif game.one_agent_per_node:
            played = _with_scrambled(agents, game, np.array([[0, 1], [1, 0]]), size // 2, rng)
        means |= _gains(game, *played)
    if game.messages and final:
        if agents.config.has_graph:
            means["cross_play_gain"] = float(mean_of_known((scores - mixed)[kinds["cross_play"]]))
        answered = [t for t in sorted(game.messages) if game.sides[t + 1 : t + 2] == (1 - game.sides[t],)][:_TURNS]
        for place in (places := sampled_agents(len(nodes), _LISTENERS).tolist()):
            each_turn = [_influence(agents, game, int(nodes[place]), size // max(len(places), 4), t) for t in answered]
            influence[place] = np.fmax.reduce([np.nan, *each_turn])
        means["causal_influence"] = float(mean_of_known(influence))
    return CrossPlay(nodes, matrix, distances, groups[nodes], scrambled, influence, means, each)


def _rounds_each(game: Game, wanted: int, fewest: int) -> int:
    return min(max(wanted, fewest), game.test_size or wanted + fewest)


def _by_pair(played: Played | None, n_pairs: int) -> Array:
    return np.full(n_pairs, np.nan) if played is None else np.asarray(played.scores.reshape(n_pairs, -1).mean(axis=1))


def _with_scrambled(
    agents: FrozenAgents, game: Game, pairs: Array, each: int, rng: np.random.Generator, *, is_wanted: bool = True
) -> tuple[Played, Played | None]:
    """Play some rounds, and again with each message replaced by one that the pair sent in another of them."""
    plain = agents.play(game, pairs, each)
    if not (game.messages and is_wanted):
        return plain, None
    heard = {
        turn: sent[_other_rounds(plain.active[:, turn], plain.moments[:, game.sides[turn]], each, rng)]
        for turn, sent in plain.heard.items()
    }
    return plain, agents.play(game, pairs, each, heard=heard)


def _other_rounds(active: Array, moments: Array, each: int, rng: np.random.Generator) -> Array:
    """Return for each round another one of its pair in which the turn was played, if there is one.

    The sender's memory is from another moment there, since it would repeat its message more often than by chance.
    """
    active = active.reshape(-1, each)
    order = np.argsort(rng.random(active.shape) + ~active, axis=1)
    following = (np.argsort(order, axis=1) + 1) % np.maximum(active.sum(axis=1, keepdims=True), 1)
    others = step = (np.take_along_axis(order, following, axis=1) + each * np.arange(len(active))[:, None]).ravel()
    for _ in range(3):
        others = np.where((moments[others] == moments) & (step[others] != np.arange(len(step))), step[others], others)
    return np.asarray(others)


def _gains(game: Game, plain: Played, scrambled: Played | None) -> dict[str, float]:
    assert scrambled is not None
    gains = {"channel_gain": float(np.mean(plain.scores - scrambled.scores))}
    if game.rewards_differ(np.concatenate([plain.rewards, scrambled.rewards]).T):
        by_role = (plain.rewards - scrambled.rewards).mean(axis=0).tolist()
        gains |= {f"{role}_channel_gain": gain for role, gain in zip(game.roles, by_role, strict=True)}
    return gains


def _influence(agents: FrozenAgents, game: Game, node: int, size: int, said: int) -> float:
    """Return the bits by which the message of turn `said` moves a node's answer; NaN unless that is discrete."""
    if game.action_batches[side := game.sides[said + 1]].is_continuous:
        return math.nan
    graph = agents.graph
    partners = graph.predecessors(node) if side and graph.is_directed() else nx.neighbors(graph, node)
    if not (partners := [partner for partner, _ in zip(partners, range(_LISTENERS), strict=False)]):
        return math.nan
    pairs = np.array([(partner, node) if side else (node, partner) for partner in partners])
    usual = agents.play(game, pairs, max(1, size // len(pairs)))
    if not len(heard := usual.heard[said][usual.active[:, said + 1]]):
        return math.nan
    firsts, counts = np.unique(_labels(heard), return_index=True, return_counts=True)[1:]
    common = np.argsort(-counts, kind="stable")[:_MESSAGES]
    if len(common) == 1:
        return 0.0

    def responses(n_situations: int, tries: int) -> Array:
        """Return shape (tries, situations, messages), less the situations in which a message gets no answer."""
        messages = heard[np.tile(firsts[common], n_situations * tries)]
        each = tries * len(common)
        played = agents.play(game, np.resize(pairs, (n_situations, 2)), each, heard={said: messages}, repeats=each)
        effects = game.effect_of(said + 1, game.action_batches[side].unpacked(played.actions[said + 1]))
        answers = _labels(effects).reshape(n_situations, tries, -1)
        return np.asarray(answers[played.active[:, said + 1].reshape(n_situations, -1).all(axis=1)].swapaxes(0, 1))

    n_situations = int(np.clip(size // 3 // len(common), 1, _SITUATIONS))
    found = responses(n_situations, 2)
    if (found[0] != found[1]).any():  # A policy that samples has to be asked many times, in fewer situations.
        found = responses(max(1, n_situations // 4), _TRIES)
    return causal_influence(found, shares(counts[common])) if found.size else math.nan


def _labels(values: Any) -> Array:
    """Number the different members of a batch from 0, be they texts, dicts or arrays of any shape."""
    if isinstance(values, dict):
        return labels(np.column_stack([_labels(part) for part in values.values()]))
    return labels(values.astype(str) if values.dtype == object else values.reshape(len(values), -1))
