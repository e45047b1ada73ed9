"""The patterns that players describe and draw: generated ones, and users' own series."""

from pattern_env.patterns.generators import test_set, training_set
from pattern_env.patterns.matching import matched_set
from pattern_env.patterns.series import from_series
from pattern_env.patterns.series_files import read_series
from pattern_env.patterns.sets import COMPOSITIONAL, SPECTRAL, USERS, PatternSet

__all__ = [
    "COMPOSITIONAL",
    "SPECTRAL",
    "USERS",
    "PatternSet",
    "from_series",
    "matched_set",
    "read_series",
    "test_set",
    "training_set",
]
