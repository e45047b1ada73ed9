"""The metrics of the pattern game, as plain functions of a log of rounds.

`evaluate` gives them all. Those of the language can also be called alone, on any integer messages.
"""

from pattern_env.metrics.evaluation import evaluate
from pattern_env.metrics.language import (
    bag_disentanglement,
    components_of,
    information,
    lexical_diversity,
    message_entropy,
    message_length,
    positional_disentanglement,
    topographic_similarity,
)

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
