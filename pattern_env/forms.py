"""The spaces of the two roles in each form of the game, and the checks on their actions."""

from typing import Any

import numpy as np
from gymnasium import spaces

from netcomm_env.core.arrays import Array
from netcomm_env.core.game import Space, unit_box
from pattern_env import text
from pattern_env.config import Config, GameOptions
from pattern_env.rules import DESCRIBER, ROLES, n_symbols


def message_size(game: GameOptions) -> int:
    """Return the length of a one-hot message."""
    return game.message_length * n_symbols(game)


def dot_features(game: GameOptions) -> int:
    """Return how many numbers the drawer sees of each dot so far: (x,) y, and whether it is placed."""
    return 3 if game.free_drawing else 2 if game.stepwise else 0


def observation_space(config: Config, role: int) -> Space:
    """Return a new observation space for `role`."""
    game = config.game
    if role == DESCRIBER:
        return unit_box(config.supply.n_points + game.stepwise * message_size(game))
    if game.channel == "text":
        return text.space(game)
    return unit_box(message_size(game) + dot_features(game) * game.n_dots)


def action_space(game: GameOptions, role: int) -> Space:
    """Return a new action space for `role`."""
    if role == DESCRIBER and game.channel == "text":
        return text.space(game)
    if role == DESCRIBER:
        symbols = n_symbols(game)
        return spaces.Discrete(symbols) if game.stepwise else spaces.MultiDiscrete([symbols] * game.message_length)
    if game.free_drawing:
        return unit_box(3)
    return spaces.Discrete(game.n_heights) if game.stepwise else unit_box(game.n_dots)


def checked_actions(space: Any, role: int, actions: Any, count: int) -> Array:
    """Return `count` actions from `space` as one array, or raise a ValueError that names the fault."""
    is_box = isinstance(space, spaces.Box)
    try:
        array = np.asarray(actions)
    except ValueError:  # Rows of different lengths.
        array = np.empty(0)
    if array.shape != (count, *space.shape) or array.dtype.kind not in ("iuf" if is_box else "iu"):
        wanted, found = (space.shape, array.shape[1:]) if count == 1 else ((count, *space.shape), array.shape)
        raise ValueError(
            f"the {ROLES[role]}'s action must be {'numbers' if is_box else 'integers'} of shape {wanted}, "
            f"not {array.dtype} of shape {found}"
        )
    top = 1 if is_box else int(np.max(getattr(space, "nvec", getattr(space, "n", 0)))) - 1
    if not (array.min() >= 0 and array.max() <= top):
        value = array[~((array >= 0) & (array <= top))][0]
        if is_box:
            raise ValueError(f"a dot at {value} is off the canvas: each number must be from 0 to 1")
        raise ValueError(f"{'token' if role == DESCRIBER else 'height'} {value} is out of range: use 0 to {top}")
    return array if is_box else array.astype(int)
