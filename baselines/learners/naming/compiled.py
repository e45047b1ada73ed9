"""`minimal --engine compiled`: all agents in one compiled loop, which calls the game's rules and the agent's."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from baselines.agent import grouped, prefixed
from baselines.learners.naming.inventories import Inventories, fetch, forget, hear, make_room, note_peaks, span
from baselines.learners.naming.minimal import (
    checked_names,
    declare_names,
    invention_chances,
    inventors,
    knows,
    most_names,
    own_names,
    say,
)
from baselines.runs.plan import Plan
from baselines.runs.trainer import Trainer
from netcomm_env import Outcomes, Rounds
from netcomm_env.core import streams
from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled, jitable
from netcomm_env.core.streams import Stream, uniform
from netcomm_env.evaluation.teams import Team
from netcomm_env.games.naming.rules import YES, settle
from netcomm_env.rounds import NUMBER
from netcomm_env.simulation import Simulation

_BLOCK = 16_384
"""Rounds that are paired at once: few enough to stay in the cache."""
_MOST_SAVED = 100_000
"""The file of weights has an entry for each agent, and no room for a million."""
_AHEAD = 8
"""A large population's names do not fit in the cache, so they are fetched this many rounds before they are needed."""
_INTACT = -1
_NEVER_LEARNS = 0


class _Stage(NamedTuple):
    """All that the loop needs beside the agents' names."""

    is_matching: bool
    stops: bool
    most: int
    key: int
    success_payoff: float
    failure_payoff: float
    chances: Array
    own_names: Array
    current: Array
    learns_until: Array


class CompiledMinimal(Trainer, Team):
    """A committed agent is one that holds its one name and never learns."""

    log: Array

    is_tested_along = False  # These agents never explore, so the curves of training already show how they play.

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.simulation = Simulation(self.config)
        self.simulation.reset(plan.seed)
        self._game, n_agents, first = self.config.game, self.config.n_agents, plan.options.first_name
        sizes = np.full(n_agents, int(first is not None))
        self.inventories = Inventories.of(np.full(sizes.sum(), first or 0), sizes, self._game.name_count)
        self._frozen_from = plan.run.frozen_from(self.config.roster, plan.rounds)
        self._key = streams.key(plan.seed, Stream.LEARNERS)
        self._inventors = inventors(self.config)
        self._stage: _Stage | None = None
        """It holds until the next event."""

    @override
    def advance(self, until: int) -> None:
        simulation = self.simulation
        while self.position < until and not self.has_ended:
            if self._stage is None:
                self._stage = self._after_events()
            start, change = self.position, simulation.next_change
            log = self.log[start : min(until, change, start + _BLOCK)]
            pairs = simulation.society.pairer.pairs(start, len(log))[:, 0]
            # As plain columns, the logs of both forms have one type, and one compiled loop serves them.
            heard = "action_0" if self._game.is_matching else "heard_0"
            names = "speaker", "listener", "round", "action_0", "action_1", heard, *self._game.reward_columns
            columns = tuple(log[name] for name in (*names, "success", "consensus"))
            count = _play(columns, pairs, self._misheard(len(log)), start, self._stage, self.inventories)
            self.position += count
            if count < len(log) and not self.has_ended:
                self.inventories = self.inventories.roomier()
            self._stage = None if self.position == change else self._stage
            played = log[:count]
            rewards = [played[name] for name in self._game.reward_columns]
            outcomes = Outcomes(pairs[:count], np.array(rewards), played["success"]) if simulation.rewiring else None
            simulation.skip_to(self.position, outcomes)

    @override
    @contextmanager
    def frozen(self, *, final: bool) -> Iterator[tuple[Simulation, Team]]:
        self._test_rng = streams.generator(self.plan.seed, Stream.TEST, 3)
        yield self.simulation, self

    @override
    def act(self, seats: Array, turn: int, observations: Array, active: Array | None) -> Array:
        actions, chances = np.empty(len(seats), int), invention_chances(self._game, self.config.n_agents)
        heard = np.full(len(seats), -1) if self._game.is_matching else observations - 1
        _answer(actions, self.inventories, seats, heard, chances, self._test_rng.random(len(seats)))
        return actions

    @override
    def metrics(self) -> dict[str, float]:
        return self.inventories.metrics(self.plan.options.first_name)

    @override
    def notes(self) -> list[str]:
        note = f"A run of over {_MOST_SAVED:,} agents can be resumed, but has no weights for `load` or start_from."
        return [note] * (self.config.n_agents > _MOST_SAVED)

    @override
    def find_divergence(self) -> None:
        return None

    @override
    def weights(self) -> dict[str, Array] | None:
        if self.config.n_agents > _MOST_SAVED:
            return None
        names, spans = self.inventories.names(), pairwise([0, *self.inventories.sizes.cumsum().tolist()])
        return {f"{agent}/names": names[a:b] for agent, (a, b) in zip(self.config.roster.names, spans, strict=True)}

    @override
    def start_from(self, states: Mapping[str, Mapping[str, Array]]) -> None:
        most = most_names(self._game, self.plan.options)
        each = [checked_names(self._game, states[name]["names"])[-most:] for name in self.config.roster.names]
        self.inventories = Inventories.of(np.concatenate(each), np.array([*map(len, each)]), self._game.name_count)

    @override
    def snapshot(self) -> dict[str, Array]:
        own = {"names": self.inventories.names(), "sizes": self.inventories.sizes, "peaks": self.inventories.peaks}
        return prefixed("population", own) | prefixed("game", self.simulation.snapshot())

    @override
    def restore(self, snapshot: Mapping[str, Array]) -> None:
        parts = grouped(snapshot)
        self.simulation.restore(parts["game"])
        self.inventories = Inventories.of(**parts["population"], n_names=self._game.name_count)

    def _after_events(self) -> _Stage:
        """Seat newcomers and committed agents, and return the stage for the rounds that follow."""
        simulation, game, first = self.simulation, self._game, self.plan.options.first_name
        newcomers, committed = np.array(simulation.newcomers, int), np.flatnonzero(simulation.committed)
        _start_anew(self.inventories, newcomers, np.full((len(newcomers), int(first is not None)), first or 0))
        _start_anew(self.inventories, committed, simulation.codes[committed])
        declare_names(game, simulation, self.inventories.sizes > 0)
        return _Stage(
            game.is_matching,
            game.stop_at_consensus,
            most_names(game, self.plan.options),
            self._key,
            game.success_payoff,
            game.failure_payoff,
            invention_chances(game, len(self._inventors)),
            own_names(self._inventors, simulation.generations),
            simulation.memory["current"],
            np.where(simulation.committed, _NEVER_LEARNS, self._frozen_from),
        )

    def _misheard(self, count: int) -> Array:
        """Return what the channel makes of each of the next rounds' names, or `_INTACT`. It is empty without noise."""
        if not self._game.message_noise:
            return np.empty(0, int)
        index = np.zeros((count, 4), int)
        index[:, NUMBER] = np.arange(self.position, self.position + count)
        rounds = Rounds(index, {}, self.simulation.memory, self.simulation.keys)
        rounds.actions.append(np.full(count, _INTACT))
        return np.asarray(self._game.transmit(0, rounds))


