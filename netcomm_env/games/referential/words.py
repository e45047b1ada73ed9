"""The referential game in words. An object is its values, as in "A3 B1", and a token is a made-up word."""

import numpy as np

from netcomm_env.core import tokens
from netcomm_env.core.arrays import Array
from netcomm_env.core.words import Question, made_up_words
from netcomm_env.games.referential.options import ReferentialOptions

MAX_FEATURES = 64
"""Of a user's own object, whose features are written out."""
_END = "(end)"


def speaker_question(game: ReferentialOptions, observation: Array) -> Question:
    """Ask for the words of a message about the object that `observation` shows."""
    cost = f" Each word before {_END} costs you both {game.length_cost:g} points." if game.length_cost else ""
    return Question(
        f"You are the speaker in a game for two. {_rules(game)}{cost}",
        f"The object is {_object(game, observation)}.",
        "Pick the next word of your message." if game.message_length > 1 else "Pick the word to send.",
        [_vocabulary(game)] * game.message_length,
    )


def listener_question(game: ReferentialOptions, observation: Array) -> Question:
    """Ask which of the candidates is meant or, to reconstruct, for each attribute's value."""
    message, shown = np.split(observation, [game.message_length * tokens.n_symbols(game)])
    vocabulary = _vocabulary(game)
    heard = [vocabulary[token] for token in message.reshape(game.message_length, -1).argmax(axis=1)]
    rules = f"You are the listener in a game for two. {_rules(game)}"
    seen = f"The message is: {' '.join(word for word in heard if word != _END) or '(nothing)'}."
    if game.task == "choose":
        candidates = [
            _object(game, features, game.listener_objects is not None) for features in shown.reshape(game.n_shown, -1)
        ]
        return Question(rules, seen, "Pick the object that the speaker means.", candidates)
    return Question(rules, seen, "Pick the object's next value.", [*game.table.words.values()])


def _rules(game: ReferentialOptions) -> str:
    task = "picks that object from among others" if game.task == "choose" else "names each of that object's values"
    words = f"{game.message_length} made-up words" if game.message_length > 1 else "one made-up word"
    return (
        f"The speaker sees an object and sends {words}. The listener sees only the message, and {task}. "
        "If the listener is right, you both get 1 point. The words mean only what you come to agree on."
    )


def _vocabulary(game: ReferentialOptions) -> list[str]:
    return [*(game.word_list or made_up_words(game.vocab_size)), _END][: tokens.n_symbols(game)]


def _object(game: ReferentialOptions, features: Array, is_own_view: bool = False) -> str:
    if game.table.n_values and game.objects is None and not is_own_view:
        one_hots = np.split(features, np.cumsum(game.attributes)[:-1])
        return " ".join(
            words[int(one_hot.argmax())] for words, one_hot in zip(game.table.words.values(), one_hots, strict=True)
        )
    if len(features) > MAX_FEATURES:
        raise ValueError(
            f"objects of {len(features):,} features are too long to write out, and the limit is {MAX_FEATURES}: "
            "use fewer, or give a subclass of the game an in_words of its own"
        )
    return f"[{' '.join(np.format_float_positional(value, trim='-') for value in features)}]"
