"""Measures that correlation cannot give: frozen policies are asked what they would do.

Each agent is put back in situations that it met in frozen play, and given each message in turn. No two
agents' situations are linked, so what two of them achieve here, they owe to the code alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array, mean_of_known, shares
from netcomm_env.metrics.information import mutual_information
from netcomm_env.metrics.structure import distances_from, sampled_agents
from netcomm_env.metrics.tally import Log

MAX_PROBED = 100
"""A larger population is probed in a fixed sample of this many: half at random, and a neighbour of each."""
_SITUATIONS, _NOISES, _REPEATS = 32, 8, 32

Chooser = Callable[[int, Array], Array]
"""Given an agent's number and observations, shape (n, size), it returns that agent's n choices."""


@dataclass(frozen=True)
class CrossPlay:
    """How well each agent gets through to each other one. Rows and columns follow `agents`."""

    agents: Array
    cross_play: Array
    """The result when the row's agent speaks to the column's."""
    distances: Array
    """Steps between the two on the graph; infinity without a path."""
    communities: Array

    @classmethod
    def on(cls, graph: nx.Graph, communities: Array, agents: Array, matrix: Array, *more: Array) -> Self:
        """Set a matrix among some `agents` beside their places on the graph."""
        return cls(agents, matrix, distances_from(graph, agents)[:, agents], communities[agents], *more)

    def as_dict(self) -> dict[str, Any]:
        """Return the fields, and `by_distance`."""
        return {**vars(self), "by_distance": {f"{steps:g}": value for steps, value in self.by_distance().items()}}

    def by_distance(self) -> dict[float, float]:
        """Return the mean cross-play at each distance. At 0, an agent listens to itself."""
        return {float(steps): self._mean(self.distances == steps) for steps in np.unique(self.distances)}

    def metrics(self) -> dict[str, float]:
        """Return the means over kinds of pair. One with no pairs is NaN."""
        others, together = self.distances > 0, self.communities[:, None] == self.communities
        return {
            "cross_play": self._mean(others),
            "cross_play_neighbours": self._mean(self.distances == 1),
            "cross_play_strangers": self._mean(self.distances > 1),
            "cross_play_within_community": self._mean(others & together),
            "cross_play_between_communities": self._mean(~together),
        }

    def _mean(self, pairs: Array) -> float:
        return float(mean_of_known(self.cross_play[pairs]))


@dataclass(frozen=True)
class Probe(CrossPlay):
    """What a frozen population would do. Its `cross_play` is the chance of a match over a noiseless channel."""

    causal_influence: Array
    """For each listener, the bits by which a message changes its action when all else is held fixed."""

    def metrics(self) -> dict[str, float]:
        """Return the means over kinds of pair, and the mean causal influence."""
        return super().metrics() | {"causal_influence": float(mean_of_known(self.causal_influence))}


def probed_agents(graph: nx.Graph, most: int = MAX_PROBED) -> Array:
    """Return all agents, or beyond `most` a fixed sample that holds neighbours as well as strangers."""
    if len(graph) <= most:
        return np.arange(len(graph))
    chosen = sampled_agents(len(graph), most // 2)
    return np.union1d(chosen, [min(graph[agent]) for agent in chosen])


def probe_population(
    log: Log, history: int, graph: nx.Graph, communities: Array, choose: Chooser, rng: np.random.Generator
) -> Probe:
    """Probe the agents whose frozen play on `graph` is in `log`."""
    agents, rounds = probed_agents(graph), log.rounds
    players = np.stack([rounds["speaker"], rounds["listener"]], axis=1).ravel()
    actions = np.stack([rounds["speaker_action"], rounds["listener_action"]], axis=1).ravel()
    heard = np.repeat(rounds["heard_message"], 2)
    speaking, listening, influence = [], [], []
    for agent in agents.tolist():
        turns = np.flatnonzero(players == agent)
        situations = _situations(actions[turns], history, log.n_actions)
        speaking.append(_speaking(agent, situations, log, choose, rng))
        answers = _answers(agent, situations, log, choose)
        listening.append(answers.mean(axis=(0, 1)))
        influence.append(
            _influence(answers, shares(np.bincount(heard[turns[turns % 2 == 1]], minlength=log.n_messages)))
        )
    matches = np.einsum("sma,lma->sl", np.array(speaking), np.array(listening))
    return Probe.on(graph, communities, agents, matches, np.array(influence))


def _situations(actions: Array, history: int, n_actions: int) -> Array:
    """Return the history part of an agent's observation at evenly spaced times, shape (situations, n_actions)."""
    so_far = np.cumsum(np.concatenate([[-1], actions])[:, None] == np.arange(n_actions), axis=0)
    times = np.linspace(min(history, len(actions)), len(actions), _SITUATIONS).astype(int)
    return np.asarray((so_far[times] - so_far[np.maximum(times - history, 0)]) / history)


def _observations(role: int, signals: Array, situations: Array) -> Array:
    """Return an observation for each situation and each of its signals, shape (situations, signals, n_messages)."""
    histories = np.repeat(situations, signals.shape[1], axis=0)
    return np.hstack(
        [np.full((len(histories), 1), role), signals.reshape(len(histories), -1), histories], dtype=np.float32
    )


def _speaking(agent: int, situations: Array, log: Log, choose: Chooser, rng: np.random.Generator) -> Array:
    """Return P(message, action) of an agent as speaker."""
    choices = choose(agent, _observations(1, rng.random((len(situations), _NOISES, log.n_messages)), situations))
    return shares(np.bincount(choices, minlength=log.n_messages * log.n_actions)).reshape(log.n_messages, -1)


def _answers(agent: int, situations: Array, log: Log, choose: Chooser) -> Array:
    """Return P(action) of an agent as listener, in two halves of the tries, by situation and message."""
    observations = _observations(0, np.tile(np.eye(log.n_messages), (len(situations), 1, 1)), situations)
    tries = [choose(agent, observations) % log.n_actions for _ in range(2)]
    if (tries[0] != tries[1]).any():  # A policy that samples has to be asked many times.
        tries += [choose(agent, observations) % log.n_actions for _ in range(_REPEATS - 2)]
    chosen = np.reshape(tries, (2, -1, len(situations), log.n_messages, 1)) == np.arange(log.n_actions)
    return np.asarray(chosen.mean(axis=1))


def _influence(answers: Array, message_shares: Array) -> float:
    """Return the causal influence of communication (Lowe et al., 2019), for messages as often as they were heard."""
    joint = answers * message_shares[:, None]
    whole, halves = mutual_information(joint.mean(axis=0)).mean(), mutual_information(joint).mean()
    # Sampling inflates information in inverse proportion to the tries, so the halves show by how much.
    return float(np.maximum(2 * whole - halves, 0.0))
