"""`StackedTrainer`: the loop over updates. A subclass gives the loss of a batch of meetings."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import agent_generator, generator_state, grouped, prefixed, restore_generator
from baselines.learners.stacked.network import Weights
from baselines.learners.stacked.player import as_tensor
from baselines.learners.stacked.stack import Stack
from baselines.runs.learner import Ability
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from baselines.torch_tools import checked_device
from netcomm_env import Game, History
from netcomm_env.core import streams, tokens
from netcomm_env.core.arrays import Array
from netcomm_env.evaluation.teams import Team
from netcomm_env.recording import log_dtype
from netcomm_env.simulation import Simulation
from netcomm_env.society.rewiring import Outcomes


class Batch(NamedTuple):
    """The pairs of one update, in all populations. Each pair plays `meetings` rounds."""

    weights: tuple[Weights, Weights]
    """For each role, its players' weights, each of shape (pairs, ...)."""
    agents: Array
    """The two players' numbers, shape (pairs, 2)."""
    populations: Array
    """Each pair's population, shape (pairs,)."""
    meetings: int
    frozen: Array
    """Which of the players have stopped learning, bool (pairs, 2)."""


class StackedTrainer(Trainer, Team):
    """Trains agents that are `StackedPlayer`s, with options that are `StackedOptions`.

    An update draws `pairs_per_update` pairs in each population, and each pair meets `meetings_per_pair` times.
    Every agent that played then takes one step. Population i plays the game of `seed * populations + i`.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.options, self.n_populations = plan.options, plan.options.populations
        self.trains_many = self.trains_many or self.n_populations > 1
        self.device, roster = checked_device(self.options.device), self.config.roster
        self.first_seed = plan.seed * self.n_populations  # So that runs with different seeds share no game.
        self.simulation = Simulation(self.config, self.n_populations)
        self.simulation.reset(self.first_seed)
        self.rng = streams.generator(plan.seed, streams.Stream.LEARNERS)
        """For all chance in training. NumPy makes it, so a run draws the same numbers on any device."""
        self.latest: dict[str, Tensor | float] = {}
        """Values of the last update to report. A subclass may add its own, detached."""
        self.logs = np.empty((0 if self.log is None else plan.rounds, self.n_populations), log_dtype(self.config.game))
        """A subclass fills this, shape (rounds, populations), if the game reports its training."""
        self.log = None if self.log is None else self.logs[:, 0]

        self.agents, self.stacks = {}, list[Stack]()
        for seat in plan.seats(self.agents):
            player = self.agents[seat.name] = plan.make_agent(seat)
            if seat.number % roster.n_nodes == 0:
                self.stacks.append(Stack(player.network, roster.n_nodes * self.n_populations, self.device))
            player.rows = self.stacks[-1].weights[self._rows_of(seat.number)]
            self._renew(seat.number, generation=0)

        own_rates = plan.run.rates(roster)
        self._rates = np.array([own_rates.get(number, self.options.learning_rate) for number in range(len(roster))])
        self._frozen_from = plan.run.frozen_from(roster, plan.rounds)
        self.simulation.pairs_drawn = self._unlearned = 0
        self._outcomes: Outcomes | None = None
        # Once glibc has freed a block this large, it keeps smaller ones for the next update, with no page faults.
        np.empty(30 * 2**20, np.uint8)

    # What a subclass gives.

    @property
    def pairs_per_update(self) -> int:
        """How many pairs each population draws for an update: by default, one for each node."""
        return self.config.n_agents

    @property
    def meetings_per_pair(self) -> int:
        """How often each of those pairs meets: by default, the option `batch_size`."""
        return int(self.options.batch_size)

    @property
    def rate_factor(self) -> float:
        """The factor on all learning rates at `position`."""
        return 1.0

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """Play the batch, and return each pair's loss, that of both players together: shape (pairs,)."""

    def welcome(self, agent: int) -> None:
        """Put a newcomer in a seat of every population. A subclass that keeps more for each agent clears it too."""
        self.check_finite()  # A successor would hide it.
        self._renew(agent, int(self.simulation.generations[agent]))
        for stack in self.stacks if self.options.reset_optimizers else ():
            stack.reset_adam(slice(None))

    def tensor(self, array: Array) -> Tensor:
        """Return `array` on the device, with floats as float32."""
        return as_tensor(array, self.device)

    def transmit(self, sent: Array) -> Array:
        """Return what is heard of messages, shape (n, message_length), in a game whose messages are tokens."""
        game = self.config.game
        if not game.message_noise:
            return tokens.ended(game, sent)
        return tokens.transmit(game, sent, self.rng.random((len(sent), 2 * game.message_length)))

    def report(self, batch: Batch, scores: Tensor, sent: Array | Tensor) -> None:
        """Tell a rewiring how the batch went. `loss` must call this, unless it plays its rounds in `simulation`.

        `scores` has shape (pairs, ...). `sent` is the messages, (n, message_length), or else each pair's mean cost.
        Every round of a pair counts with the pair's mean, since a learner may try several answers to one message.
        """
        if not self.simulation.rewiring:
            return
        costs = sent.detach().cpu().numpy() if isinstance(sent, Tensor) else tokens.cost(self.config.game, sent)
        score, cost = (each.reshape(len(scores), -1).mean(1) for each in (scores.detach().cpu().numpy(), costs))
        rows = np.arange(len(scores)).reshape(-1, self.n_populations).repeat(batch.meetings, axis=0).ravel()
        reward = (score - cost)[rows]
        has_own_score = type(self.config.game).score is not Game.score
        nodes = (batch.agents - self.config.roster.offsets)[rows]
        self._outcomes = Outcomes(nodes, np.array([reward, reward]), score[rows] if has_own_score else reward)

    # The loop.

    @override
    def advance(self, until: int) -> None:
        simulation = self.simulation
        self.position, self._unlearned = self.position - self._unlearned, 0
        with _subnormals_flushed():
            while self.position < until:
                for agent in simulation.newcomers if simulation.round == self.position else ():
                    self.welcome(agent)
                room = self._next_change() - self.position
                count = min(self.meetings_per_pair, room)
                n_pairs = min(self.pairs_per_update, room // count)
                if self.position + n_pairs * count > self.plan.rounds:
                    # The run ends within this update, which is left for a longer run to make whole.
                    self.position, self._unlearned = self.plan.rounds, self.plan.rounds - self.position
                    return
                self._update(simulation.society.pairer.pairs(drawn := simulation.pairs_drawn or 0, n_pairs), count)
                self.position, simulation.pairs_drawn = self.position + n_pairs * count, drawn + n_pairs
                is_due = simulation.rewiring or self.position >= min(simulation.next_change, until)
                if simulation.round != self.position and is_due:
                    simulation.skip_to(self.position, self._outcomes)

    def _next_change(self) -> int:
        """Return the next round that no update may reach across."""
        stops = self._frozen_from[self._frozen_from > self.position]
        change = int(stops.min(initial=self.simulation.next_change))
        # A shorter last update would set this run apart from a longer one. But a log needs every round played.
        may_go_on = Ability.LONGER_RUNS in self.plan.main.learner.abilities and self.log is None
        return change if may_go_on else min(change, self.plan.rounds)

    def _update(self, nodes: Array, count: int) -> None:
        """Train the pairs of `nodes`, shape (pairs in each population, populations, 2)."""
        populations = np.tile(np.arange(self.n_populations), len(nodes))
        nodes = nodes.reshape(-1, 2).astype(np.int64)
        agents, rows = nodes + self.config.roster.offsets, nodes * self.n_populations + populations[:, None]
        frozen = self.position >= self._frozen_from[agents]
        rates = self._rates[agents] * ~frozen * self.rate_factor
        stacks = self.stacks[0], self.stacks[-1]
        weights = [stack.network.split(stack.take(rows[:, side])) for side, stack in enumerate(stacks)]
        learning = [side for side in (0, 1) if rates[:, side].any()]
        for part in (part for side in learning for part in weights[side].values()):
            part.requires_grad_()

        losses = self.loss(Batch((weights[0], weights[1]), agents, populations, count, frozen))
        self.latest["loss"] = losses.detach().mean()
        if losses.requires_grad:
            losses.sum().backward()
        for stack in self.stacks:  # An agent that had both roles still takes one step.
            if sides := [side for side in learning if stacks[side] is stack]:
                gradients = stack.gradients([weights[side] for side in sides])
                stack.step(rows[:, sides].T.ravel(), gradients, rates[:, sides].T.ravel())

    def _rows_of(self, agent: int) -> slice:
        node = agent % self.config.n_agents
        return slice(node * self.n_populations, (node + 1) * self.n_populations)

    def _renew(self, agent: int, generation: int) -> None:
        stack, rows = self.stacks[self.config.side_of(agent)], self._rows_of(agent)
        generators = (agent_generator(self.first_seed + i, agent, generation) for i in range(self.n_populations))
        stack.weights[rows] = self.tensor(np.stack([stack.network.first_weights(rng) for rng in generators]))
        stack.reset_adam(rows)

    # Measuring and saving.

    @override
    def histories(self) -> list[History]:
        logs = enumerate(self.logs[: self.position].T)
        return [self.evaluation.history(self.simulation, log, copy) for copy, log in logs]

    @override
    @contextmanager
    def frozen(self, *, final: bool) -> Iterator[tuple[Simulation, Team]]:
        yield self.simulation, self

    @override
    def act(self, seats: Array, turn: int, observations: Array, active: Array | None) -> Array:
        game, names = self.config.game, self.config.roster.names
        actions = game.action_batches[game.sides[turn]].no_actions(len(seats))
        for seat in np.unique(seats).tolist():
            player = self.agents[names[seat % len(names)]].in_population(seat // len(names))
            actions[seats == seat] = player.act_batch(observations[seats == seat])
        return actions

    @override
    def diagnostics(self) -> dict[str, float]:
        return {name: float(value) for name, value in sorted(self.latest.items())}

    @override
    def notes(self) -> list[str]:
        count = self.n_populations
        many = f"Metrics are means over {count} populations. The log, graph and pictures are the first one's."
        short = f"The last {self._unlearned:,} rounds did not fill an update, so nothing was learned from them."
        return [many] * self.trains_many + [short] * bool(self._unlearned)

    @override
    def snapshot(self) -> dict[str, Array]:
        own = {
            "rng": generator_state(self.rng),
            "counts": np.array([self.simulation.pairs_drawn, self._unlearned]),
            # The run itself keeps the first population's log.
            "logs": np.frombuffer(self.logs[: self.position, 1:].tobytes(), np.uint8),
        }
        state = prefixed("trainer", own) | prefixed("simulation", self.simulation.snapshot())
        for number, stack in enumerate(self.stacks):
            state |= prefixed(f"stack_{number}", stack.state())
        return state | prefixed("latest", {name: np.array(value) for name, value in self.diagnostics().items()})

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        restore_generator(self.rng, parts["trainer"]["rng"])
        self.simulation.pairs_drawn, self._unlearned = parts["trainer"]["counts"].tolist()
        others = self.logs[: self.position, 1:]
        others[...] = np.frombuffer(parts["trainer"]["logs"].tobytes(), others.dtype).reshape(others.shape)
        self.simulation.restore(parts["simulation"])
        for number, stack in enumerate(self.stacks):
            stack.restore(parts[f"stack_{number}"])
        self.latest = {name: value.item() for name, value in parts.get("latest", {}).items()}


@contextmanager
def _subnormals_flushed() -> Iterator[None]:
    """Count the tiniest floats as 0 for a while. Adam's moments decay into them, and they are many times slower."""
    was_flushing = bool(torch.tensor(1e-30) * 1e-10 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
