"""From a log of rounds to the counts that every metric is computed from."""

from collections.abc import Iterator
from typing import NamedTuple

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
    # A hash table, so that memory follows the pairs that met, not all pairs and not the rounds.
    slots = 64
    while not _collect_pairs(log.rounds, log.n_agents, table := np.full(slots, -1)):
        slots *= 8
    used = np.flatnonzero(table >= 0)
    used = used[np.argsort(table[used])]
    rows = np.full(slots, -1)
    for part in np.array_split(used, 1 + len(used) * log.n_messages * log.n_actions // _PART_CELLS):
        rows[part] = np.arange(len(part))
        counts = np.zeros((len(part), 2, 2, log.n_messages, log.n_actions), np.int32)
        _count_pairs(log.rounds, log.n_agents, window, table, rows, np.zeros(len(part), np.int32), counts)
        rows[part] = -1
        yield np.stack(np.divmod(table[part], log.n_agents), axis=1), counts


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


@compiled
def _find(table: Array, speaker: int, listener: int, n_agents: int) -> tuple[int, int]:
    """Return a pair's number, and its slot in `table` or else the free slot where it belongs."""
    pair = int(min(speaker, listener)) * n_agents + int(max(speaker, listener))
    slot = (pair * 0x2545F4914F6CDD1D >> 24) & (len(table) - 1)
    while table[slot] != pair and table[slot] >= 0:
        slot = (slot + 1) & (len(table) - 1)
    return pair, slot


@compiled
def _collect_pairs(rounds: Array, n_agents: int, table: Array) -> bool:
    """Enter every pair in `table`. Give up, with False, once it is half full."""
    count = 0
    for index in range(len(rounds)):
        pair, slot = _find(table, rounds[index]["speaker"], rounds[index]["listener"], n_agents)
        if table[slot] < 0:
            table[slot] = pair
            count += 1
            if 2 * count > len(table):
                return False
    return True


@compiled
def _count_pairs(
    rounds: Array, n_agents: int, window: int, table: Array, rows: Array, played: Array, counts: Array
) -> None:
    unfilled = len(played)
    for index in range(len(rounds) - 1, -1, -1):
        record = rounds[index]
        row = rows[_find(table, record["speaker"], record["listener"], n_agents)[1]]
        if row >= 0 and played[row] < window:
            direction = int(record["speaker"] > record["listener"])
            counts[row, direction, SPEAKER, record["message"], record["speaker_action"]] += 1
            counts[row, direction, LISTENER, record["heard_message"], record["listener_action"]] += 1
            played[row] += 1
            unfilled -= played[row] == window
            if unfilled == 0:
                return
