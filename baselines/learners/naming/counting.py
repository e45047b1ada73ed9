"""`minimal --engine python`: the driver, which also counts the agents' names."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from typing_extensions import override

from baselines.learners.naming.agents import Sample
from baselines.learners.naming.inventories import Inventories
from baselines.learners.naming.minimal import declare_names, inventors, own_names
from baselines.learners.naming.options import MemoryOptions
from baselines.runs.driver import Driver
from baselines.runs.plan import Plan
from netcomm_env import Transition
from netcomm_env.core.arrays import Array


class CountingDriver(Driver):
    """Counts the names of the agents of the main learner, after each round. A committed one holds only its own."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._counted: dict[str, list[int]] = {
            name: [] for name, seat in self.seats.items() if seat.number not in plan.others
        }
        self._holders, self._total, self._peaks = Counter[int](), 0, np.zeros(2, int)
        self._note_commitments()

    @override
    def metrics(self) -> dict[str, float]:
        each = self._counted.values()
        names, sizes = np.array([name for own in each for name in own], int), np.array([*map(len, each)], int)
        inventories = Inventories.of(names, sizes, self.config.game.name_count, self._peaks)
        return inventories.metrics(self.plan.options.first_name) if each else {}

    @override
    def advance(self, until: int) -> None:
        self._recount(self._counted if self._total == 0 else ())
        simulation = self.simulation
        while self.position < until and not self.has_ended:
            self._note_commitments()
            has_names = np.array([isinstance(agent, Sample) and bool(agent.names) for agent in self.agents.values()])
            for number in simulation.newcomers:  # They are seated only when their round begins.
                options = self.plan.choice_at(number).options
                has_names[number] = isinstance(options, MemoryOptions) and options.first_name is not None
            declare_names(self.config.game, simulation, has_names)
            super().advance(min(until, simulation.next_change))

    @override
    def snapshot(self) -> dict[str, Array] | None:
        snapshot = super().snapshot()
        return snapshot and snapshot | {"count/peaks": self._peaks}

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        self._peaks = snapshot["count/peaks"]
        self._name(self._counted)
        self._note_commitments()
        self._recount(self._counted)

    @override
    def _learn(self, transitions: list[Transition]) -> None:
        has_events = any(event.round == self.position for event in self.config.events)
        super()._learn(transitions)
        self._recount(self._counted if has_events else [transition.agent for transition in transitions])

    @override
    def _welcome(self, name: str) -> None:
        super()._welcome(name)
        self._name([name])

    def _name(self, agents: Iterable[str]) -> None:
        """Tell agents the name that each would invent."""
        names = own_names(inventors(self.config), self.simulation.generations)
        for agent in map(self.agents.__getitem__, agents):
            if isinstance(agent, Sample):
                agent.own_name = int(names[agent.number])

    def _note_commitments(self) -> None:
        """Copy them, since the game carries out an event before the round that precedes it has been counted."""
        self._committed, self._codes = self.simulation.committed.copy(), self.simulation.codes.copy()

    def _recount(self, agents: Iterable[str]) -> None:
        for name in filter(self._counted.__contains__, agents):
            agent, before = self.agents[name], self._counted[name]
            if self._committed[agent.number]:
                agent.names = self._codes[agent.number].tolist()
            self._counted[name] = list(agent.names)
            self._total += len(agent.names) - len(before)
            self._holders.update(agent.names)
            self._holders.subtract(before)
            for lost in (held for held in before if not self._holders[held]):
                del self._holders[lost]
        self._peaks = np.maximum(self._peaks, [self._total, len(self._holders)])
