"""The options of a run that belong neither to the environment nor to a learner."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from typing_extensions import override

from baselines.runs.learner import imported_code
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import Options, checked, option
from netcomm_env.history import WindowOptions
from netcomm_env.society.roster import Roster
from netcomm_env.society.schedule import MAX_EVENTS, MAX_IMITATION

MAX_ROUNDS = 200_000_000


@dataclass(frozen=True)
class LengthOptions(Options):
    """How long a run is, and how often it is measured."""

    rounds: int | None = option(None, "Rounds to play; by default, enough for each agent.", low=1, high=MAX_ROUNDS)
    curve_points: int = option(40, "Points on each curve.", low=1, high=10_000)


@dataclass(frozen=True)
class RunOptions(WindowOptions):
    """How a run is measured, what is set for single agents, and the user's own code in it."""

    test_points: int | None = option(None, "Curve points at which frozen agents are tested too.", low=0, high=10_000)
    learning_rates: Any = option(None, 'Learning rates of single agents, such as {"agent_3": 0.001}.')
    frozen: Any = option(None, 'Agents that never learn, [0, 1], or that stop at a round, {"agent_3": 5000}.')
    generations: int = option(1, "Split the run into this many parts, each with new agents.", low=1, high=MAX_EVENTS)
    imitation: int = option(
        0, "Messages of its predecessor from which each new speaker first learns.", low=0, high=MAX_IMITATION
    )
    check_divergence: bool = option(True, "Fail the run when NaN or infinity turns up in an agent.")
    algos: Any = option(None, 'Other learners in some seats, such as {"agent_3": "random"}.')
    start_from: Any = option(None, "A run folder, whose agents this run begins with.", path=True)
    callback: Any = option(None, "module:function, called at each curve point. The numbers that it returns are kept.")
    wrapper: Any = option(None, "module:function, from an AEC environment to a wrapped one.")

    @override
    def check(self) -> None:
        if self.generations == 1:
            self._refuse_idle(["imitation"], "in one generation, unless it is in an event of the schedule")
        for name in ("callback", "wrapper"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, imported_code(name, getattr(self, name)))
        for name, what in {"learning_rates": "rates", "algos": "learners"}.items():
            if not isinstance(getattr(self, name), Mapping | None):
                raise ValueError(f"{name} must be a table from agents to {what}, not {getattr(self, name)!r}")

    def rates(self, roster: Roster) -> dict[int, float]:
        """Return the learning rates that are set, by agent number."""
        return {
            number: checked(f"the learning rate of {agent}", rate, float, low=0, high=10)
            for agent, rate in (self.learning_rates or {}).items()
            for number in roster.numbers([agent])
        }

    def frozen_from(self, roster: Roster, rounds: int) -> Array:
        """Return the round at which each agent stops learning, or a huge number: shape (agents,)."""
        stops = np.full(len(roster), sys.maxsize)
        if isinstance(self.frozen, Mapping):
            for agent, stop in self.frozen.items():
                name = f"the round at which {agent} is frozen"
                stops[list(roster.numbers([agent]))] = checked(name, stop, int, low=0, high=rounds - 1)
        elif self.frozen is not None:
            stops[list(roster.numbers(self.frozen))] = 0
        return stops
