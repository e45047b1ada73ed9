"""Keeps the rounds of pattern games, for the wrappers."""

from typing import TYPE_CHECKING, Any

import numpy as np
from typing_extensions import override

from netcomm_env.core.arrays import Array, GrowingArray, columns_of
from netcomm_env.core.game import Recorder
from netcomm_env.core.options import checked, refuse_unknown
from pattern_env import render
from pattern_env.config import Config, GameOptions
from pattern_env.metrics import evaluate
from pattern_env.patterns import PatternSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def round_dtype(game: GameOptions) -> np.dtype[Any]:
    """Return the type of one round in a log. `index` is the pattern's place in its set."""
    fields: list[Any] = [(name, np.int32) for name in ("index", "describer", "drawer")]
    if game.channel == "text":
        fields += [(name, object) for name in ("text", "heard_text")]
    else:
        fields += [(name, np.int16, (game.message_length,)) for name in ("message", "heard_message")]
    fields += [(name, np.float32, (game.n_dots,)) for name in ("x", "y")]
    return np.dtype([*fields, ("score", np.float64), ("reward", np.float64)])


def as_columns(rounds: Array, patterns: PatternSet) -> dict[str, Array]:
    """Return rounds as the columns that `metrics.evaluate` takes."""
    columns = columns_of(rounds.copy())
    index = columns["index"]
    return columns | {
        "pattern": patterns.values[index],
        "kind": patterns.kinds[index],
        "structure": patterns.structures[index],
    }


class DrawingRecorder(Recorder):
    """Every round of every game, at about 220 bytes each."""

    def __init__(self, config: Config, patterns: PatternSet, n_games: int, **options: Any) -> None:
        super().__init__(n_games)
        self._game, self._patterns = config.game, patterns
        self._window = _window(options, 2000)
        self.clear()

    @override
    def record(self, rounds: Array) -> None:
        self.rounds.append(rounds)

    @override
    def clear(self) -> None:
        self.rounds = GrowingArray((self.n_games,), round_dtype(self._game))

    @override
    def log(self, game: int) -> dict[str, Array]:
        return as_columns(self.rounds.rows[:, game], self._patterns)

    @override
    def metrics(self, game: int, **options: Any) -> dict[str, float]:
        window = _window(options, self._window)
        columns = as_columns(self.rounds.rows[-window:, game], self._patterns)
        return evaluate(columns, vocab_size=self._game.vocab_size, window=window)

    @override
    def pictures(self, game: int) -> dict[str, "Figure"]:
        return {"gallery": render.gallery(self._game, as_columns(self.rounds.rows[-12:, game], self._patterns))}


def _window(options: dict[str, Any], default: int) -> int:
    refuse_unknown(options, ["window"], "metrics")
    return int(checked("window", options.get("window", default), int, low=1))
