"""From a log of rounds to the counts that every metric is computed from."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled
from netcomm_env.games.coordination.rules import LISTENER, SPEAKER

_PART_CELLS = 2**22


class Log(NamedTuple):
    """Rounds of dtype `ROUND`, oldest first, with the sizes of the game that they come from."""

    rounds: Array
    n_agents: int
    n_messages: int
    n_actions: int


class Tally(NamedTuple):
    """Each agent's last `window` rounds."""

    counts: Array
    """By agent, role, message and the agent's own action. A listener's message is the one it heard."""
    played: Array
    rewards: Array
    successes: Array


def tally_agents(log: Log, window: int) -> Tally:
    """Count the last `window` rounds of each agent."""
    counts = np.zeros((log.n_agents, 2, log.n_messages, log.n_actions), np.int32)
    tally = Tally(counts, np.zeros(log.n_agents, np.int32), np.zeros(log.n_agents), np.zeros(log.n_agents))
    _count_agents(log.rounds, window, tally)
    return tally


def tally_pairs(log: Log, window: int) -> Iterator[tuple[Array, Array]]:
    """Count the last `window` rounds of each pair that met, in parts, since pairs x messages x actions can be large.

    Yields the pairs, shape (pairs, 2), and counts by pair, direction, role, message and action.
    In direction 0 the pair's first agent speaks.
    """
    rounds, n_agents = log.rounds, log.n_agents
    speakers, listeners = rounds["speaker"].astype(np.int64), rounds["listener"]
    keys = np.minimum(speakers, listeners) * n_agents + np.maximum(speakers, listeners)
    order = keys.astype(np.min_scalar_type(n_agents**2)).argsort(kind="stable")  # Small types sort in linear time.
    met, sizes = np.unique(keys, return_counts=True)
    is_recent = np.cumsum(sizes).repeat(sizes) - np.arange(len(keys)) <= window
    order, rows = order[is_recent], np.arange(len(met)).repeat(sizes)[is_recent]
    step = max(1, _PART_CELLS // (log.n_messages * log.n_actions))
    for start in range(0, max(len(met), 1), step):
        part, own = met[start : start + step], slice(*rows.searchsorted([start, start + step]))
        counts = np.zeros((len(part), 2, 2, log.n_messages, log.n_actions), np.int32)
        played = rounds.take(order[own])
        place: Any = rows[own] - start, (played["speaker"] > played["listener"]).astype(int)
        np.add.at(counts, (*place, SPEAKER, played["message"], played["speaker_action"]), np.int32(1))
        np.add.at(counts, (*place, LISTENER, played["heard_message"], played["listener_action"]), np.int32(1))
        yield np.stack(np.divmod(part, n_agents), axis=1), counts


@compiled
def _count_agents(rounds: Array, window: int, tally: Tally) -> None:
    unfilled = len(tally.played)
    for index in range(len(rounds) - 1, -1, -1):
        record = rounds[index]
        for role, agent, message, action, reward in (
            (SPEAKER, record["speaker"], record["message"], record["speaker_action"], record["speaker_reward"]),
            (
                LISTENER,
                record["listener"],
                record["heard_message"],
                record["listener_action"],
                record["listener_reward"],
            ),
        ):
            if tally.played[agent] < window:
                tally.counts[agent, role, message, action] += 1
                tally.rewards[agent] += reward
                tally.successes[agent] += record["speaker_action"] == record["listener_action"]
                tally.played[agent] += 1
                unfilled -= tally.played[agent] == window
        if unfilled == 0:
            return
