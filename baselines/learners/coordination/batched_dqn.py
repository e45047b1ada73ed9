"""Many populations of independent DQNs at once: the starting point for larger networks.

Every agent of every population has a row in one table of weights. A turn gathers the rows of the
agents at play, so the work of a round grows with the number of populations, not of agents.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import PlayOnly, Seat, agent_generator
from baselines.learners.coordination.options import BatchedDQNOptions, joint_layers
from baselines.learners.coordination.weights import glorot_weights
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from baselines.torch_tools import checked_device
from netcomm_env import FrozenAgents, History
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.games.coordination.rules import ROUND
from netcomm_env.simulation import Simulation

_BETAS, _ADAM_EPSILON = (0.9, 0.999), 1e-8


def q_values(weights: Tensor, observations: Tensor, sizes: Sequence[int]) -> Tensor:
    """Apply flat networks, shape (networks, length), to their own batches, shape (networks, batch, inputs)."""
    layers = list(itertools.pairwise(sizes))
    parts = iter(weights.split([n for inputs, outputs in layers for n in (outputs * inputs, outputs)], dim=1))
    values = observations
    for depth, (inputs, outputs) in enumerate(layers):
        matrix, bias = next(parts).view(-1, outputs, inputs), next(parts)[:, None]
        values = torch.baddbmm(bias, values.relu() if depth else values, matrix.transpose(1, 2))
    return values


class BatchedDQNTrainer(Trainer):
    """Metrics are means over populations. Population i plays the game of `seed * populations + i`."""

    trains_many = True

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.options: BatchedDQNOptions = plan.options
        count, n_agents = self.options.populations, self.config.n_agents
        self.device = checked_device(self.options.device)
        self.simulation = Simulation(self.config, count)
        first = plan.seed * count  # So that runs with different seeds share no game.
        self.simulation.reset(first)
        self.logs = np.empty((plan.rounds, count), ROUND)
        self.log = self.logs[:, 0]
        self.rng = streams.generator(plan.seed, streams.Stream.LEARNERS)
        self.sizes = joint_layers(self.config, self.options.hidden_sizes)

        generators = (agent_generator(first + game, agent) for game in range(count) for agent in range(n_agents))
        self.table = self._tensor(np.stack([self._first_weights(rng) for rng in generators]))
        self.moments = torch.zeros(2, *self.table.shape, device=self.device)
        self.memory = torch.zeros(len(self.table), self.options.memory, self.sizes[0] + 2, device=self.device)
        self.stored = np.zeros(len(self.table), np.int64)
        self.epsilon = np.full(len(self.table), self.options.epsilon_start)
        self.loss = torch.zeros(())

    @override
    def advance(self, until: int) -> None:
        for index in range(self.position, until):
            self.logs[index], rows, experiences = self.play_round(self.simulation, explore=True)
            self._update(rows, experiences)
        self.position = until

    @override
    def histories(self) -> list[History]:
        logs = enumerate(self.logs[: self.position].T)
        return [History.of(self.simulation, log, copy)._replace(seed=self.plan.seed) for copy, log in logs]

    @override
    @contextmanager
    def frozen(self, calls: float, *, final: bool) -> Iterator[list[FrozenAgents]]:
        played: list[Array] = []
        yield [_FrozenPopulation(self, calls, copy, played) for copy in range(self.options.populations)]

    @override
    def diagnostics(self) -> dict[str, float]:
        return {"loss": float(self.loss), "epsilon": float(self.epsilon.mean())}

    @override
    def notes(self) -> list[str]:
        count = self.options.populations
        return [f"Metrics are means over {count} populations. The log, graph and pictures are the first one's."]

    @override
    def weights(self) -> dict[str, Array]:
        by_agent = self.table.cpu().numpy().reshape(self.options.populations, self.config.n_agents, -1).swapaxes(0, 1)
        return {f"{name}/weights": rows for name, rows in zip(self.config.roster.names, by_agent, strict=True)}

    @override
    def start_from(self, states: Mapping[str, Mapping[str, Array]]) -> None:
        by_population = np.stack([states[name]["weights"] for name in self.config.roster.names], axis=1)
        self.table = self._tensor(by_population.reshape(self.table.shape))

    def play_round(self, simulation: Simulation, *, explore: bool) -> tuple[Array, Array, Array]:
        """Return a round's log, the speakers' rows then the listeners', and their (observation, choice, reward)."""
        rounds, experiences = simulation.rounds, []
        for rows in rounds.seats.T:
            observations = simulation.observations()
            values = q_values(self.table[self._tensor(rows)], self._tensor(observations)[:, None], self.sizes)
            choices = values[:, 0].argmax(1).cpu().numpy()
            if explore:
                exploring = self.rng.random(len(choices)) < self.epsilon[rows]
                choices = np.where(exploring, self.rng.integers(self.sizes[-1], size=len(choices)), choices)
            experiences.append(np.column_stack([observations, choices]))
            simulation.step(choices)
        table = np.column_stack([np.concatenate(experiences), rounds.rewards.ravel()]).astype(np.float32)
        return simulation.game.record(rounds), rounds.seats.T.ravel(), table

    def _update(self, rows: Array, experiences: Array) -> None:
        """Store one experience for each of `rows`, and take one step on each one's memory."""
        options, index = self.options, self._tensor(rows)
        self.memory[index, self._tensor(self.stored[rows] % options.memory)] = self._tensor(experiences)
        self.stored[rows] += 1
        self.epsilon[rows] *= np.where(self.epsilon[rows] > options.epsilon_floor, options.epsilon_decay, 1)
        steps = self._tensor(self.stored[rows])[:, None]

        batch, weights = self.memory[index], self.table[index].requires_grad_()
        chosen = q_values(weights, batch[..., :-2], self.sizes).gather(2, batch[..., -2:-1].long())[..., 0]
        filled = torch.arange(options.memory, device=self.device) < steps
        losses = ((chosen - batch[..., -1]) ** 2 * filled).mean(1)
        (gradient,), self.loss = torch.autograd.grad(losses.sum(), weights), losses.detach().mean()

        # Adam by hand: PyTorch's would also move the agents that did not play, and has one step count for all.
        mean = self.moments[0, index].lerp_(gradient, 1 - _BETAS[0])
        square = self.moments[1, index].lerp_(gradient.square(), 1 - _BETAS[1])
        self.moments[0, index] = torch.nn.functional.hardshrink(mean, 1e-30)  # Subnormal floats are slow.
        self.moments[1, index] = square.clamp_(min=1e-30)
        scale = (square / (1 - _BETAS[1] ** steps)).sqrt_().add_(_ADAM_EPSILON).mul_(1 - _BETAS[0] ** steps)
        self.table[index] = weights.detach().addcdiv_(mean, scale, value=-options.learning_rate)

    def _first_weights(self, rng: np.random.Generator) -> Array:
        return np.concatenate([array.ravel() for array in glorot_weights(self.sizes, rng).values()])

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)


