"""Sets up the fused engine's arrays, and feeds it rounds."""

from collections.abc import Mapping

import numpy as np
from typing_extensions import override

from baselines.agent import agent_generator, grouped, prefixed
from baselines.network.fused.lanes import aligned_zeros, padded
from baselines.network.fused.learner import Population, Settings, best_choices
from baselines.network.fused.mlp import named_views, new_workspace
from baselines.network.fused.rounds import Stage, play_rounds
from baselines.network.options import DQNOptions
from baselines.network.seats import glorot_weights
from baselines.network.trainer import NetworkTrainer
from baselines.runs.plan import Plan
from netcomm_env.batch import Batch
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.streams import Stream
from netcomm_env.graphs import agent_names
from netcomm_env.rules import ROUND


class FusedTrainer(NetworkTrainer):
    """`--engine fused`."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        options: DQNOptions = plan.learner
        self.game = Batch(self.config)
        self.game.reset(plan.seed)
        rules, n_agents = self.game.rules, self.config.n_agents
        self.stage = Stage(
            rules,
            self.game.seats,
            np.zeros((2, self.config.observation_size), np.float32),
            int(self.game.keys[0]),
            streams.key(plan.seed, Stream.LEARNERS),
            streams.key(plan.seed, Stream.LEARNERS, 0),
        )
        self.settings = Settings(
            options.two_heads,
            options.fresh_noise,
            options.supervision,
            *options.adam_betas,
            options.adam_epsilon,
            options.epsilon_decay,
            options.epsilon_floor,
        )
        sizes = options.layer_sizes(rules.n_messages, rules.n_actions)
        self.space = new_workspace(sizes, max(options.memory, rules.n_messages))
        rates = plan.run.rates(n_agents)
        self.population = Population(
            parameters=aligned_zeros(n_agents, 3, self.space.starts[-1]),
            inputs=aligned_zeros(n_agents, options.memory, padded(sizes[0])),
            outcomes=np.zeros((n_agents, options.memory, 3), np.float32),
            stored=np.zeros(n_agents, np.int64),
            updates=np.zeros(n_agents, np.int64),
            epsilon=np.full(n_agents, options.epsilon_start),
            learning_rate=np.array([rates.get(agent, options.learning_rate) for agent in range(n_agents)]),
            frozen_from=plan.run.frozen_from(n_agents, plan.rounds),
        )
        self.networks = named_views(self.space, self.population.parameters[:, 0])
        for agent in range(n_agents):
            self._draw_weights(agent, generation=0)

    @override
    def advance(self, until: int) -> None:
        self._play(self.log[self.position : until], learning=True)
        self.position = until

    @override
    def play_greedily(self) -> Array:
        self._play(rounds := np.empty(self.greedy_rounds, ROUND), learning=False)
        return rounds

    @override
    def greedy_choices(self, population: int, agent: int, observations: Array) -> Array:
        choices, weights = np.empty(len(observations), int), self.population.parameters[agent, 0]
        best_choices(self.space, weights, self.settings.two_heads, self.game.rules, observations, choices)
        return choices

    @override
    def weights(self) -> dict[str, Array]:
        by_agent = {**prefixed("network", self.networks), "progress/epsilon": self.population.epsilon}
        return {
            f"{name}/{key}": array[agent]
            for agent, name in enumerate(agent_names(self.config.n_agents))
            for key, array in by_agent.items()
        }

    @override
    def snapshot(self) -> dict[str, Array]:
        return prefixed("population", self.population._asdict()) | prefixed("game", self.game.snapshot())

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        self.game.restore(parts["game"])
        for name, array in self.population._asdict().items():
            array[...] = parts["population"][name]

    def _play(self, rounds: Array, *, learning: bool) -> None:
        game = self.game
        while len(rounds):
            for agent in game.newcomers:
                self._welcome(agent)
            count = min(len(rounds), game.next_change - game.round)
            pairs = game.society.dealer.deal(game.round, count).reshape(-1, 2)
            play_rounds(rounds, pairs, game.round, self.stage, self.space, self.population, self.settings, learning)
            game.round += count
            game.follow_schedule()
            rounds = rounds[count:]

    def _welcome(self, agent: int) -> None:
        population = self.population
        population.parameters[agent] = population.stored[agent] = population.updates[agent] = 0
        population.epsilon[agent] = self.plan.learner.epsilon_start
        self._draw_weights(agent, int(self.game.generations[agent]))

    def _draw_weights(self, agent: int, generation: int) -> None:
        rng = agent_generator(self.plan.seed, agent, generation)
        for name, array in glorot_weights(self.space.sizes.tolist(), rng).items():
            self.networks[name][agent] = array
