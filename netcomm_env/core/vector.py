"""What the vector views of both games share."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from netcomm_env.core.arrays import Array
from netcomm_env.core.game import Game

MAX_GAMES = 1_000_000
Step = tuple[Any, Array, Array, Array, dict[str, Any]]


class VectorView(VectorEnv[Any, Any, Any]):
    """Independent games that all take their turns, and end, together. The step after the end resets."""

    def __init__(self, game: Game) -> None:
        self.game, self.num_envs = game, game.n_games
        self.metadata = {"name": game.id, "autoreset_mode": AutoresetMode.NEXT_STEP}
        self._present = np.ones(self.num_envs, bool)
        self._present.flags.writeable = False
        self._ended = False

    @property
    def games(self) -> list[Game]:
        """The games behind this view, where wrappers attach."""
        return [self.game]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start all games. With a seed, game i is the AEC game of `seed + i`."""
        if options and "reset_mask" in options:
            raise ValueError("these games move in step, so reset_mask is not possible: reset them all")
        self.game.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._ended = False
        observations, infos = self._begin()
        return observations, self._masked(infos)

    def step(self, actions: Any) -> Step:
        """Play one turn of every game. `actions` has a row for each game's acting agent."""
        self.game.require_started()
        terminated, truncated = np.zeros((2, self.num_envs), bool)
        if self._ended:
            observations, infos = self.reset()
            return observations, np.zeros(self.num_envs), terminated, truncated, infos
        observations, rewards, terminated[:], truncated[:], infos = self._turn(actions)
        self._ended = bool(terminated[0] or truncated[0])
        return observations, rewards, terminated, truncated, self._masked(infos)

    def _begin(self) -> tuple[Any, dict[str, Array]]:
        """Return the first observations and infos."""
        raise NotImplementedError

    def _turn(self, actions: Any) -> tuple[Any, Array, bool, bool, dict[str, Array]]:
        """Play a turn, and return observations, rewards, terminated, truncated and infos."""
        raise NotImplementedError

    def _masked(self, infos: dict[str, Array]) -> dict[str, Array]:
        return {**infos, **{f"_{name}": self._present for name in infos}}
