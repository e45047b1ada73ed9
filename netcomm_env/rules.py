"""The rules of the networked game. Every view, and the compiled trainer, plays by these functions."""

from typing import Any, NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import jitable
from netcomm_env.core.streams import uniform

SPEAKER, LISTENER, IDLE = 0, 1, 2

ROUND = np.dtype(
    [
        ("speaker", np.int32),
        ("listener", np.int32),
        ("message", np.uint8),
        ("heard_message", np.uint8),
        ("speaker_action", np.uint8),
        ("listener_action", np.uint8),
        ("speaker_reward", np.float32),
        ("listener_reward", np.float32),
    ]
)
"""One round in a log."""


class Rules(NamedTuple):
    """The options that the rules depend on, in a form that compiled code can take."""

    n_messages: int
    n_actions: int
    history: int
    coordination_reward: float
    penalty_weight: float
    message_noise: float


class Seats(NamedTuple):
    """What the game keeps about each agent. In a batch, agent a of game g has seat g * n_agents + a."""

    recent: Array
    """The last actions, as a ring: uint8, shape (seats, history)."""
    counts: Array
    """How often each action is among them: int32, shape (seats, n_actions)."""
    played: Array
    """Actions so far: int64, shape (seats,)."""
    codes: Array
    """A committed agent's action for each message, or -1: int16, shape (n_agents, n_messages), for all games."""


def empty_seats(rules: Rules, n_games: int, n_agents: int) -> Seats:
    """Return seats with no history and no commitment."""
    count = n_games * n_agents
    return Seats(
        np.zeros((count, rules.history), np.uint8),
        np.zeros((count, rules.n_actions), np.int32),
        np.zeros(count, np.int64),
        np.full((n_agents, rules.n_messages), -1, np.int16),
    )


@jitable
def channel_draw(rules: Rules, key: int, round_number: int, slot: int) -> float:
    """Return one of a round's draws: the speaker's noise for each message, then two for `hear`."""
    return uniform(key, round_number * (rules.n_messages + 2) + slot)


@jitable
def observe(
    out: Array, rules: Rules, seats: Seats, seat: int, role: int, heard: int, key: int, round_number: int
) -> None:
    """Write an observation to `out`: the role, the noise or the message heard, and the history."""
    out[0] = role == SPEAKER
    for message in range(rules.n_messages):
        if role == SPEAKER:
            out[1 + message] = channel_draw(rules, key, round_number, message)
        else:
            out[1 + message] = (role == LISTENER) & (message == heard)
    for action in range(rules.n_actions):
        out[1 + rules.n_messages + action] = np.float32(seats.counts[seat, action]) / np.float32(rules.history)


@jitable
def speak(record: Any, rules: Rules, seats: Seats, choice: int, key: int, round_number: int) -> int:
    """Enter the speaker's choice in the round's `record`, with what the listener will hear.

    Returns the choice that counted: a committed agent sends the message whose noise is largest.
    """
    message, action = divmod(choice, rules.n_actions)
    code = seats.codes[record["speaker"]]
    if code[0] >= 0:
        message = 0
        for other in range(1, rules.n_messages):
            if channel_draw(rules, key, round_number, other) > channel_draw(rules, key, round_number, message):
                message = other
        action = code[message]
    record["message"] = record["heard_message"] = message
    record["speaker_action"] = action
    if rules.message_noise > 0 and channel_draw(rules, key, round_number, rules.n_messages) < rules.message_noise:
        replacement = channel_draw(rules, key, round_number, rules.n_messages + 1)
        record["heard_message"] = int(replacement * rules.n_messages)
    return message * rules.n_actions + action


@jitable
def settle(record: Any, rules: Rules, seats: Seats, first_seat: int, choice: int) -> tuple[int, float, float]:
    """Enter the listener's choice in `record`. Returns the choice that counted, and the two players' rewards."""
    message, action = divmod(choice, rules.n_actions)
    code = seats.codes[record["listener"]]
    if code[0] >= 0:
        message, action = record["heard_message"], code[record["heard_message"]]
    shared = rules.coordination_reward * (action == record["speaker_action"])
    speaker_reward = shared + _overuse(rules, seats, first_seat + record["speaker"], record["speaker_action"])
    listener_reward = shared + _overuse(rules, seats, first_seat + record["listener"], action)
    record["listener_action"] = action
    record["speaker_reward"] = speaker_reward
    record["listener_reward"] = listener_reward
    return message * rules.n_actions + action, speaker_reward, listener_reward


@jitable
def _overuse(rules: Rules, seats: Seats, seat: int, action: int) -> float:
    """Add `action` to an agent's history, and return the penalty for it, which is at most 0."""
    played = seats.played[seat]
    slot = played % rules.history
    seats.counts[seat, seats.recent[seat, slot]] -= played >= rules.history
    seats.recent[seat, slot] = action
    seats.counts[seat, action] += 1
    seats.played[seat] = played + 1
    if played == 0:
        return 0.0
    share: float = seats.counts[seat, action] / min(played + 1, rules.history)
    return rules.penalty_weight * min(0.0, 1 / rules.n_actions - share)
