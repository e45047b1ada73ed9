"""What the loop needs from a learner at work."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from baselines.agent import population_state, restore_population, stop_exploring
from baselines.runs.divergence import Diverged, first_fault
from baselines.runs.plan import Plan
from netcomm_env import Config, History
from netcomm_env.core.arrays import Array
from netcomm_env.evaluation.base import Evaluation
from netcomm_env.evaluation.teams import Policies, Team
from netcomm_env.recording import log_dtype
from netcomm_env.simulation import Simulation


class Trainer(ABC):
    """A game and its learners, moved on in slices whose size changes nothing."""

    simulation: Simulation
    """A subclass makes it from `config` and resets it, and keeps it at `position`."""
    agents: dict[str, Any]
    """The policies that tests are put to, by name."""
    trains_many = False
    """Whether it has several `histories`, each of which the summary then lists."""
    is_tested_along = True
    """Whether a test before the end would tell anything new."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.position = plan, 0
        # A run is one endless episode, or as many as it takes of a game's own short ones.
        game = type(plan.config.game)
        self.config: Config[Any] = replace(
            plan.config.changed(max_cycles=game.max_cycles if game.terminates else plan.rounds),
            is_endless=True,
            events=plan.events,
        )
        self.evaluation = Evaluation(self.config, window=plan.run.window)
        self.log: Array | None = None
        """A row for each round of the run, filled up to `position`; None if the run reports only its tests."""
        if self.evaluation.reports_training:
            self.log = np.empty(plan.rounds, log_dtype(self.config.game))
        self._sound_until = 0

    @abstractmethod
    def advance(self, until: int) -> None:
        """Train until `position` is at least `until`. Only a learner with batches goes further."""

    @property
    def has_ended(self) -> bool:
        """Whether the last round was one that ends a run of this game, so that `advance` plays no more."""
        column = self.config.game.stop_column
        return bool(column and self.position and self.log is not None and self.log[column][self.position - 1])

    def histories(self) -> list[History]:
        """Return what each population has played. There is one, unless the learner trains many at once."""
        log = np.empty(0, log_dtype(self.config.game)) if self.log is None else self.log[: self.position]
        return [self.evaluation.history(self.simulation, log)]

    @contextmanager
    def frozen(self, *, final: bool) -> Iterator[tuple[Simulation, Team] | None]:
        """Yield the game and the agents for a test, or None if they cannot be tested. It must not affect training."""
        yield self.simulation, Policies(self.config, self.agents)

    def copy_of_agents(self) -> dict[str, Any]:
        """Return the agents as `load` would give them now."""
        if (weights := self.weights()) is None:
            raise ValueError("a callback gets the agents from their weights, and this run has none: use its log")
        agents: dict[str, Any] = {}
        for seat in self.plan.seats(agents):
            agents[seat.name] = self.plan.make_agent(seat)
        restore_population(agents, weights)
        stop_exploring(agents)
        return agents

    def metrics(self) -> dict[str, float]:
        """Return measures of the population that only this learner can give."""
        return {}

    def diagnostics(self) -> dict[str, float]:
        """Return the learner's own latest values, such as its loss, as means over the agents."""
        return {}

    def notes(self) -> list[str]:
        """Return what a reader of the metrics should know of this learner."""
        return []

    def check_finite(self) -> None:
        """Raise `Diverged` if an agent has reached NaN or infinity."""
        if self.plan.run.check_divergence and (fault := self.find_divergence()):
            raise Diverged(*fault, self._sound_until, self.position)
        self._sound_until = self.position

    def find_divergence(self) -> tuple[str, str] | None:
        """Return an agent and the name of its first array that is not finite, if there is one."""
        return first_fault(self.weights() or {})

    def weights(self) -> dict[str, Array] | None:
        """Return what `load` needs, as `agent/key`, or None if the agents cannot be saved."""
        return population_state(self.agents)

    def start_from(self, states: Mapping[str, Mapping[str, Array]]) -> None:
        """Give some agents, by name, their parts of another run's `weights`."""
        for name, state in states.items():
            self.agents[name].restore(state)

    def snapshot(self) -> dict[str, Array] | None:
        """Return all that an exact resume needs beside the log, or None if there can be none."""
        return None

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Go on from `snapshot`. The loop has set `position` and refilled the log."""
        raise NotImplementedError
