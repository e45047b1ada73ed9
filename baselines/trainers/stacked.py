"""`StackedTrainer`: the loop over an algorithm's updates."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from baselines.agent import agent_generator, grouped, prefixed
from baselines.algorithm import Algorithm, Reports, Turn
from baselines.networks.modules import Stacked
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from baselines.torch_tools import checked_device, seed_generators
from baselines.trainers.imitation import lessons
from baselines.trainers.player import Player
from baselines.trainers.playing import Stage
from baselines.trainers.replay import Replay, Table
from baselines.trainers.stack import Stack
from netcomm_env import Config, History
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.evaluation.teams import Team
from netcomm_env.recording import log_dtype
from netcomm_env.simulation import Simulation

_TRIAL_ROUNDS = 8


class StackedTrainer(Trainer):
    """An update plays `n_agents` * `batch_size` consecutive rounds, and then each agent that played takes its steps.

    Population i plays the game of `seed * populations + i`, so that runs with different seeds share no game.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.algorithm: Algorithm = plan.options
        roster, count = self.config.roster, self.algorithm.populations
        self.trains_many, self.device = count > 1, checked_device(self.algorithm.device)
        self.simulation = self.new_simulation(self.training_config())
        self.logs = np.empty((0 if self.log is None else plan.rounds, count), log_dtype(self.config.game))
        self.log = None if self.log is None else self.logs[:, 0]

        nodes = np.arange(len(roster)) % roster.n_nodes * (not self.algorithm.share_weights)
        self._rows = nodes * count + np.arange(count)[:, None]
        """Each agent's row in the stack of its kind, shape (populations, agents)."""
        self.agents, self.stacks = {}, list[Stack]()
        for seat in plan.seats(self.agents):
            self._seat(seat.number, self.agents.setdefault(seat.name, plan.make_agent(seat)))
        networks, weights = [stack.network for stack in self.stacks], [stack.weights for stack in self.stacks]
        self.stage = Stage(self.simulation.config, self.algorithm, networks, weights, self._rows.take)
        self.stage.experience = [stack.experience for stack in self.stacks]
        self._replay = Replay(self.algorithm.memory * roster.n_nodes, count, self.device)

        rates = plan.run.rates(roster)
        self._rates = np.array([rates.get(number, self.algorithm.learning_rate) for number in range(len(roster))])
        self._frozen_from, self._unlearned = plan.run.frozen_from(roster, plan.rounds), 0
        self._latest, self._welcomed = Reports(), -1
        if self.algorithm.share_weights:
            self._check_sharing()
        self._try_out()
        # Once glibc has freed a block this large, it keeps smaller ones for the next update, with no page faults.
        np.empty(30 * 2**20, np.uint8)

    def training_config(self) -> Config[Any]:
        """Return the environment that is trained in."""
        return self.config

    @override
    def advance(self, until: int) -> None:
        simulation, samples = self.simulation, self.algorithm.samples
        self.position, self._unlearned = self.position - self._unlearned, 0
        with _subnormals_flushed():
            while self.position < until and not self.has_ended:
                if simulation.newcomers and self._welcomed < self.position:
                    self._change_agents()
                start, stops = self.position, self._frozen_from[self._frozen_from > self.position]
                end = start - start % samples + self.config.n_agents * self.algorithm.batch_size
                end = min(end, int(stops.min(initial=simulation.next_change)))
                if end <= self.plan.rounds:
                    self._update(simulation, end - start)
                    self.position = self._last_round(end)
                    continue
                # The run ends within this update, which is left for a longer run to make whole. Its log is that run's.
                if self.log is not None:
                    self._play(simulation.fork(), end - start)
                self.position = self._last_round(self.plan.rounds)
                self._unlearned = self.position - start

    def _last_round(self, end: int) -> int:
        """Return `end`, unless one of the rounds just played is one that ends a run of this game."""
        column = self.config.game.stop_column
        ends = np.flatnonzero(self.logs[self.position : end, 0][column]) if column else np.empty(0)
        return self.position + int(ends[0]) + 1 if len(ends) else end

    def _play(self, simulation: Simulation, count: int) -> tuple[Table, list[Any]]:
        """Play and log an update's rounds. Its draws depend on its first round alone, so a resume needs no state."""
        stage, start = self.stage, simulation.round
        self._seed(0)
        stage.progress, stage.round, stage.reports = start / self.plan.rounds, start, {}
        stage.frozen = frozen if (frozen := self._frozen_from <= start).any() else None
        is_recorded = self.algorithm.acts_with_gradient and not (simulation.memory or self.algorithm.memory)
        stage.weights = [stack.weights.detach().requires_grad_() for stack in self.stacks]
        with torch.set_grad_enabled(is_recorded):
            table, batches = stage.explore(simulation, count)
        if self.log is not None and not stage.checks:
            log = np.concatenate([simulation.game.record(rounds) for rounds in batches]).reshape(count, -1)
            self.logs[start : start + count] = log[: self.plan.rounds - start]
        return table, batches

    def _update(self, simulation: Simulation, count: int) -> None:
        algorithm, start = self.algorithm, simulation.round
        table, batches = self._play(simulation, count)
        rates = self._rates_of(table) if not self.stage.checks else []
        order, self._latest = None, self.stage.reports
        if algorithm.samples > 1 and (simulation.n_games > 1 or start % algorithm.samples or count % algorithm.samples):
            # Each population's rounds come in a row, in whole groups of samples. An event may have cut one short.
            whole = range(-start % algorithm.samples, count - (start + count) % algorithm.samples)
            order = (np.array(whole, int) * simulation.n_games + np.arange(simulation.n_games)[:, None]).ravel()
            table = {name: rows[order] for name, rows in table.items()}
        if algorithm.memory and not self.stage.checks:
            self._replay.add(table)
            batches = []
        for epoch in range(algorithm.epochs if order is None or len(order) else 0):
            if epoch or not batches:
                table = self._again(table)
            turns = self.stage.turns(table, batches, order)
            self._descend(self._loss(turns, table), rates)
            table |= {f"{turn.number}/kept/{name}": rows for turn in turns for name, rows in turn.kept.items()}

    def _again(self, table: Table) -> Table:
        """Return the rounds of a further step: a sample of the memory, or the same ones with no gradient."""
        if self.algorithm.memory and not self.stage.checks:
            return self._replay.sample(self.config.n_agents * self.algorithm.replay_size)
        return {name: rows.detach() for name, rows in table.items()}

    def _loss(self, turns: list[Turn], table: Table) -> Tensor:
        """Return the sum of all agents' losses, less those of skipped turns and of committed agents."""
        given, title = self.algorithm.loss(turns), f"{type(self.algorithm).__name__}.loss"
        losses: list[Any] = list(given) if isinstance(given, Iterable) and getattr(given, "ndim", 2) > 1 else [given]
        shapes = [tuple(loss.shape) if torch.is_tensor(loss) else type(loss).__name__ for loss in losses]
        if shapes != [(len(turns[0]),)] * len(turns):
            raise ValueError(
                f"{title} must give each of the {len(turns)} turns a tensor of shape ({len(turns[0])},), with a loss "
                f"for every row and no mean over them, not {shapes}"
            )
        total = sum(torch.where(table[f"{number}/learns"], loss, 0).sum() for number, loss in enumerate(losses))
        assert isinstance(total, Tensor)
        turns[0].report(loss=total.detach() / len(turns[0]))
        return total / self.algorithm.batch_size

    def _descend(self, loss: Tensor, rates: list[Array]) -> None:
        weights = self.stage.weights
        slopes = torch.autograd.grad(loss, weights, allow_unused=True) if loss.requires_grad else [None] * len(weights)
        for kind, slope in zip(self.config.roster.kinds, slopes, strict=True):
            if slope is None:
                raise ValueError(
                    f"{type(self.algorithm).__name__}.loss has no gradient for the {kind}s: call turn.network in it, "
                    "and do not detach its outputs. What act has kept has no gradient"
                )
        for stack, slope, own in zip(self.stacks, slopes, rates, strict=False):
            assert slope is not None
            stack.step(slope, own)

    def _rates_of(self, table: Table) -> list[Array]:
        """Count the choices of an update, and return each stack's rates: 0 for a row that is not to move."""
        turns = range(len(self.config.game.turns))
        seats = torch.cat([table[f"{turn}/seats"][table[f"{turn}/learns"]] for turn in turns]).cpu().numpy()
        counts = np.bincount(seats, minlength=self._rows.size).reshape(self._rows.shape)
        counts *= self._frozen_from > self.position
        factor, each = self.algorithm.rate_factor(self.stage.progress), []
        for stack, agents in zip(self.stacks, np.split(np.arange(len(self._rates)), len(self.stacks)), strict=True):
            rows, rates = self._rows[:, agents], np.zeros(len(stack.weights))
            made = np.bincount(rows.ravel(), counts[:, agents].ravel(), len(rates)).astype(np.int64)
            rates[rows] = self._rates[agents] * factor
            stack.experience += made
            each.append(rates * (made > 0))
        return each

    def _try_out(self) -> None:
        """Play a few rounds on the side and take no step, so that a fault in a user's code is named before training."""
        self.stage.checks, trial = True, self.simulation.fork()
        trial.next_change = trial.round + (count := _TRIAL_ROUNDS * self.algorithm.samples)
        self._update(trial, count)
        self.stage.checks, self._latest = False, {}
        self.stage.play(self.simulation.fork(), _TRIAL_ROUNDS)
        if any(event.imitation for event in self.config.events):
            table, batches = next(lessons(self.simulation, self.stage, self._teacher(), [0], count, self.algorithm))
            taught = tuple(
                name.replace("learns", "answers") for name in table if "/learns" in name and table[name].any()
            )
            losses = []
            for own in (table, {name: rows for name, rows in table.items() if not name.startswith(taught)}):
                self._seed(2)
                losses.append(self._loss(self.stage.turns(own, batches, None), own).item())
            if losses[0] == losses[1]:
                raise ValueError(
                    f"imitation needs a loss that learns from turn.answers, which {self.plan.algo} lacks here: "
                    "use ppo, reinforce or gumbel, with the listener_loss cross-entropy"
                )

    def _check_sharing(self) -> None:
        if any(event.replace for event in self.config.events):
            raise ValueError("a newcomer needs weights of its own: leave out share_weights, or the schedule's replace")
        for name, values in {"frozen": self._frozen_from, "learning_rates": self._rates}.items():
            if np.ptp(values.reshape(len(self.stacks), -1), axis=1).any():
                raise ValueError(
                    f"with share_weights a role has one network, so {name} must treat all its agents alike"
                )

    def _seed(self, purpose: int) -> None:
        seed = streams.key(self.plan.seed, streams.Stream.LEARNERS, self.position, purpose)
        # Seeding Python's and NumPy's generators too takes a share of a short update.
        (seed_generators if self.plan.main.learner.is_users else torch.default_generator.manual_seed)(seed)
        if self.device.type != "cpu":
            torch.manual_seed(seed)  # It is slower, since it seeds every kind of device.

    def new_simulation(self, config: Config[Any]) -> Simulation:
        """Return the games of all populations, at their start."""
        simulation = Simulation(config, self.algorithm.populations)
        simulation.samples, simulation.skips_turns = self.algorithm.samples, False
        simulation.reset(self.plan.seed * self.algorithm.populations)
        return simulation

    def _seat(self, agent: int, player: Player) -> None:
        if agent % self.config.n_agents == 0:
            self.stacks.append(Stack(player.networks, int(self._rows.max()) + 1, self.device))
        elif player.networks.parts != (form := self.stacks[-1].network).parts:
            raise ValueError("make_network gives two agents of one role other layers: all of a role need the same")
        else:
            for first_one, own in zip(form.members.values(), player.networks.members.values(), strict=True):
                if isinstance(first_one, Stacked) and isinstance(own, Stacked):
                    first_one.peers.append(own)
        first = int(self._rows[0, agent])
        player.rows = self.stacks[-1].weights[first : first + self.algorithm.populations]
        if first or agent % self.config.n_agents == 0:
            self._renew(agent, player)

    def _teacher(self) -> Stage:
        """Return the agents as they are now, apart from any later change."""
        networks, weights = [stack.network for stack in self.stacks], [stack.weights.clone() for stack in self.stacks]
        return Stage(self.simulation.config, self.algorithm, networks, weights, self._rows.take)

    def _change_agents(self) -> None:
        """Seat the newcomers, and let those who speak first imitate their predecessors where the event says so."""
        events, self._welcomed = [event for event in self.simulation.latest_events if event.imitation], self.position
        teacher = self._teacher() if events else self.stage
        for agent in self.simulation.newcomers:
            self._welcome(agent)
        self._seed(2)
        self.stage.progress, self.stage.reports = self.position / self.plan.rounds, {}
        for event in events:
            pupils = [agent for agent in event.replace if agent < self.config.n_agents]
            for table, batches in lessons(
                self.simulation, self.stage, teacher, pupils, event.imitation, self.algorithm
            ):
                self._descend(self._loss(self.stage.turns(table, batches, None), table), self._rates_of(table))

    def _welcome(self, agent: int) -> None:
        """Put a newcomer in a seat of every population."""
        self.check_finite()  # A successor would hide it.
        self._renew(agent, self.agents[self.config.roster.names[agent]])
        self._replay.forget(agent, len(self.config.roster))
        for stack in self.stacks if self.algorithm.reset_optimizers else ():
            stack.reset_adam(slice(None))

    def _renew(self, agent: int, player: Player) -> None:
        stack, first = self.stacks[self.config.side_of(agent)], int(self._rows[0, agent])
        generation = int(self.simulation.generations[agent])
        generators = (agent_generator(seed, agent, generation) for seed in self.simulation.society.seeds)
        player.rows.copy_(torch.as_tensor(np.stack([player.networks.first_weights(rng) for rng in generators])))
        stack.reset_adam(rows := slice(first, first + self.algorithm.populations))
        stack.experience[rows] = 0

    # Measuring and saving.

    @override
    def histories(self) -> list[History]:
        logs = enumerate(self.logs[: self.position].T)
        return [self.evaluation.history(self.simulation, log, number) for number, log in logs]

    @override
    @contextmanager
    def frozen(self, *, final: bool) -> Iterator[tuple[Simulation, Team]]:
        self._seed(1)
        tested = copy.copy(self.simulation)
        tested.samples = 1  # Or a test would have few distinct deals, and only a part of a test set.
        yield tested, self.stage

    @override
    def start_from(self, states: Mapping[str, Mapping[str, Array]]) -> None:
        super().start_from(states)
        for name, state in states.items() if self.algorithm.share_weights else ():
            if any(not np.array_equal(own, state[key]) for key, own in self.agents[name].state().items()):
                raise ValueError("the agents of start_from differ, so they cannot share weights: leave one out")

    @override
    def diagnostics(self) -> dict[str, float]:
        return {
            name: float(torch.cat([torch.as_tensor(each).cpu().float().ravel() for each in values]).mean())
            for name, values in sorted(self._latest.items())
        }

    @override
    def notes(self) -> list[str]:
        count = self.algorithm.populations
        many = f"Metrics are means over {count} populations. The log, graph and pictures are the first one's."
        short = f"The last {self._unlearned:,} rounds did not fill an update, so nothing was learned from them."
        return [many] * self.trains_many + [short] * (self._unlearned > self.position // 20)

    @override
    def snapshot(self) -> dict[str, Array]:
        # The run itself keeps the first population's log.
        logs = np.frombuffer(self.logs[: self.position, 1:].tobytes(), np.uint8)
        state = prefixed(
            "trainer", {"unlearned": np.array(self._unlearned), "welcomed": np.array(self._welcomed), "logs": logs}
        )
        state |= prefixed("simulation", self.simulation.snapshot()) | prefixed("replay", self._replay.state())
        for number, stack in enumerate(self.stacks):
            state |= prefixed(f"stack_{number}", stack.state())
        return state | prefixed("latest", {name: np.array(value) for name, value in self.diagnostics().items()})

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        self._unlearned, others = int(parts["trainer"]["unlearned"]), self.logs[: self.position, 1:]
        self._welcomed = int(parts["trainer"].get("welcomed", -1))
        others[...] = np.frombuffer(parts["trainer"]["logs"].tobytes(), others.dtype).reshape(others.shape)
        self.simulation.restore(parts["simulation"])
        self._replay.restore(parts["replay"])
        for number, stack in enumerate(self.stacks):
            stack.restore(parts[f"stack_{number}"])
        self._latest = {name: [value.item()] for name, value in parts.get("latest", {}).items()}


@contextmanager
def _subnormals_flushed() -> Iterator[None]:
    """Count the tiniest floats as 0 for a while. Adam's moments decay into them, and they are many times slower."""
    was_flushing = bool(torch.tensor(1e-30) * 1e-10 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
