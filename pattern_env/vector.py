"""The vector view of the pattern game."""

from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.vector import VectorView
from pattern_env.batch import Batch
from pattern_env.rules import DESCRIBER, DRAWER


class PatternVectorView(VectorView):
    """All describers act, then all drawers. The four space attributes are always those of the role to act.

    A step's reward goes to both players. Its info has `role` (0 describer, 1 drawer), `agent`,
    `partner`, the last round's `score`, and `active`: 0 where a game has finished its message or
    drawing early, and its action is ignored.
    """

    game: Batch

    def __init__(self, game: Batch) -> None:
        super().__init__(game)
        self._spaces = []
        for role in (DESCRIBER, DRAWER):
            single = game.role_observation_space(role), game.role_action_space(role)
            self._spaces.append((*single, *(batch_space(space, self.num_envs) for space in single)))
        self._show_spaces(DESCRIBER)

    @override
    def _begin(self) -> tuple[Any, dict[str, Array]]:
        game = self.game
        self._show_spaces(game.role)
        return game.observations(game.role), {
            "role": np.full(self.num_envs, game.role),
            "agent": game.pairs[:, game.role].astype(int),
            "partner": game.pairs[:, 1 - game.role].astype(int),
            "active": game.active.astype(int),
            "score": game.last_scores.copy(),
        }

    @override
    def _turn(self, actions: Any) -> tuple[Any, Array, bool, bool, dict[str, Array]]:
        rewards = self.game.turn(actions)
        observations, infos = self._begin()
        return observations, rewards, self.game.over, False, infos

    def _show_spaces(self, role: int) -> None:
        spaces = self._spaces[role]
        self.single_observation_space, self.single_action_space, self.observation_space, self.action_space = spaces
