"""Trains any `Agent`s through the public AEC pattern game."""

from collections.abc import Mapping
from typing import Any

from typing_extensions import override

from baselines.agent import generator_state, population_state, restore_generator, restore_population
from baselines.pattern.trainer import PatternTrainer
from baselines.runs.plan import Plan
from netcomm_env.core.aec import AECView
from netcomm_env.core.arrays import Array
from pattern_env import play
from pattern_env.table import Table


class AgentTrainer(PatternTrainer):
    """One agent for each seat, each told of its own transitions."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.table = Table(self.config.changed(max_cycles=1), self.training)
        self.env = AECView(self.table)
        self.env.reset(seed=plan.seed)

    @override
    def advance(self, until: int) -> None:
        for _ in range(self.position, until):
            for transition in play(self.env, self.agents):
                self.agents[transition.agent].learn(transition)
        self.position = until

    @override
    def test_rounds(self, pair: tuple[int, int], **changes: Any) -> Array:
        # An agent that samples its actions would otherwise train differently for having been measured.
        states = [generator_state(seat.rng) for seat in self.seats]
        rounds = super().test_rounds(pair, **changes)
        for seat, state in zip(self.seats, states, strict=True):
            restore_generator(seat.rng, state)
        return rounds

    @override
    def notes(self) -> list[str]:
        if all(hasattr(agent, "explore") for agent in self.agents.values()):
            return super().notes()
        return [*super().notes(), "The test scores include any exploration: the agents have no `explore` to turn off."]

    @override
    def snapshot(self) -> dict[str, Array] | None:
        agents = population_state(self.agents)
        if agents is None:
            return None
        return agents | {f"rng/{seat.name}": generator_state(seat.rng) for seat in self.seats}

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.table.round = self.position - 1
        self.env.reset()
        restore_population(self.agents, snapshot)
        for seat in self.seats:
            restore_generator(seat.rng, snapshot[f"rng/{seat.name}"])
