"""The log of a simulation's rounds: its type, and the `Recorder` that keeps it."""

from typing import Any

import numpy as np

from netcomm_env.config import Config
from netcomm_env.core.arrays import Array, GrowingArray
from netcomm_env.game import Game
from netcomm_env.rounds import Rounds
from netcomm_env.simulation import Simulation


class Recorder:
    """Keeps every round that a simulation plays from now on."""

    def __init__(self, simulation: Simulation) -> None:
        self.game, self.n_games = simulation.game, simulation.n_games
        self._dtype = log_dtype(simulation.game)
        self.clear()
        simulation.recorders.append(self)

    @property
    def log(self) -> Array:
        """The rounds so far, as `Game.record` gives them: shape (rounds, n_games)."""
        return self._log.rows

    def record(self, rounds: Rounds) -> None:
        """Keep rounds that have just ended."""
        rows = self.game.record(rounds).astype(self._dtype, casting="same_kind", copy=False)
        self._log.extend(rows.reshape(-1, self.n_games))

    def clear(self) -> None:
        """Forget everything."""
        self._log = GrowingArray((self.n_games,), self._dtype)

    def on_seed(self) -> None:
        """Clear the record, since a seeded reset starts another population."""
        self.clear()


def log_dtype(game: Game) -> np.dtype[Any]:
    """Return the type of a game's log, if need be from a round that is played with blank actions."""
    if game.log_dtype is not None:
        return game.log_dtype
    if "_found_log_dtype" in vars(game):
        return vars(game)["_found_log_dtype"]  # type: ignore[no-any-return]
    trial = Simulation(Config.for_pair(game))
    trial.reset(0)
    while trial.last_rounds is None:
        trial.step(game.action_batches[trial.side].no_actions(1))
    dtype = vars(game)["_found_log_dtype"] = game.record(trial.last_rounds).dtype
    return dtype
