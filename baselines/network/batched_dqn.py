"""Many populations of independent DQNs at once, on the vector view: the starting point for larger networks.

Every agent of every population has a row in one table of weights. A turn gathers the rows of the
agents at play, so the work of a round grows with the number of populations, not of agents.
"""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import PlayOnly, Seat, agent_generator
from baselines.network.options import BatchedDQNOptions, joint_layers
from baselines.network.seats import glorot_weights
from baselines.network.trainer import NetworkTrainer
from baselines.runs.plan import Plan
from baselines.torch_tools import checked_device, isolated
from netcomm_env.batch import Batch
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array, means
from netcomm_env.graphs import agent_names
from netcomm_env.metrics.sampling import sampling_notes
from netcomm_env.rules import ROUND
from netcomm_env.vector import NetworkVectorView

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


class BatchedDQNTrainer(NetworkTrainer):
    """Metrics are means over populations. Population i plays the game of `seed * populations + i`."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.options: BatchedDQNOptions = plan.learner
        count, n_agents = self.options.populations, self.config.n_agents
        self.device = checked_device(self.options.device)
        self.game = Batch(self.config, count)
        self.env = NetworkVectorView(self.game)
        first = plan.seed * count  # So that runs with different seeds share no game.
        self.observations, self.info = self.env.reset(seed=first)
        self.logs = np.empty((plan.rounds, count), ROUND)
        self.log = self.logs[:, 0]
        self.rng = streams.generator(plan.seed, streams.Stream.LEARNERS)
        self.sizes = joint_layers(self.config, self.options.hidden_sizes)
        self.first_rows = np.arange(count) * n_agents

        generators = (agent_generator(first + game, agent) for game in range(count) for agent in range(n_agents))
        self.table = self._tensor(np.stack([self._first_weights(rng) for rng in generators]))
        self.moments = torch.zeros(2, *self.table.shape, device=self.device)
        self.memory = torch.zeros(len(self.table), self.options.memory, self.sizes[0] + 2, device=self.device)
        self.stored = np.zeros(len(self.table), np.int64)
        self.epsilon = np.full(len(self.table), self.options.epsilon_start)

    @classmethod
    @override
    def isolation(cls) -> AbstractContextManager[Any]:
        return isolated()

    @override
    def advance(self, until: int) -> None:
        for index in range(self.position, until):
            self._update(*self._play_round(explore=True))
            self.logs[index] = self.game.records
        self.position = until

    @override
    def play_greedily(self) -> Array:
        rounds = np.empty((self.greedy_rounds, self.options.populations), ROUND)
        for index in range(len(rounds)):
            self._play_round(explore=False)
            rounds[index] = self.game.records
        return rounds

    @override
    def greedy_choices(self, population: int, agent: int, observations: Array) -> Array:
        weights = self.table[int(self.first_rows[population]) + agent]
        return q_values(weights[None], self._tensor(observations)[None], self.sizes)[0].argmax(1).cpu().numpy()

    @override
    def measure(self) -> dict[str, float]:
        return means([self.running_metrics(log) for log in self.logs[: self.position].T])

    @override
    def summarize(self) -> dict[str, Any]:
        games = zip(self.logs[: self.position].T, self.play_greedily().T, strict=True)
        each = [self.final_metrics(population, *logs) for population, logs in enumerate(games)]
        note = f"Metrics are means over {len(each)} populations. The log, graph and pictures are the first one's."
        return {"metrics": means(each), "populations": each, "notes": [*sampling_notes(self.config.n_agents), note]}

    @override
    def weights(self) -> dict[str, Array]:
        by_agent = self.table.cpu().numpy().reshape(self.options.populations, self.config.n_agents, -1).swapaxes(0, 1)
        return {f"{name}/weights": rows for name, rows in zip(agent_names(len(by_agent)), by_agent, strict=True)}

    def _play_round(self, *, explore: bool) -> tuple[Array, Array]:
        """Return the rows of the speakers then the listeners, and their (observation, choice, reward)."""
        rows, experiences = [], []
        for _ in range(2):
            rows.append(self.first_rows + self.info["agent"])
            values = q_values(self.table[self._tensor(rows[-1])], self._tensor(self.observations)[:, None], self.sizes)
            choices = values[:, 0].argmax(1).cpu().numpy()
            if explore:
                exploring = self.rng.random(len(choices)) < self.epsilon[rows[-1]]
                choices = np.where(exploring, self.rng.integers(self.sizes[-1], size=len(choices)), choices)
            experiences.append(np.column_stack([self.observations, choices]))
            self.observations, *_, self.info = self.env.step(choices)
        rewards = np.concatenate([self.info["speaker_reward"], self.info["listener_reward"]])
        return np.concatenate(rows), np.column_stack([np.concatenate(experiences), rewards]).astype(np.float32)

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
        (gradient,) = torch.autograd.grad(((chosen - batch[..., -1]) ** 2 * filled).mean(1).sum(), weights)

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
