"""The rules of the pattern game, as functions over batches. The views and the baselines all play by them.

The functions of messages are those of `netcomm_env.core.tokens`.
"""

import numpy as np

from netcomm_env.core.arrays import Array
from netcomm_env.core.tokens import cost as cost
from netcomm_env.core.tokens import ended as ended
from netcomm_env.core.tokens import n_symbols as n_symbols
from netcomm_env.core.tokens import one_hot as one_hot
from netcomm_env.core.tokens import transmit as transmit
from pattern_env.config import GameOptions

DESCRIBER, DRAWER = 0, 1
ROLES = ("describer", "drawer")


def blurred(game: GameOptions, patterns: Array, normals: Array) -> Array:
    """Return what the describer sees of `patterns`, given standard normal draws of their shape."""
    return np.asarray(np.clip(patterns + game.view_noise * normals, 0, 1), np.float32)


def height_levels(n_heights: int) -> Array:
    """Return the heights that a stepwise dot can have."""
    return np.linspace(0.1, 0.9, n_heights)


def nearest_level(n_heights: int, heights: Array) -> Array:
    """Return the number of the level nearest to each height."""
    return np.asarray(np.rint(np.interp(heights, height_levels(n_heights)[[0, -1]], [0, n_heights - 1])), int)


def dot_places(game: GameOptions) -> Array:
    """Return the x of each dot, unless the drawer is free to choose."""
    return np.linspace(0, 1, game.n_dots)