@compiled
def _start_anew(inventories: Inventories, agents: Array, names: Array) -> None:
    """Leave each of `agents` with only its row of `names`, which has one name or none."""
    for row in range(len(agents)):
        forget(inventories, agents[row])
        for name in names[row]:
            hear(inventories, agents[row], name, True, 1)


@jitable
def _choose(stage: _Stage, inventories: Inventories, agent: int, number: int, side: int) -> int:
    """Return the name that an agent says. One that it has just invented it keeps."""
    names = inventories.pool[span(inventories, agent)]
    own = 0 if len(names) else stage.own_names[agent]  # Not read unless it is needed, which spares the cache.
    name = say(names, own, stage.chances, uniform(stage.key, 2 * number + side))
    if not len(names) and number < stage.learns_until[agent]:
        hear(inventories, agent, name, False, stage.most)
    return name


@compiled
def _play(
    columns: tuple[Array, ...],
    pairs: Array,
    misheard: Array,
    start: int,
    stage: _Stage,
    inventories: Inventories,
) -> int:
    """Play rounds into the columns of a log. Return how many: fewer if the run ends, or the pool is full."""
    speakers, listeners, numbers, said, answers, heard, speakers_pay, listeners_pay, successes, consensus = columns
    for row in range(len(pairs)):
        speaker, listener, number = int(pairs[row, 0]), int(pairs[row, 1]), start + row
        for side in range(2 * (row + 2 * _AHEAD < len(pairs))):
            fetch(inventories, pairs[row + _AHEAD, side], pairs[row + 2 * _AHEAD, side])
        if not (make_room(inventories, speaker) and make_room(inventories, listener)):
            return row
        name = arrived = _choose(stage, inventories, speaker, number, 0)
        if len(misheard) and misheard[row] != _INTACT:
            arrived = misheard[row]
        answer = _choose(stage, inventories, listener, number, 1) if stage.is_matching else 0
        is_known = knows(inventories.pool[span(inventories, listener)], arrived)
        answer = answer if stage.is_matching else YES * is_known
        success, agreed = settle(stage.current, (speaker, listener), name, arrived, answer, stage.is_matching)

        if number < stage.learns_until[listener]:
            hear(inventories, listener, arrived, is_known, stage.most)
        if (stage.is_matching or success) and number < stage.learns_until[speaker]:
            taken = answer if stage.is_matching else name
            hear(
                inventories,
                speaker,
                taken,
                success or knows(inventories.pool[span(inventories, speaker)], taken),
                stage.most,
            )
        note_peaks(inventories)

        speakers[row], listeners[row], numbers[row] = speaker, listener, number
        said[row], answers[row], heard[row], successes[row], consensus[row] = name, answer, arrived, success, agreed
        speakers_pay[row] = listeners_pay[row] = stage.success_payoff if success else stage.failure_payoff
        if agreed and stage.stops:
            return row + 1
    return len(pairs)


@compiled
def _answer(out: Array, inventories: Inventories, agents: Array, heard: Array, chances: Array, draws: Array) -> None:
    """Write whether each of `agents` knows the name that it has `heard` or, where that is -1, the name that it says."""
    for row, agent in enumerate(agents):
        names = inventories.pool[span(inventories, agent)]
        out[row] = say(names, agent, chances, draws[row]) if heard[row] < 0 else YES * knows(names, heard[row])
