"""One agent describes a curve and another redraws it (Schulz, Quiroga and Gershman)."""

from netcomm_env.core.game import Transition
from netcomm_env.core.registry import register as _register
from pattern_env import gp, humans, language, metrics, patterns, policies, rewards, wrappers
from pattern_env.config import SUMMARIES as _SUMMARIES
from pattern_env.factories import make, make_gym, make_parallel, make_vec
from pattern_env.playing import play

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

for _id in _SUMMARIES:
    _register(_id, __name__)
