"""Sets up the fused engine's arrays, and feeds it rounds."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from typing_extensions import override

from baselines.agent import agent_generator, grouped, prefixed
from baselines.learners.coordination.fused.learner import Population, Settings, best_choices
from baselines.learners.coordination.fused.mlp import named_views, new_workspace
from baselines.learners.coordination.fused.rounds import Stage, play_rounds
from baselines.learners.coordination.options import DQNOptions
from baselines.learners.coordination.weights import glorot_weights
from baselines.learners.lanes import aligned_zeros, padded
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.streams import Stream
from netcomm_env.evaluation.teams import Team
from netcomm_env.games.coordination.rules import ROUND, Histories
from netcomm_env.simulation import Simulation
from netcomm_env.society.rewiring import Outcomes


class FusedTrainer(Trainer, Team):
    """`--engine fused`."""

    log: Array

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        options: DQNOptions = plan.options
        self.simulation = Simulation(self.config)
        self.simulation.reset(plan.seed)
        self.rules = rules = self.config.game.rules
        self.names, n_agents = self.config.roster.names, self.config.n_agents
        self._keys = streams.key(plan.seed, Stream.LEARNERS), streams.key(plan.seed, Stream.LEARNERS, 0)
        self.settings = Settings(
            options.two_heads,
            options.fresh_noise,
            options.supervision,
            *options.adam_betas,
            options.adam_epsilon,
            options.epsilon_decay,
            options.epsilon_floor,
        )
        sizes = options.layer_sizes(rules.n_messages, rules.n_actions, rules.n_partners)
        self.space = new_workspace(sizes, max(options.memory, rules.n_messages))
        rates = plan.run.rates(self.config.roster)
        self.population = Population(
            parameters=aligned_zeros(n_agents, 3, self.space.starts[-1]),
            inputs=aligned_zeros(n_agents, options.memory, padded(sizes[0])),
            outcomes=np.zeros((n_agents, options.memory, 3), np.float32),
            stored=np.zeros(n_agents, np.int64),
            updates=np.zeros(n_agents, np.int64),
            epsilon=np.full(n_agents, options.epsilon_start),
            learning_rate=np.array([rates.get(agent, options.learning_rate) for agent in range(n_agents)]),
            frozen_from=plan.run.frozen_from(self.config.roster, plan.rounds),
            loss=np.zeros(n_agents),
        )
        self.networks = named_views(self.space, self.population.parameters[:, 0])
        for agent in range(n_agents):
            self._draw_weights(agent, generation=0)

    @override
    def advance(self, until: int) -> None:
        simulation = self.simulation
        while self.position < until:
            for agent in simulation.newcomers:
                self._welcome(agent)
            end = min(until, simulation.next_change)
            self._play(simulation, self.log[self.position : end], learning=True)
            self.position = end

    def _play(self, simulation: Simulation, log: Array, *, learning: bool) -> None:
        """Play the next rounds of `simulation` into `log`. No event or rewiring may lie among them."""
        scratch = np.zeros((2, self.config.game.observation_size), np.float32)
        game = Histories(**simulation.memory), simulation.committed, simulation.codes
        stage = Stage(self.rules, *game, scratch, int(simulation.keys[Stream.CHANNEL][0]), *self._keys)
        pairs = simulation.society.pairer.pairs(simulation.round, len(log)).reshape(-1, 2)
        play_rounds(log, pairs, simulation.round, stage, self.space, self.population, self.settings, learning)
        outcomes = None
        if simulation.rewiring:
            rewards = np.array([log["speaker_reward"], log["listener_reward"]])
            outcomes = Outcomes(pairs, rewards, log["speaker_action"] == log["listener_action"])
        simulation.skip_to(simulation.round + len(log), outcomes)

    @override
    @contextmanager
    def frozen(self, *, final: bool) -> Iterator[tuple[Simulation, Team]]:
        yield self.simulation, self

    @override
    def act(self, seats: Array, turn: int, observations: Array, active: Array | None) -> Array:
        choices, two_heads = np.empty(len(seats), int), self.settings.two_heads
        best_choices(self.space, self.population.parameters, seats, two_heads, self.rules, observations, choices)
        return choices

    @override
    def play_on(self, simulation: Simulation, count: int) -> Array:
        """Give the same log in the compiled loop: batches of two or three rounds would add half to a default run."""
        self._play(simulation, log := np.empty(count, ROUND), learning=False)
        return log[:, None]

    @override
    def diagnostics(self) -> dict[str, float]:
        return {"loss": float(self.population.loss.mean()), "epsilon": float(self.population.epsilon.mean())}

    @override
    def find_divergence(self) -> tuple[str, str] | None:
        # One bad entry spoils a sum, which needs no second array of this size.
        with np.errstate(all="ignore"):
            bad = ~np.isfinite(self.population.parameters.sum(axis=2))
        for agent, part in np.argwhere(bad):
            return self.names[agent], "optimiser" if part else "network"
        return None

    @override
    def weights(self) -> dict[str, Array]:
        by_agent = self._by_agent()
        return {
            f"{name}/{key}": array[agent] for agent, name in enumerate(self.names) for key, array in by_agent.items()
        }

    @override
    def start_from(self, states: Mapping[str, Mapping[str, Array]]) -> None:
        for key, array in self._by_agent().items():
            array[...] = [states[name][key] for name in self.names]

    @override
    def snapshot(self) -> dict[str, Array]:
        return prefixed("population", self.population._asdict()) | prefixed("game", self.simulation.snapshot())

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        self.simulation.restore(parts["game"])
        for name, array in self.population._asdict().items():
            if name != "frozen_from":  # That follows from the plan.
                array[...] = parts["population"][name]

    def _by_agent(self) -> dict[str, Array]:
        return {**prefixed("network", self.networks), "progress/epsilon": self.population.epsilon}

    def _welcome(self, agent: int) -> None:
        population = self.population
        if not np.isfinite(population.parameters[agent]).all():  # Its successor would hide it.
            self.check_finite()
        population.parameters[agent] = population.stored[agent] = population.updates[agent] = population.loss[agent] = 0
        population.epsilon[agent] = self.plan.options.epsilon_start
        self._draw_weights(agent, int(self.simulation.generations[agent]))

    def _draw_weights(self, agent: int, generation: int) -> None:
        rng = agent_generator(self.plan.seed, agent, generation)
        for name, array in glorot_weights(self.space.sizes.tolist(), rng).items():
            self.networks[name][agent] = array
