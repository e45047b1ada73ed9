"""How well a drawing matches a pattern: six rewards, and users' own."""

from pattern_env.rewards.concordance import gp_matrices
from pattern_env.rewards.registry import NAMES, prepare, score
from pattern_env.rewards.scorer import Reward, Scorer

__all__ = ["NAMES", "Reward", "Scorer", "gp_matrices", "prepare", "score"]
