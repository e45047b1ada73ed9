"""Rounds as a reader is shown them: for each turn, what its player meant, said and did."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.glosses import Things
from netcomm_env.core.spaces import HEARD, MASK, MESSAGE
from netcomm_env.game import Game
from netcomm_env.rounds import Rounds
from netcomm_env.simulation import Simulation

Table = dict[str, Array]
"""Rounds as columns: `score`, `reward`, and for each turn "<turn>/<part>", which numbers a thing or is -1."""


class Watched(NamedTuple):
    """Rounds, with a row for each."""

    table: Table
    sent: dict[int, Array]
    """Each message as it would be heard without noise."""
    seen: list[Array]
    """The packed observations of each turn, in the last batch."""


def exchanges(game: Game) -> list[dict[str, Any]]:
    """Return each `turn` that is a message, the `side` that speaks, and the last turn of the `reply`, if any.

    Of a game without a channel, the first action is shown as if it were a message.
    """
    runs = [[*turns] for _, turns in itertools.groupby(range(len(game.turns)), game.sides.__getitem__)]
    replies = {turn: following[-1] for run, following in itertools.pairwise(runs) for turn in run if game.messages}
    return [
        {"turn": turn, "side": game.sides[turn], "reply": replies.get(turn)} for turn in sorted(game.messages) or [0]
    ]


def watch(
    simulation: Simulation,
    count: int,
    choose: Callable[[Simulation], Array],
    things: Things,
    turns: Iterable[int],
    forced: Mapping[int, Array],
) -> Watched:
    """Play `count` rounds of a script, and describe some of their `turns`. `forced` is heard in place of a message."""
    game, seen, parts = simulation.game, list[Array](), list[Table]()
    quiet = game.changed(message_noise=0.0) if game.message_noise else None
    sent = {each["turn"]: list[Array]() for each in exchanges(game)}

    def look_and_choose(simulation: Simulation) -> Array:
        seen[simulation.turn :] = [game.observation_batches[simulation.side].packed(simulation.observations())]
        return choose(simulation)

    def tap(turn: int, heard: Array) -> Array:
        sent[turn].append(np.array(heard if quiet is None else quiet.transmit(turn, simulation.rounds)))
        return forced[turn][simulation.round :][: len(heard)] if turn in forced else heard

    simulation.tap, simulation.skips_turns = tap, False
    for rounds in simulation.play(count, look_and_choose):
        if not game.messages:
            first = rounds.actions[0]
            sent[0].append(np.column_stack([*first.values()]) if isinstance(first, dict) else first)
        parts.append({"score": np.asarray(game.score(rounds), float), "reward": rounds.rewards.mean(axis=0)})
        for turn in turns:
            described = _described(game, turn, rounds, seen[turn], sent[turn][-1] if turn in sent else None, things)
            parts[-1] |= {f"{turn}/{name}": column for name, column in described.items()}
    return Watched(joined(parts), {turn: np.concatenate(each) for turn, each in sent.items()}, seen)


def joined(tables: list[Table]) -> Table:
    """Return tables with the same columns, one below the other."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _described(game: Game, turn: int, rounds: Rounds, seen: Array, said: Array | None, things: Things) -> Table:
    """Return what a player meant or saw, its move, what that was `among`, what it said, and what was heard of it."""
    gloss, actions, side = game.gloss(turn, rounds), rounds.actions[turn], game.sides[turn]
    hidden = [MASK] + [HEARD] * all(each >= turn or game.sides[each] == side for each in game.messages)
    meaning = {key: seen[key] for key in seen.dtype.names if key not in hidden} if seen.dtype.names else {"": seen}
    move = {} if said is not None else {"": actions}
    if isinstance(actions, dict) and game.messages:
        masks = game.mask_batches[side]
        has_no_choice = (
            [key for key, legal in masks.by_key(seen[MASK]).items() if legal.sum() <= len(legal)] if masks else []
        )
        move = {key: part for key, part in actions.items() if key not in (MESSAGE, *has_no_choice)}
    elif isinstance(actions, dict) and said is None:
        move = actions
    if gloss:
        move = move if gloss.move is None else {"move": gloss.move}
        glossed = {name: np.asarray(value) for name, value in gloss.values.items()}
        meaning, move = (glossed, move) if said is not None else ({}, glossed)
    among = {} if gloss is None or gloss.among is None else {"": np.asarray(gloss.among).astype(str)}
    values = {"meaning": meaning, "move": move, "among": among}
    parts = {name: things.of_values(each, len(rounds)) for name, each in values.items()}
    for name, messages in {"said": said, "heard": rounds.heard.get(turn, said)}.items():
        is_silent, words = messages is None, gloss.words if gloss else ()
        parts[name] = np.full(len(rounds), -1) if is_silent else things.of_messages(np.asarray(messages), words)
    # A gloss may speak for several turns in a row, of which the last are skipped.
    start = next((each for each in range(turn, 0, -1) if game.sides[each - 1] != side), 0) if gloss else turn
    return {name: np.where(rounds.masks.get(start, True), column, -1) for name, column in parts.items()}
