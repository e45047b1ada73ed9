"""A channel of tokens, as functions over batches.

Messages are integers of shape (n, message_length). Where a message has ended, the token is `vocab_size`.
"""

from typing import Protocol

import numpy as np

from netcomm_env.core.arrays import Array


class Channel(Protocol):
    """The options of a game whose messages are tokens."""

    @property
    def vocab_size(self) -> int:
        """The number of different tokens, not counting the one that ends a message."""

    @property
    def length_cost(self) -> float:
        """The cost of a token. Only above 0 can a message end early."""

    @property
    def message_noise(self) -> float:
        """The chance that a token is made random."""


def n_symbols(game: Channel) -> int:
    """Return the number of tokens, with the one that ends a message if there is one."""
    return game.vocab_size + (game.length_cost > 0)


def ended(game: Channel, tokens: Array) -> Array:
    """Return `tokens` with everything after the end of each message erased."""
    if game.length_cost == 0:
        return tokens
    return np.where(np.logical_or.accumulate(tokens == game.vocab_size, axis=1), game.vocab_size, tokens)


def transmit(game: Channel, tokens: Array, draws: Array) -> Array:
    """Return what is heard of `tokens`, given uniform `draws` of shape (n, 2 * message_length).

    The end token can be replaced like any other, or a muted message would still tell its length.
    """
    chances, replacements = np.split(draws, 2, axis=1)
    random_tokens = (replacements * n_symbols(game)).astype(int)
    return ended(game, np.where(chances < game.message_noise, random_tokens, ended(game, tokens)))


def cost(game: Channel, tokens: Array) -> Array:
    """Return what each message costs, shape (n,)."""
    return np.asarray(game.length_cost * (ended(game, tokens) < game.vocab_size).sum(axis=1))


def one_hot(game: Channel, tokens: Array) -> Array:
    """Return messages as float32, shape (n, message_length * n_symbols). A token of -1 is all zeros."""
    symbols = n_symbols(game)
    return np.eye(symbols + 1, symbols, dtype=np.float32).take(tokens, axis=0).reshape(len(tokens), -1)
