"""Measures that fit any game, in the modules of this package.

The names below are the coordination game's functions of a log. Users know them by this path, so they are
fetched on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netcomm_env.games.coordination.metrics import (
        above_chance,
        dialect_sizes,
        evaluate,
        graph_statistics,
        per_agent,
        per_pair,
        rounds_to_consensus,
        rounds_to_learn,
    )

__all__ = [
    "above_chance",
    "dialect_sizes",
    "evaluate",
    "graph_statistics",
    "per_agent",
    "per_pair",
    "rounds_to_consensus",
    "rounds_to_learn",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("netcomm_env.games.coordination.metrics"), name)
