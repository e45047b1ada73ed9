"""The metrics of the pattern game, as plain functions of a log of rounds.

`evaluate` gives them all. Those of the language can also be called alone, on any integer messages.
"""

from netcomm_env.metrics.compositionality import (
    bag_disentanglement,
    information,
    lexical_diversity,
    message_entropy,
    message_length,
    positional_disentanglement,
    topographic_similarity,
)
from pattern_env.metrics.components import components_of
from pattern_env.metrics.evaluation import evaluate

__all__ = [
    "bag_disentanglement",
    "components_of",
    "evaluate",
    "information",
    "lexical_diversity",
    "message_entropy",
    "message_length",
    "positional_disentanglement",
    "topographic_similarity",
]