class _FrozenPopulation(FrozenAgents):
    """One of the populations. They all play on together, into the list `played` that they share."""

    def __init__(self, trainer: BatchedDQNTrainer, calls: float, copy: int, played: list[Array]) -> None:
        super().__init__(trainer.simulation, None, calls=calls, copy=copy)
        self._trainer, self._played = trainer, played

    @override
    def choose(self, agent: int, side: int, observations: Array) -> Array:
        weights = self._trainer.table[self.copy * self.config.n_agents + agent]
        values = q_values(weights[None], weights.new_tensor(observations)[None], self._trainer.sizes)
        return values[0].argmax(1).cpu().numpy()

    @override
    def play_on(self, count: int) -> Array:
        if not self._played:
            simulation = self.simulation.fork()
            self._played.append(
                np.array([self._trainer.play_round(simulation, explore=False)[0] for _ in range(count)])
            )
        return self._played[0][:, self.copy]


class BatchedPlayer(PlayOnly):
    """One seat's trained networks. It plays that of the population numbered `population`."""

    def __init__(self, seat: Seat, options: BatchedDQNOptions) -> None:
        self.sizes = joint_layers(seat.config, options.hidden_sizes)
        self.population = 0

    @override
    def act(self, observation: Array) -> int:
        inputs = torch.as_tensor(observation, dtype=torch.float32)[None, None]
        return int(q_values(self.weights[self.population][None], inputs, self.sizes).argmax())

    @override
    def restore(self, state: Mapping[str, Array]) -> None:
        self.weights = torch.tensor(state["weights"])
