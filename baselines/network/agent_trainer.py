"""Trains any `Agent`s through the public AEC environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from typing_extensions import override

from baselines.agent import (
    agent_generator,
    generator_state,
    grouped,
    population_state,
    prefixed,
    restore_generator,
    restore_population,
    stop_exploring,
)
from baselines.network.seats import seats_of
from baselines.network.trainer import NetworkTrainer
from baselines.runs.plan import Plan
from netcomm_env import play
from netcomm_env.core.aec import AECView
from netcomm_env.core.arrays import Array
from netcomm_env.rules import ROUND
from netcomm_env.table import Table


class AgentTrainer(NetworkTrainer):
    """One agent for each seat, each told of its own transitions."""

    game: Table

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.game = Table(self.config)
        self.env = AECView(self.game)
        self.env.reset(seed=plan.seed)
        self.agents: dict[str, Any] = {}
        self.seats = {seat.name: seat for seat in seats_of(plan, self.agents)}
        for name, seat in self.seats.items():
            self.agents[name] = plan.make_agent(seat)
        self._frozen_from = plan.run.frozen_from(self.config.n_agents, plan.rounds)

    @override
    def advance(self, until: int) -> None:
        self._play(self.log[self.position : until], learning=True)
        self.position = until

    @override
    def play_greedily(self) -> Array | None:
        if not stop_exploring(self.agents):
            return None
        self._play(rounds := np.empty(self.greedy_rounds, ROUND), learning=False)
        return rounds

    @override
    def greedy_choices(self, population: int, agent: int, observations: Array) -> Array:
        return np.array([self.agents[self.game.names[agent]].act(observation) for observation in observations])

    @override
    def weights(self) -> dict[str, Array] | None:
        return population_state(self.agents)

    @override
    def snapshot(self) -> dict[str, Array] | None:
        agents = population_state(self.agents)
        if agents is None:
            return None
        generators = {name: generator_state(seat.rng) for name, seat in self.seats.items()}
        return prefixed("agents", agents) | prefixed("game", self.game.snapshot()) | prefixed("rng", generators)

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        self.game.restore(parts["game"])
        self.env.catch_up()
        restore_population(self.agents, parts.get("agents", {}))
        for name, state in parts.get("rng", {}).items():
            restore_generator(self.seats[name].rng, state)

    def _play(self, rounds: Array, *, learning: bool) -> None:
        transitions = play(self.env, self.agents, on_newcomer=self._welcome)
        for index in range(len(rounds)):
            pair = next(transitions), next(transitions)
            rounds[index] = self.game.records[0]
            seats = [self.seats[transition.agent] for transition in pair]
            for seat in seats:
                seat.frozen = not learning or self.game.round > self._frozen_from[seat.number]
            for seat, transition in zip(seats, pair, strict=True):
                if not seat.frozen:
                    self.agents[seat.name].learn(transition)

    def _welcome(self, name: str) -> None:
        seat = self.seats[name]
        seat.rng = agent_generator(self.plan.seed, seat.number, int(self.game.generations[seat.number]))
        self.agents[name] = self.plan.make_agent(seat)
