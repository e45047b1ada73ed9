"""The patterns of one configuration, with their scorer."""

from pattern_env import patterns, rewards
from pattern_env.config import Config
from pattern_env.patterns import PatternSet


def pattern_set(config: Config, split: str) -> PatternSet:
    """Return the training set or the test set."""
    supply = config.supply
    for name in ("test_patterns", "patterns") if split == "test" else ("patterns",):
        if (own := supply.own(name)) is not None:
            return own
    if supply.matched and split == "test":
        return patterns.matched_set(supply.n_test_patterns, n_points=supply.n_points, split="test")
    if supply.matched:
        return patterns.matched_set(supply.n_patterns, n_points=supply.n_points, seed=supply.pattern_seed)
    if split == "test":
        return patterns.test_set(config.kind, n_points=supply.n_points, count=supply.n_test_patterns)
    return patterns.training_set(
        config.kind, n_points=supply.n_points, count=supply.n_patterns, seed=supply.pattern_seed
    )


class Supply:
    """One split's patterns. Games that differ only in their channel can share one."""

    def __init__(self, config: Config, split: str | None = None) -> None:
        self.split = split or config.supply.split
        self.patterns = pattern_set(config, self.split)
        self.scorer = rewards.prepare(config.game.reward, self.patterns, config.game.n_dots)
