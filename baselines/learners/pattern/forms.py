"""The presets train on whole messages and whole drawings, and are then played in whatever form the game has."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from typing_extensions import override

from baselines.agent import Seat
from baselines.algorithm import Algorithm
from baselines.trainers.player import Player
from baselines.trainers.stacked import StackedTrainer
from netcomm_env import Config
from netcomm_env.core.arrays import Array
from netcomm_env.evaluation.teams import Team
from netcomm_env.simulation import Simulation
from pattern_env import rules
from pattern_env.policies import Describer, Drawer


class PatternPlayer(Player):
    """Chooses a whole message or drawing, and gives as much of it as the form asks for."""

    def __init__(self, seat: Seat, algorithm: Algorithm) -> None:
        self._config, whole, role = seat.config, _whole(seat.config), seat.roles[0]
        spaces = {
            "observation_space": whole.game.observation_space(role),
            "action_space": whole.game.action_space(role),
        }
        super().__init__(replace(seat, config=whole, **spaces), algorithm)

    @override
    def at_turn(self, turn: int) -> None:
        """It has one turn, however many the form makes of that."""

    @override
    def act_batch(self, observations: Any) -> Array:
        return _in_form(self._config, self._turn, np.asarray(observations), super().act_batch)


class PatternTrainer(StackedTrainer, Team):
    """Its tests are played in the form that the run asks for."""

    @override
    def training_config(self) -> Config[Any]:
        return _whole(self.config)

    @override
    @contextmanager
    def frozen(self, *, final: bool) -> Iterator[tuple[Simulation, Team]]:
        with super().frozen(final=final) as (simulation, team):
            if simulation.game is not self.config.game:
                simulation, team = self.new_simulation(self.config), self
                simulation.samples = 1
                simulation.restore(self.simulation.snapshot())
            yield simulation, team

    @override
    def act(self, seats: Array, turn: int, observations: Any, active: Array | None) -> Array:
        side = self.config.game.sides[turn]
        return _in_form(self.config, side, observations, lambda seen: self.stage.act(seats, side, seen, None))


def _whole(config: Config[Any]) -> Config[Any]:
    is_whole = not (config.game.stepwise or config.game.free_drawing)
    return config if is_whole else config.changed(stepwise=False, free_drawing=False, dot_rewards=False)


def _in_form(config: Config[Any], side: int, observations: Array, act: Callable[[Array], Array]) -> Array:
    if side == rules.DESCRIBER:
        return Describer(config, act).act_batch(observations)
    return Drawer(config, lambda tokens: act(rules.one_hot(config.game, tokens))).act_batch(observations)
