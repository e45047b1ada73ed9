"""The rules of the pattern game, as functions over batches. The views and the baselines all play by them.

Messages are integers of shape (n, message_length). Where a message has ended, the token is `vocab_size`.
"""

import numpy as np

from netcomm_env.core.arrays import Array
from pattern_env.config import GameOptions

DESCRIBER, DRAWER = 0, 1
ROLES = ("describer", "drawer")


def n_symbols(game: GameOptions) -> int:
    """Return the number of tokens, with the one that ends a message if there is one."""
    return game.vocab_size + (game.length_cost > 0)


def ended(game: GameOptions, tokens: Array) -> Array:
    """Return `tokens` with everything after the end of each message erased."""
    if game.length_cost == 0:
        return tokens
    return np.where(np.logical_or.accumulate(tokens == game.vocab_size, axis=1), game.vocab_size, tokens)


def transmit(game: GameOptions, tokens: Array, draws: Array) -> Array:
    """Return what is heard of `tokens`, given uniform `draws` of shape (n, 2 * message_length).

    The end token can be replaced like any other, or a muted message would still tell its length.
    """
    chances, replacements = np.split(draws, 2, axis=1)
    random_tokens = (replacements * n_symbols(game)).astype(int)
    return ended(game, np.where(chances < game.message_noise, random_tokens, ended(game, tokens)))


def cost(game: GameOptions, tokens: Array) -> Array:
    """Return what each message costs, shape (n,)."""
    return np.asarray(game.length_cost * (ended(game, tokens) < game.vocab_size).sum(axis=1))


def blurred(game: GameOptions, patterns: Array, normals: Array) -> Array:
    """Return what the describer sees of `patterns`, given standard normal draws of their shape."""
    return np.asarray(np.clip(patterns + game.view_noise * normals, 0, 1), np.float32)


def one_hot(game: GameOptions, tokens: Array) -> Array:
    """Return messages as float32, shape (n, message_length * n_symbols). A token of -1 is all zeros."""
    symbols = n_symbols(game)
    return np.eye(symbols + 1, symbols, dtype=np.float32).take(tokens, axis=0).reshape(len(tokens), -1)


def height_levels(n_heights: int) -> Array:
    """Return the heights that a stepwise dot can have."""
    return np.linspace(0.1, 0.9, n_heights)


def nearest_level(n_heights: int, heights: Array) -> Array:
    """Return the number of the level nearest to each height."""
    return np.asarray(np.rint(np.interp(heights, height_levels(n_heights)[[0, -1]], [0, n_heights - 1])), int)


def dot_places(game: GameOptions) -> Array:
    """Return the x of each dot, unless the drawer is free to choose."""
    return np.linspace(0, 1, game.n_dots)
