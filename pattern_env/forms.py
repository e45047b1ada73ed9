"""The spaces of the two roles in each form of the game."""

from gymnasium import spaces

from netcomm_env.core.spaces import Space, unit_box
from pattern_env import text
from pattern_env.config import GameOptions
from pattern_env.rules import DESCRIBER, n_symbols


def message_size(game: GameOptions) -> int:
    """Return the length of a one-hot message."""
    return game.message_length * n_symbols(game)


def dot_features(game: GameOptions) -> int:
    """Return how many numbers the drawer sees of each dot so far: (x,) y, and whether it is placed."""
    return 3 if game.free_drawing else 2 if game.stepwise else 0


def observation_space(game: GameOptions, role: int) -> Space:
    """Return a new observation space for `role`."""
    if role == DESCRIBER:
        return unit_box(game.n_points + game.stepwise * message_size(game))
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
