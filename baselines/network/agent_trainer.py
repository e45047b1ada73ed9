"""Trains any `Agent`s through the public AEC environment."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
from typing_extensions import override

from baselines.agent import grouped, population_state, prefixed, restore_population, stop_exploring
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

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.table = Table(self.config)
        self.env = AECView(self.table)
        self.env.reset(seed=plan.seed)
        self.agents: dict[str, Any] = {}
        for seat in seats_of(plan, self.agents):
            self.agents[seat.name] = plan.make_agent(seat)

    @property
    @override
    def graph(self) -> nx.Graph:
        return self.table.graph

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
    def weights(self) -> dict[str, Array] | None:
        return population_state(self.agents)

    @override
    def snapshot(self) -> dict[str, Array] | None:
        agents = population_state(self.agents)
        return None if agents is None else prefixed("agents", agents) | prefixed("game", self.table.snapshot())

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        self.table.restore(parts["game"])
        self.env.catch_up()
        restore_population(self.agents, parts.get("agents", {}))

    def _play(self, rounds: Array, *, learning: bool) -> None:
        transitions = play(self.env, self.agents)
        for index in range(len(rounds)):
            for transition in (next(transitions), next(transitions)):
                if learning:
                    self.agents[transition.agent].learn(transition)
            rounds[index] = self.table.records[0]
