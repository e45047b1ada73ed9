"""The metrics of the pattern game, as plain functions of a log of rounds.

`evaluate` gives them all, and `above_chance` tells language from noise. The measures of a language can also be
called alone, on any integer messages.
"""

from netcomm_env.measures.compositionality import (
    against_shuffled,
    bag_disentanglement,
    information,
    lexical_diversity,
    message_entropy,
    message_length,
    positional_disentanglement,
    topographic_similarity,
)
from pattern_env.metrics.evaluation import above_chance, components_of, evaluate

__all__ = [
    "above_chance",
    "against_shuffled",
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
