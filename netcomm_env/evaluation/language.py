"""The measures of compositionality for any game that has a `gloss`."""

from collections.abc import Iterator

import numpy as np

from netcomm_env.core.arrays import Array, distinct_rows, means
from netcomm_env.core.spaces import message_of
from netcomm_env.game import Game
from netcomm_env.measures import compositionality
from netcomm_env.measures.structure import sampled_agents
from netcomm_env.rounds import Rounds

_MOST_SPEAKERS = 16


def language_metrics(game: Game, rounds: Rounds) -> dict[str, float]:
    """Measure the message whose meanings have the most parts, if they have several and it is made of tokens.

    Each speaker is measured by itself, with its commonest message for each meaning.
    """
    if type(game).gloss is Game.gloss or not rounds.actions:
        return {}
    glossed = max(_glossed(game, rounds), key=lambda each: each[1].shape[1], default=None)
    if glossed is None or glossed[1].shape[1] < 2:
        return {}
    turn, meanings = glossed
    sent = rounds.actions[turn] if type(game).transmit is Game.transmit else rounds.heard[turn]
    if (messages := _tokens(message_of(sent))) is None:
        return {}
    speakers, each, end = rounds.players[:, game.sides[turn]], [], int(messages.max()) + 1
    messages[messages < 0] = end
    for speaker in (known := np.unique(speakers))[sampled_agents(len(known), _MOST_SPEAKERS)]:
        own = np.flatnonzero(speakers == speaker)
        firsts, places = distinct_rows([meanings[own], messages[own]])
        rows = own[firsts[np.argsort(-np.bincount(places), kind="stable")]]
        rows = rows[distinct_rows([meanings[rows]])[0]]
        measures = [compositionality.topographic_similarity]
        if meanings.dtype.kind == "i":
            measures += [compositionality.positional_disentanglement, compositionality.bag_disentanglement]  # type: ignore[list-item]
        each.append({measure.__name__: measure(messages[rows], meanings[rows], vocab_size=end) for measure in measures})
    return means(each)


def _glossed(game: Game, rounds: Rounds) -> Iterator[tuple[int, Array]]:
    """Yield messages that every round has, each with its meanings (n, parts): categories or, lacking those, amounts."""
    for turn in game.messages:
        if (not turn or type(game).active is Game.active) and (gloss := game.gloss(turn, rounds)) and gloss.values:
            columns = [column for each in gloss.values.values() for column in np.reshape(each, (len(rounds), -1)).T]
            amounts = [column for column in columns if column.dtype.kind == "f"]
            categories = [distinct_rows([column])[1] for column in columns if column.dtype.kind != "f"]
            yield turn, np.column_stack(categories if len(categories) > 1 or not amounts else amounts)


def _tokens(messages: Array) -> Array | None:
    """Return tokens from 0, shape (n, length), padded with -1; or None if the messages are continuous."""
    if messages.dtype != object:
        return (
            None if messages.dtype.kind == "f" else (messages.astype(int) - messages.min()).reshape(len(messages), -1)
        )
    texts, numbers = [text.split() for text in messages], dict[str, int]()
    tokens = np.full((len(texts), max(1, *map(len, texts))), -1)
    for row, words in zip(tokens, texts, strict=True):
        row[: len(words)] = [numbers.setdefault(word, len(numbers)) for word in words]
    return tokens
