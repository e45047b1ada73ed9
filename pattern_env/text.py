"""The text channel: a message is words, so that a language model or a person can take either seat."""

import string
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces

from netcomm_env.core.arrays import Array
from pattern_env.config import GameOptions

CHARACTERS = string.printable + "‘’“”–—…→↑↓" + "".join(map(chr, range(0xA0, 0x100)))
CHARACTERS_PER_WORD = 20
_ALLOWED = frozenset(CHARACTERS)


def longest(game: GameOptions) -> int:
    """Return the most characters that a message may have."""
    return CHARACTERS_PER_WORD * game.max_words


def space(game: GameOptions) -> spaces.Text:
    """Return the space of messages."""
    return spaces.Text(longest(game), min_length=0, charset=CHARACTERS)


def sent_words(game: GameOptions, actions: Any, count: int) -> list[list[str]]:
    """Return the first `max_words` words of each of `count` messages, or raise a ValueError that names the fault."""
    if isinstance(actions, str) or not hasattr(actions, "__len__") or len(actions) != count:
        raise ValueError(f"the describers' actions must be {count} texts, one for each game")
    for message in actions:
        if not isinstance(message, str):
            raise ValueError(f"the describer's action must be text, not {type(message).__name__}")
        if len(message) > longest(game):
            raise ValueError(
                f"the message has {len(message):,} characters, and the limit is {longest(game):,}: "
                "shorten it, or raise max_words"
            )
        if foreign := set(message) - _ALLOWED:
            raise ValueError(f"the message has the character {min(foreign)!r}: use Latin-1 text and plain punctuation")
    return [message.split()[: game.max_words] for message in actions]


def transmit(game: GameOptions, messages: Sequence[Sequence[str]], draws: Array) -> tuple[str, ...]:
    """Return what is heard, given uniform `draws` of shape (n, max_words): noise drops whole words."""
    return tuple(
        " ".join(word for word, draw in zip(words, row, strict=False) if draw >= game.message_noise)
        for words, row in zip(messages, draws, strict=True)
    )
