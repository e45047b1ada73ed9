"""The log of a simulation's rounds: its type, the `Recorder` that keeps it, and the way back to `Rounds`."""

from typing import Any

import numpy as np

from netcomm_env.config import Config
from netcomm_env.core.arrays import Array, GrowingArray, columns_of
from netcomm_env.core.streams import Keys
from netcomm_env.game import Game
from netcomm_env.history import History
from netcomm_env.rounds import NUMBER, Memory, Rounds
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
        trial.step(trial.made_legal(game.action_batches[trial.side].no_actions(1)))
    dtype = vars(game)["_found_log_dtype"] = game.record(trial.last_rounds).dtype
    return dtype


def logged_rounds(game: Game, history: History, count: int) -> Rounds:
    """Return the last `count` rounds of a history, as the rules saw them when they ended.

    In a game with a `record` of its own, they have its columns as their values, and no `actions`.
    """
    log = history.log[-count:]
    # Arithmetic on a log's narrow integers would wrap round without a word.
    columns = {name: each.astype(int) if each.dtype.kind in "iu" else each for name, each in columns_of(log).items()}
    index = np.zeros((len(log), 4), int)
    index[:, :NUMBER] = np.column_stack([columns[role] for role in game.roles])
    index[:, NUMBER] = columns.get("round", np.arange(len(history.log) - len(log), len(history.log)))
    rounds = Rounds(
        index, columns, Memory({}, 0, (0, 0 if game.one_agent_per_node else len(history.graph))), Keys(0, 0)
    )
    rounds.rewards, rounds.history = np.stack([columns[name] for name in game.reward_columns], dtype=float), history
    if type(game).record is Game.record:
        for turn in range(len(game.turns)):
            parts = {key: columns.pop(name) for name, key, _ in game.action_columns(turn)}
            rounds.actions.append(parts.get("", parts))
        rounds.heard.update({turn: columns.pop(f"heard_{turn}") for turn in game.messages})
    return rounds
