"""A user's own series are never both trained and tested on, unless they say so."""

import numpy as np
import pytest

import baselines
from pattern_env.config import Config
from pattern_env.patterns import from_series
from pattern_env.supply import pattern_set

SERIES = np.random.default_rng(0).normal(size=(10, 100)).cumsum(axis=1)


def sets(**options):
    game = Config.of("pattern-v0", **options).game
    return [pattern_set(game, split).values.tolist() for split in ("train", "test")]


def test_the_last_fifth_is_held_out_with_its_copies():
    rows = from_series(SERIES).values.tolist()
    assert sets(patterns=SERIES) == [rows[:8], rows[8:]]
    assert sets(patterns=[*SERIES, *SERIES]) == [rows[:8] * 2, rows[8:] * 2]
    assert sets(patterns=SERIES[:2]) == [rows[:1], rows[1:2]]
    assert sets(patterns=SERIES, test_patterns=SERIES) == [rows, rows]


def test_one_series_is_refused_by_a_run():
    with pytest.raises(ValueError, match="none is left to test on"):
        baselines.train("pattern-v0", "random", patterns=SERIES[0], rounds=10, keep=[])


def test_two_series_are_enough_for_a_run():
    assert 0 <= baselines.train("pattern-v0", "random", patterns=SERIES[:2], rounds=10, keep=[]).metrics["reward"] <= 1
