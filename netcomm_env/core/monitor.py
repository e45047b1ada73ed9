"""Recording and logging for any view of either game."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from netcomm_env.core.arrays import Array, means
from netcomm_env.core.game import Game, TurnGame
from netcomm_env.core.options import checked


class Monitor:
    """Records the games behind one environment."""

    def __init__(self, games: list[Game], **options: Any) -> None:
        self.recorders = [game.new_recorder(**options) for game in games]
        for game, recorder in zip(games, self.recorders, strict=True):
            game.recorders.append(recorder)
        self.is_vector = len(games) > 1 or not isinstance(games[0], TurnGame)
        self._places = [(recorder, game) for recorder in self.recorders for game in range(recorder.n_games)]

    def metrics(self, game: int | None = None, **options: Any) -> dict[str, Any]:
        """Return floats for one game; on a vector view without `game`, arrays of shape (n_games,)."""
        if game is None and self.is_vector:
            each = [recorder.metrics(index, **options) for recorder, index in self._places]
            return {name: np.array([values[name] for values in each]) for name in each[0]}
        recorder, index = self._places[self._checked_game(game or 0)]
        return recorder.metrics(index, **options)

    def mean_metrics(self) -> dict[str, float]:
        """Return each metric's mean over the games."""
        return means([recorder.metrics(index) for recorder, index in self._places])

    def log(self, game: int = 0) -> dict[str, Array]:
        """Return one game's rounds as columns."""
        recorder, index = self._places[self._checked_game(game)]
        return recorder.log(index)

    def close(self) -> None:
        """Write what is left to write."""

    def _checked_game(self, game: int) -> int:
        return int(checked("game", game, int, low=0, high=len(self._places) - 1))


class TensorBoardMonitor(Monitor):
    """Also writes curves every `every` rounds, and pictures of the first game at `close`."""

    def __init__(self, games: list[Game], log_dir: str | os.PathLike[str], every: int, **options: Any):
        from netcomm_env.core.events import EventFile

        self._every = checked("every", every, int, low=1)
        super().__init__(games, **options)
        self._rounds = self._closed_at = 0
        self._events = EventFile(Path(log_dir))
        self._events.settings({"env": games[0].id, **games[0].settings()})
        self.recorders[-1].after_record = self._count_round

    def close(self) -> None:
        """Write the last point of each curve, and the pictures."""
        from netcomm_env.core.events import png

        if self._rounds == self._closed_at:
            return
        self._closed_at = self._rounds
        if self._rounds % self._every:
            self._events.scalars(self.mean_metrics(), self._rounds)
        for name, figure in self.recorders[0].pictures(0).items():
            self._events.picture(name, png(figure), self._rounds)

    def _count_round(self) -> None:
        self._rounds += 1
        if self._rounds % self._every == 0:
            self._events.scalars(self.mean_metrics(), self._rounds)
