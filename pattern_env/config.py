"""The options of the pattern game."""

import os
from typing import Any, ClassVar, Literal

from typing_extensions import override

from netcomm_env import Config, Game, option
from netcomm_env.core.options import unknown
from netcomm_env.files.tables import Spelling
from pattern_env import rewards
from pattern_env.patterns import PatternSet, from_series
from pattern_env.patterns.generators import Kind
from pattern_env.patterns.series_files import read_named_series
from pattern_env.patterns.series_layout import Layout, SeriesReading

MIN_FREE_DOTS = 5

__all__ = ["MIN_FREE_DOTS", "Config", "GameOptions", "Kind"]


class GameOptions(Game):
    """Where patterns come from, and the form of the game. `pattern_env.game` adds the rules."""

    kind: ClassVar[Kind] = "mixed"

    n_points: int = option(100, "Points in a pattern.", low=8, high=512)
    split: Literal["train", "test"] = option("train", "Deal training patterns, or the test set in order.")
    n_patterns: int = option(32_768, "Size of the generated training set.", low=2, high=2**20)
    n_test_patterns: int = option(1024, "Size of the generated test set.", low=2, high=2**16)
    pattern_seed: int = option(0, "Seed of the generated training set. The test set is fixed.", low=0)
    matched: bool = option(False, "Match the two classes on spectral entropy and wavelet distance.")
    patterns: Any = option(None, "Your own series: an array with one a row, or the path of a CSV.", path=True)
    test_patterns: Any = option(None, "Your own series to test on. By default, the last fifth of patterns.", path=True)
    patterns_layout: Layout | None = option(None, "Which way the series run in your files, if they do not show it.")
    patterns_columns: tuple[Any, ...] | None = option(None, "The series to read, by name or by position from 1.")
    patterns_missing: tuple[Any, ...] | None = option(None, "Further marks of a missing value, such as -999.")
    patterns_times: tuple[Any, ...] | None = option(None, "The columns of the times, or none for the rows' order.")
    patterns_header: bool | None = option(None, "Whether the first row is a header, if it could be values.")
    patterns_max_gap: int | None = option(None, "The most points in a row to fill in by a straight line.", low=0)

    channel: Literal["tokens", "text"] = option("tokens", "Messages are tokens, or words in a Gymnasium Text.")
    max_words: int = option(52, "Words of a text message that are passed on.", low=1, high=500)
    vocab_size: int = option(8, "Number of different tokens.", low=1, high=1024)
    message_length: int = option(6, "Tokens in a message.", low=1, high=64)
    n_dots: int = option(21, "Dots in a drawing.", low=2, high=256)
    stepwise: bool = option(False, "One token, then one dot, a step, with Discrete actions.")
    n_heights: int = option(9, "Heights that a stepwise dot can have, from 0.1 to 0.9.", low=2, high=1024)
    free_drawing: bool = option(False, "One dot a step, anywhere: the action is (x, y, stop).")
    dot_rewards: bool = option(False, "Pay for each dot what it adds to the score.")
    length_cost: float = option(0.0, "Cost of a token or word. Above 0, token vocab_size ends a message.", low=0)
    message_noise: float = option(0.0, "Chance that a token is made random, or a word lost.", low=0, high=1)
    view_noise: float = option(0.0, "Standard deviation of noise on what the describer sees.", low=0)
    reward: Any = option("gp", f"One of {', '.join(rewards.NAMES)}; or a function of (pattern, x, y).")
    max_cycles: int = option(1, "Rounds in an episode.", low=1)

    @override
    def check(self) -> None:
        self._check_patterns()
        if not callable(self.reward) and not (isinstance(self.reward, str) and self.reward in rewards.NAMES):
            raise ValueError(unknown("reward", self.reward, rewards.NAMES))
        if self.channel == "text" and (self.stepwise or self.free_drawing):
            raise ValueError("the text channel takes whole messages and drawings: turn stepwise and free_drawing off")
        idle = ["vocab_size", "message_length"] if self.channel == "text" else ["max_words"]
        self._refuse_idle(idle, f"on the {self.channel} channel")
        if self.dot_rewards and not (self.stepwise or self.free_drawing):
            raise ValueError("dot_rewards needs dots that come one at a time: set stepwise or free_drawing")
        if self.free_drawing and self.n_dots < MIN_FREE_DOTS:
            raise ValueError(f"free_drawing takes at least {MIN_FREE_DOTS} dots, but n_dots is {self.n_dots}")

    def own(self, name: str) -> PatternSet | None:
        """Return the user's `patterns` or `test_patterns` as a set, if they gave any."""
        source = getattr(self, name)
        if isinstance(source, PatternSet):
            if (points := source.n_points) != self.n_points:
                raise ValueError(f"{name} have {points} points, but n_points is {self.n_points}: set it to {points}")
            return source
        return None if source is None else from_series(source, n_points=self.n_points)

    def _check_patterns(self) -> None:
        for name in ("patterns", "test_patterns"):
            # A file is read now, so that a run records the numbers and does not depend on the file.
            if isinstance(source := getattr(self, name), str | os.PathLike):
                reading = SeriesReading.take({key: getattr(self, f"patterns_{key}") for key in SeriesReading.names()})
                found = read_named_series(source, reading, Spelling("patterns_", "patterns-"))
                object.__setattr__(self, name, [series.values for series in found])
            self.own(name)
        if self.patterns is None and self.test_patterns is None:
            self._refuse_idle([f"patterns_{key}" for key in SeriesReading.names()], "without a file of patterns")
        if self.matched and self.patterns is not None:
            raise ValueError("matched applies to generated patterns, not to your own")
        if self.patterns is not None:
            self._refuse_idle(["n_patterns", "pattern_seed"], "on your own patterns, which are all used")
        if self.patterns is not None or self.test_patterns is not None:
            self._refuse_idle(["n_test_patterns"], "on your own series, of which test_patterns are the test set")
        if self.matched and self.kind != "mixed":
            raise ValueError(f"matched needs both classes, and {self.kind} patterns are one: use pattern-v0")
