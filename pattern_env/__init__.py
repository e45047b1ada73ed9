"""One agent describes a curve and another redraws it (Schulz, Quiroga and Gershman)."""

from netcomm_env import Transition, make, make_gym, make_parallel, make_vec, play
from netcomm_env import register as _register
from pattern_env import game, gp, humans, language, metrics, patterns, policies, rewards, wrappers

__all__ = [
    "Transition",
    "gp",
    "humans",
    "language",
    "make",
    "make_gym",
    "make_parallel",
    "make_vec",
    "metrics",
    "patterns",
    "play",
    "policies",
    "rewards",
    "wrappers",
]

_register("pattern", game.Patterns)
_register("compositional", game.CompositionalPatterns, on_graphs=False)
_register("spectral", game.SpectralPatterns, on_graphs=False)
