"""The patterns of one configuration, with their scorer."""

import numpy as np

from pattern_env import patterns, rewards
from pattern_env.config import Config, GameOptions
from pattern_env.patterns import PatternSet


def pattern_set(game: GameOptions, split: str) -> PatternSet:
    """Return the training set or the test set."""
    own, own_tests = game.own("patterns"), game.own("test_patterns")
    if own_tests is not None and split == "test":
        return own_tests
    if own is not None:
        return own if own_tests is not None else _part_of(own, split)
    if game.matched and split == "test":
        return patterns.matched_set(game.n_test_patterns, n_points=game.n_points, split="test")
    if game.matched:
        return patterns.matched_set(game.n_patterns, n_points=game.n_points, seed=game.pattern_seed)
    if split == "test":
        return patterns.test_set(game.kind, n_points=game.n_points, count=game.n_test_patterns)
    return patterns.training_set(game.kind, n_points=game.n_points, count=game.n_patterns, seed=game.pattern_seed)


def _part_of(own: PatternSet, split: str) -> PatternSet:
    """Hold out the last fifth of the different series. A random fifth would leak if they are overlapping windows."""
    _, firsts, kinds = np.unique(own.values, axis=0, return_index=True, return_inverse=True)
    if len(firsts) == 1:
        if split == "test":
            raise ValueError(
                "patterns has only one series, so none is left to test on: give more, or test_patterns, "
                "which may be the same"
            )
        return own
    is_held_out = firsts[kinds.ravel()] >= np.sort(firsts)[-max(1, len(firsts) // 5)]
    return own.subset(is_held_out if split == "test" else ~is_held_out)


class Supply:
    """One split's patterns. Games that differ only in their channel can share one."""

    def __init__(self, config: Config[GameOptions], split: str | None = None) -> None:
        self.split = split or config.game.split
        self.patterns = pattern_set(config.game, self.split)
        self.scorer = rewards.prepare(config.game.reward, self.patterns, config.game.n_dots)
