"""The patterns of one configuration, with their scorer."""

from pattern_env import patterns, rewards
from pattern_env.config import Config, GameOptions
from pattern_env.patterns import PatternSet


def pattern_set(game: GameOptions, split: str) -> PatternSet:
    """Return the training set or the test set."""
    for name in ("test_patterns", "patterns") if split == "test" else ("patterns",):
        if (own := game.own(name)) is not None:
            return own
    if game.matched and split == "test":
        return patterns.matched_set(game.n_test_patterns, n_points=game.n_points, split="test")
    if game.matched:
        return patterns.matched_set(game.n_patterns, n_points=game.n_points, seed=game.pattern_seed)
    if split == "test":
        return patterns.test_set(game.kind, n_points=game.n_points, count=game.n_test_patterns)
    return patterns.training_set(game.kind, n_points=game.n_points, count=game.n_patterns, seed=game.pattern_seed)


class Supply:
    """One split's patterns. Games that differ only in their channel can share one."""

    def __init__(self, config: Config[GameOptions], split: str | None = None) -> None:
        self.split = split or config.game.split
        self.patterns = pattern_set(config.game, self.split)
        self.scorer = rewards.prepare(config.game.reward, self.patterns, config.game.n_dots)
