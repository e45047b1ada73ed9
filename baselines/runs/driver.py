"""The driver: it trains any agents that have `act` and `learn`, on any game, through the AEC environment."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from typing_extensions import override

from baselines.agent import (
    agent_generator,
    generator_state,
    global_generators_kept,
    greedily,
    grouped,
    population_state,
    prefixed,
    restore_generator,
    restore_population,
    stop_exploring,
)
from baselines.runs.divergence import count_not_finite, first_fault, numbers_in
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env import Transition
from netcomm_env.checking import checked_metrics
from netcomm_env.core.arrays import Array, means
from netcomm_env.evaluation.teams import Policies, Team
from netcomm_env.simulation import Simulation
from netcomm_env.views.aec import AECView
from netcomm_env.views.meetings import Meetings
from netcomm_env.views.playing import play_rounds


class Driver(Trainer):
    """One agent for each seat, each told of its own transitions."""

    simulation: Meetings

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.simulation = Meetings(self.config)
        self.env = plan.wrapped(AECView(self.simulation))
        self.env.reset(seed=plan.seed)
        self.agents = {}
        self.seats = {seat.name: seat for seat in plan.seats(self.agents)}
        for name, seat in self.seats.items():
            self.agents[name] = plan.make_agent(seat)
        self._frozen_from = plan.run.frozen_from(self.config.roster, plan.rounds).tolist()
        self._is_users = any(learner.is_users for learner in plan.learners)
        self._uncopyable: str | None = None
        # An agent may begin with infinities on purpose, such as a mask or optimistic values.
        numbers = self._numbers()
        self._allowed = dict.fromkeys(numbers, 0) | count_not_finite(numbers)

    @override
    def advance(self, until: int) -> None:
        while self.position < until and not self.has_ended:
            end = self.position + 1 if self.config.game.stop_column else until
            log = None if self.log is None else self.log[self.position : end]
            play_rounds(self.env, self.agents, end - self.position, log, self._learn, self._welcome)

    @override
    @contextmanager
    def frozen(self, *, final: bool) -> Iterator[tuple[Simulation, Team] | None]:
        # A copy's closures still lead to the original, so that is guarded too.
        generators = [generator_state(seat.rng) for seat in self.seats.values()]
        with greedily(self.agents), global_generators_kept():
            # A user's `act` may change the agent, by counting its calls, say. After the last test that is no harm.
            agents = self._copies() if self._is_users and not final else self.agents
            yield (self.simulation, Policies(self.config, agents, self.env)) if agents else None
        for seat, state in zip(self.seats.values(), generators, strict=True):
            restore_generator(seat.rng, state)

    @override
    def copy_of_agents(self) -> dict[str, Any]:
        if not (copies := self._copies()):
            raise ValueError(
                f"a callback gets copies of the agents, and {self._uncopyable}: give them a __deepcopy__ that works"
            )
        return copies

    @override
    def diagnostics(self) -> dict[str, float]:
        reporting = ((name, agent) for name, agent in self.agents.items() if hasattr(agent, "diagnostics"))
        return means([checked_metrics(agent.diagnostics(), f"diagnostics of {name}") for name, agent in reporting])

    @override
    def notes(self) -> list[str]:
        notes = [f"Frozen agents were tested only at the end, since {self._uncopyable}."] if self._uncopyable else []
        if self._is_users and not all(hasattr(agent, "explore") for agent in self.agents.values()):
            notes.append("The test scores include any exploration: the agents have no `explore` to turn off.")
        return notes

    @override
    def find_divergence(self) -> tuple[str, str] | None:
        return first_fault(self._numbers(), self._allowed)

    @override
    def start_from(self, states: Mapping[str, Mapping[str, Array]]) -> None:
        for name, state in states.items():
            # A state may hold its generator, which would make every seed explore alike.
            own = generator_state(self.seats[name].rng)
            self.agents[name].restore(state)
            restore_generator(self.seats[name].rng, own)

    @override
    def snapshot(self) -> dict[str, Array] | None:
        wrapper = self.plan.run.wrapper
        # What a wrapper has kept, such as a running mean, cannot be saved, so that such a run starts again.
        is_whole = all(learner.resumes for learner in self.plan.learners) and (
            wrapper is None or getattr(wrapper, "stateless", False)
        )
        if not is_whole or (agents := population_state(self.agents)) is None:
            return None
        generators = {name: generator_state(seat.rng) for name, seat in self.seats.items()}
        in_episode = np.array([name in self.simulation.in_episode for name in self.seats])
        game = self.simulation.snapshot()
        return (
            prefixed("agents", agents)
            | prefixed("game", game)
            | prefixed("rng", generators)
            | {"driver/in_episode": in_episode}
        )

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        self.simulation.restore(parts["game"])
        told = parts.get("driver", {}).get("in_episode", ()) if self.simulation.played else ()
        self.simulation.in_episode = {name for name, is_told in zip(self.seats, told, strict=False) if is_told}
        self.env.unwrapped.join()
        restore_population(self.agents, parts.get("agents", {}))
        for name, state in parts.get("rng", {}).items():
            restore_generator(self.seats[name].rng, state)

    def _learn(self, transitions: list[Transition]) -> None:
        self.position += 1
        seats = [self.seats[transition.agent] for transition in transitions]
        for seat in seats:
            seat.frozen = self.position > self._frozen_from[seat.number]
        for seat, transition in zip(seats, transitions, strict=True):
            if not seat.frozen:
                self.agents[seat.name].learn(transition)

    def _welcome(self, name: str) -> None:
        if first_fault(self._numbers([name]), self._allowed):  # Its successor would hide it.
            self.check_finite()
        seat = self.seats[name]
        seat.rng = agent_generator(self.plan.seed, seat.number, int(self.simulation.generations[seat.number]))
        self.agents[name] = self.plan.make_agent(seat)

    def _copies(self) -> dict[str, Any]:
        """Return copies of the agents with exploration off, or none if they cannot be copied."""
        shared = [self.plan.config, self.plan.env_options]
        try:
            copies = {} if self._uncopyable else copy.deepcopy(self.agents, {id(part): part for part in shared})
        except Exception as error:  # A lock, a socket or a tensor with a gradient's history: each raises its own kind.
            copies, self._uncopyable = {}, f"the agents cannot be copied ({str(error)[:80]})"
        if any(twin is self.agents[name] for name, twin in copies.items()):
            copies, self._uncopyable = {}, "the agents cannot be copied (their __deepcopy__ returns the original)"
        stop_exploring(copies)
        return copies

    def _numbers(self, names: list[str] | None = None) -> dict[str, Any]:
        """Return all that some agents have learned, as far as it can be seen, as `agent/key`."""
        found: dict[str, Any] = {}
        for name in names or self.agents:
            agent = self.agents[name]
            state = population_state({name: agent})
            found.update(numbers_in(agent, f"{name}/") if state is None else state)
        return found
