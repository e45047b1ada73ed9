"""The text channel: a message is words, so that a language model or a person can take either seat."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from typing_extensions import override

from netcomm_env.core.arrays import Array
from pattern_env.config import GameOptions

CHARACTERS = string.printable + "‘’“”–—…→↑↓" + "".join(map(chr, range(0xA0, 0x100)))
"""The characters that the space samples, and that have a number of their own when it is flattened."""
CHARACTERS_PER_WORD = 20


class _AnyText(spaces.Text):
    """A `Text` that holds every character. Unicode has too many to list as its character set."""

    @override
    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and self.min_length <= len(x) <= self.max_length

    @override
    def character_index(self, char: str) -> np.int32:
        return super().character_index(char if char in self.character_set else "?")


def longest(game: GameOptions) -> int:
    """Return the most characters that a message may have."""
    return CHARACTERS_PER_WORD * game.max_words


def space(game: GameOptions) -> spaces.Text:
    """Return the space of messages: any text of up to `longest` characters."""
    return _AnyText(longest(game), min_length=0, charset=CHARACTERS)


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
    # Half of a surrogate pair, as from an emoji that was cut off, could not be written to a log. It becomes "?".
    return [message.encode(errors="replace").decode().split()[: game.max_words] for message in actions]


def transmit(game: GameOptions, messages: Sequence[Sequence[str]], draws: Array) -> tuple[str, ...]:
    """Return what is heard, given uniform `draws` of shape (n, max_words): noise drops whole words."""
    return tuple(
        " ".join(word for word, draw in zip(words, row, strict=False) if draw >= game.message_noise)
        for words, row in zip(messages, draws, strict=True)
    )
