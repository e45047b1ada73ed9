"""Many populations of independent DQNs at once: the starting point for larger networks.

An update is one round in every population, so its work grows with the number of populations, not of agents.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import Seat, grouped, prefixed
from baselines.learners.coordination.options import BatchedDQNOptions, joint_layers
from baselines.learners.coordination.weights import glorot_weights
from baselines.learners.stacked.network import MLP, Weights
from baselines.learners.stacked.player import StackedPlayer, as_tensor
from baselines.learners.stacked.trainer import Batch, StackedTrainer
from baselines.runs.plan import Plan
from netcomm_env.core.arrays import Array


class QNetwork(MLP):
    """A value for each (message, action). It starts as the paper's networks do."""

    @override
    def first_weights(self, rng: np.random.Generator) -> Array:
        return np.concatenate([array.ravel() for array in glorot_weights(self.sizes, rng).values()])

    def best(self, weights: Weights, observations: Tensor) -> Array:
        """Return the greedy choices, shape (agents, n), for each agent's own observations, (agents, n, inputs)."""
        with torch.no_grad():
            return self(weights, observations).argmax(2).cpu().numpy()


class BatchedPlayer(StackedPlayer):
    """One seat's networks. It plays that of the population numbered `population`."""

    network: QNetwork

    def __init__(self, seat: Seat, options: BatchedDQNOptions) -> None:
        super().__init__(QNetwork(joint_layers(seat.config, options.hidden_sizes)), options)

    @override
    def act_batch(self, observations: Array) -> Array:
        inputs = as_tensor(np.asarray(observations, np.float32), self.device)
        return np.asarray(self.network.best(self.weights, inputs[None])[0])

    @override
    def act(self, observation: Array) -> int:
        return int(super().act(observation))

    @override
    def state(self) -> dict[str, Array]:
        """Return the weights as one table, shape (populations, size)."""
        return {"weights": self.rows.cpu().numpy().copy()}

    @override
    def restore(self, state: Mapping[str, Array]) -> None:
        if state["weights"].shape != self.rows.shape:
            raise ValueError(
                f"the saved weights have shape {state['weights'].shape}, and these agents {tuple(self.rows.shape)}: "
                "give the same sizes and populations as in that run"
            )
        self.rows.copy_(torch.tensor(state["weights"]))


class BatchedDQNTrainer(StackedTrainer):
    """After each round, both players take a step on their memories of (observation, choice, reward)."""

    trains_many = True
    pairs_per_update = meetings_per_pair = 1

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        network = self.stacks[0].network
        assert isinstance(network, QNetwork)
        self.network, seats = network, (self.config.n_agents, self.n_populations)
        self.memory = np.zeros((*seats, self.options.memory, network.sizes[0] + 2), np.float32)
        self.stored = np.zeros(seats, np.int64)
        self.epsilon = np.full(seats, self.options.epsilon_start)

    @override
    def loss(self, batch: Batch) -> Tensor:
        simulation, rounds, played = self.simulation, self.simulation.rounds, []
        for weights, agents in zip(batch.weights, batch.agents.T, strict=True):
            observations = simulation.observations()
            choices = self.network.best(weights, self.tensor(observations)[:, None])[:, 0]
            exploring = self.rng.random(len(choices)) < self.epsilon[agents, batch.populations]
            choices = np.where(exploring, self.rng.integers(self.network.sizes[-1], size=len(choices)), choices)
            simulation.step(choices)
            played.append(np.column_stack([observations, rounds.actions[-1]]))  # A committed agent's follow its code.
        self.logs[self.position] = simulation.game.record(rounds)
        experiences = np.concatenate([played, rounds.rewards[..., None]], axis=2)
        self._remember(batch, experiences)
        return self._error(batch, 0) + self._error(batch, 1)

    def _remember(self, batch: Batch, experiences: Array) -> None:
        """Store `experiences`, shape (roles, populations, inputs + 2), and lower ε. A frozen agent stays as it is."""
        options, learning = self.options, ~batch.frozen.T
        seats = batch.agents.T[learning], batch.populations[learning.nonzero()[1]]
        self.memory[*seats, self.stored[seats] % options.memory] = experiences[learning]
        self.stored[seats] += 1
        self.epsilon[seats] *= np.where(self.epsilon[seats] > options.epsilon_floor, options.epsilon_decay, 1)

    def _error(self, batch: Batch, side: int) -> Tensor:
        """Return the squared error of one role's players on their memories, shape (populations,)."""
        seats = batch.agents[:, side], batch.populations
        memory = self.tensor(self.memory[seats])
        chosen = self.network(batch.weights[side], memory[..., :-2]).gather(2, memory[..., -2:-1].long())[..., 0]
        filled = self.tensor(np.arange(self.options.memory) < self.stored[seats][:, None])
        return ((chosen - memory[..., -1]).square() * filled).mean(1)

    @override
    def welcome(self, agent: int) -> None:
        super().welcome(agent)
        self.memory[agent], self.stored[agent], self.epsilon[agent] = 0, 0, self.options.epsilon_start

    @override
    def act(self, seats: Array, turn: int, observations: Array, active: Array | None) -> Array:
        if len(seats) > 4 * self.n_populations:
            return super().act(seats, turn, observations, active)
        populations, agents = np.divmod(seats, self.config.n_agents)
        weights = self.network.split(self.stacks[0].take(agents * self.n_populations + populations))
        return self.network.best(weights, self.tensor(observations)[:, None])[:, 0]

    @override
    def diagnostics(self) -> dict[str, float]:
        return super().diagnostics() | {"epsilon": float(self.epsilon.mean())}

    @override
    def snapshot(self) -> dict[str, Array]:
        return super().snapshot() | prefixed("replay", {name: table.copy() for name, table in self._tables.items()})

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        for name, saved in grouped(snapshot)["replay"].items():
            self._tables[name][...] = saved

    @property
    def _tables(self) -> dict[str, Array]:
        return {"memory": self.memory, "stored": self.stored, "epsilon": self.epsilon}
