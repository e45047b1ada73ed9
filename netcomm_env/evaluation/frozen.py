"""`FrozenAgents`: lets agents that are not learning play on, or meet in pairs of a test's choice."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import networkx as nx
import numpy as np
from typing_extensions import override

from netcomm_env.core import streams
from netcomm_env.core.arrays import Array, rows_of
from netcomm_env.core.compiling import compiled
from netcomm_env.core.streams import Keys, Stream
from netcomm_env.dealing import Deals
from netcomm_env.evaluation.teams import Team
from netcomm_env.game import Game
from netcomm_env.recording import log_dtype
from netcomm_env.rounds import COPY, NUMBER, Memory, Rounds
from netcomm_env.simulation import ENDLESS, Simulation
from netcomm_env.society.topology import Topology
from netcomm_env.views.meetings import Meetings

_LATEST = 120
"""Tests repeat the numbers of this many last rounds, so that rules which change with time stay as they are."""
_MOMENTS, _BRIEF_MOMENTS, _MOMENTS_BYTES = 32, 12, 2**28
_FEWEST_SPARE, _MOST_SPARE, _SPARE_BYTES, _MOST_SPARE_BYTES = 96, 1024, 2**21, 2**25
"""The copies of a population's memory that a test plays in. Too few make narrow batches, and more take time to fill."""


class Played(NamedTuple):
    """Rounds that frozen pairs have played, with a row for each."""

    log: Array
    scores: Array
    rewards: Array
    """Shape (n, roles)."""
    active: Array
    """Which turns were played, bool (n, turns)."""
    actions: list[Array]
    """By turn, and packed."""
    heard: dict[int, Array]
    moments: Array
    """From which moment of frozen play each player has its memory, shape (n, roles)."""


class FrozenAgents(Mapping[str, Callable[[Any], Array]]):
    """The agents of a population by name, each as a function from observations to actions, a row each.

    Attributes:
        rounds: Their frozen play. Its `history` has their `cross_play` too.
        probed: What a game's `probe` puts here, its `pictures` find in `rounds.history.probed`.
    """

    rounds: Rounds
    probed: dict[str, Any]

    def __init__(self, simulation: Simulation, team: Team) -> None:
        self.team, self.config, self.copy = team, simulation.config, 0
        self._simulation = simulation.fork()
        self._simulation.clock = self._simulation.rounds.clock = simulation.clock or latest_numbers(simulation.round)
        if not simulation.terminates:
            self._simulation.max_cycles = ENDLESS
        self._moments = {name: array[None].copy() for name, array in simulation.memory.items()}
        """The agents' memory at some moments of frozen play: shape (moments, seats, ...)."""
        self._spare = Memory({}, len(self.config.roster), self.config.roster.offsets)

    @override
    def __getitem__(self, name: str) -> Callable[[Any], Array]:
        if name not in self.config.roster.names:
            raise KeyError(name)
        return partial(self._ask, self.config.roster.numbers([name])[0])

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self.config.roster.names)

    @override
    def __len__(self) -> int:
        return len(self.config.roster)

    @property
    def seed(self) -> int:
        """The seed of this population."""
        return self._simulation.keys.first_seed + self.copy

    @property
    def graph(self) -> nx.Graph:
        """The graph in force."""
        return self._simulation.society.graphs[self.copy]

    @property
    def widest_batch(self) -> int:
        """How many rounds are played at once, at most."""
        return self._simulation.widest_batch

    def population(self, number: int) -> Self:
        """Return the agents of one of the simulation's games."""
        twin = copy.copy(self)
        twin.copy, twin._spare, twin.probed = number, copy.copy(self._spare), {}
        return twin

    def play_on(self, count: int, *, is_brief: bool = False) -> Array:
        """Return the log of `count` more rounds of every population, shape (count, populations)."""
        simulation, logs = self._simulation, []
        size = sum(array.nbytes for array in simulation.memory.values())
        apart = count // max(1, len(self) // 8)  # Closer moments would find most agents as they were.
        most = max(1, min(_BRIEF_MOMENTS if is_brief else _MOMENTS, apart, _MOMENTS_BYTES // size)) if size else 1
        # The moments are unevenly spaced, so that they do not keep step with a memory that goes round in a cycle.
        bounds = np.arange(most + 1) * count // most
        ends = [*streams.generator(self.seed, Stream.TEST, 4).integers(bounds[:-2], bounds[1:-1]) + 1, count]
        self._moments = {name: np.empty((most, *a.shape), a.dtype) for name, a in simulation.memory.items()}
        for moment, length in enumerate(np.diff(ends, prepend=0).tolist()):
            logs.append(self.team.play_on(simulation, length))
            for name, array in simulation.memory.items():
                self._moments[name][moment] = array
        return np.concatenate(logs)

    def play(
        self, game: Game, pairs: Array, each: int, *, heard: Mapping[int, Array] | None = None, repeats: int = 1
    ) -> Played:
        """Let each of `pairs` of nodes (n, 2) play `each` rounds of `game`, whether or not they are neighbours.

        The same call gives the same deals. No round bears on another: each player brings its memory from a moment of
        its own, so that a pair owes its result to its code alone.

        Args:
            game: The agents' own game, or a variant of it.
            pairs: The nodes of the two roles.
            each: The rounds of a pair.
            heard: For some turns, what each round is to hear instead.
            repeats: This many rounds in a row are the same situation.
        """
        situations = np.arange(len(pairs) * each) // repeats
        moments = self._drawn_moments(len(pairs), each // repeats, len(game.roles)).repeat(repeats, axis=0)
        episode = 1 if repeats > 1 else each
        return self.play_situations(game, pairs.repeat(each, axis=0), situations, heard, moments, episode)

    def play_situations(
        self,
        game: Game,
        pairs: Array,
        situations: Array,
        heard: Mapping[int, Array] | None = None,
        moments: Array | None = None,
        episode: int = 1,
    ) -> Played:
        """Let each of `pairs` (n, 2) play one round. `situations` (n,), which must be sorted, number their deals."""
        simulation = self.scripted(game, pairs, situations, moments, episode if self.team.plays_in_order else None)
        simulation.recorders = [collected := _Collected(game)]
        if heard:
            simulation.tap = partial(_replaced, simulation, heard)
        self.team.play(simulation, len(pairs), self.copy * len(self))
        return collected.joined(situations if moments is None else moments)

    def scripted(
        self, game: Game, pairs: Array, situations: Array, moments: Array | None = None, episode: int | None = None
    ) -> Simulation:
        """Return a simulation of those rounds. With the length of an `episode`, they come one at a time."""
        index = np.zeros((len(pairs), 4), int)
        index[:, :NUMBER], index[:, NUMBER] = pairs, situations
        if moments is None:
            count = max(map(len, self._moments.values()), default=1)
            moments = (situations[:, None] + np.arange(len(game.roles)) * (count // 2)) % count
        simulation = copy.copy(self._simulation)
        simulation.game, simulation.n_games, simulation.round, simulation.recorders = game, 1, 0, []
        simulation.script = self._script(simulation, index, moments, episode)
        return simulation

    def _drawn_moments(self, n_pairs: int, each: int, n_roles: int) -> Array:
        """Return a moment for each round and role. A pair's player goes through them all before one comes again."""
        if not self._moments:  # With no memory, no two rounds have any in common.
            return np.arange(n_pairs * each)[:, None].repeat(n_roles, axis=1)
        rng, count = streams.generator(self.seed, Stream.TEST), len(next(iter(self._moments.values())))
        passes, places = np.divmod(np.arange(each), count)
        starts = rng.integers(count, size=(n_pairs, passes[-1] + 1, n_roles))
        return rng.permutation(count)[(starts[:, passes] + places[:, None]) % count].reshape(-1, n_roles)

    def _script(
        self, simulation: Simulation, index: Array, moments: Array, episode: int | None
    ) -> Callable[[int], Rounds]:
        """Return the function that gives the rounds of `index` from some row on. An episode has so many rows."""
        game, width = simulation.game, 1 if episode else simulation.widest_batch
        keys = Keys(self.seed, 1, (Stream.TEST,))
        deals, memory = Deals.of(game, keys), self._spare
        if self._moments:
            n_copies = self._fill_spare()
            keys = _SameKeys(keys, n_copies)

        def script(start: int) -> Rounds:
            if episode and start % episode == 0 and isinstance(simulation, Meetings):
                simulation.in_episode = set()
            start = min(start, len(index) - 1)  # After the last round another begins, and is never played.
            rows = index[start : start + width].copy()
            if self._moments:
                rows = rows[: _seat_apart(rows, np.array(memory.offsets), np.zeros(len(self), np.int32), n_copies)]
            rounds = Rounds(rows, deals.of_rounds(rows[:, NUMBER]) if deals else {}, memory, keys, simulation.clock)
            if self._moments:
                places = (
                    moments[start : start + len(rows)],
                    rounds.players + np.add(memory.offsets, self.copy * len(self)),
                )
                seats = rounds.seats
                for name, array in self._moments.items():
                    memory[name][seats] = array[places]
            return rounds

        return script

    def _fill_spare(self) -> int:
        """Make copies of the population's memory, unless they are there, and return how many there are."""
        own = {name: array[-1, self.copy * len(self) :][: len(self)] for name, array in self._moments.items()}
        size = max(1, sum(array.nbytes for array in own.values()))
        count = max(1, min(max(_SPARE_BYTES // size, _FEWEST_SPARE), _MOST_SPARE_BYTES // size, _MOST_SPARE))
        if not self._spare:
            self._spare.update({name: np.tile(a, (count, *[1] * (a.ndim - 1))) for name, a in own.items()})
        return count

    def _ask(self, agent: int, observations: Any) -> Any:
        game, side, simulation = self._simulation.game, self.config.side_of(agent), self._simulation
        rows = game.observation_batches[side].packed(observations)
        seen = game.observation_batches[side].unpacked(rows)
        if simulation.committed[agent]:
            return game.committed_actions(game.roles[side], seen, simulation.codes[[agent] * len(rows)])
        actions = self.team.act(np.full(len(rows), self.copy * len(self) + agent), game.sides.index(side), seen, None)
        return game.action_batches[side].unpacked(actions)


def latest_numbers(played: int) -> range:
    """Return the numbers of the rounds whose rules a test plays by."""
    return range(start := max(0, played - _LATEST), start + _LATEST)


def seated_alike(simulation: Simulation, seed: int, copy: int = 0) -> Meetings:
    """Return a new, endless game of `seed` on the present graph of `simulation`, with no schedule or rewiring."""
    config, society = replace(simulation.config.unchanging(), is_endless=True), simulation.society
    if config.has_graph and (config.topology.is_random or society.era or society.is_rewired):
        config = replace(config, topology=_InForce(society.graphs[copy]))
    meetings = Meetings(config)
    meetings.clock = latest_numbers(simulation.round)
    meetings.reset(seed)
    return meetings


class _InForce(Topology):
    """A graph that is being played on, and so needs neither a check nor a copy."""

    graph: Any = None

    @property
    @override
    def size(self) -> int:
        return len(self.graph)

    @override
    def playable(self, rng: np.random.Generator) -> nx.Graph:
        return self.graph


@compiled
def _seat_apart(index: Array, offsets: Array, used: Array, n_copies: int) -> int:
    """Put each round in a copy in which its players have no other, and return how many rounds fit in `n_copies`."""
    for row in range(len(index)):
        free = 0
        for side in range(len(offsets)):
            free = max(free, used[index[row, side] + offsets[side]])
        if free == n_copies:
            return row
        index[row, COPY] = free
        for side in range(len(offsets)):
            used[index[row, side] + offsets[side]] = free + 1
    return len(index)


class _SameKeys(Keys):
    """The keys of one game, for each of `count` copies."""

    def __init__(self, keys: Keys, count: int) -> None:
        super().__init__(keys.first_seed, count, keys.branch)
        self._keys = keys

    @override
    def __missing__(self, stream: Stream | str) -> Array:
        self[stream] = self._keys[stream].repeat(self.count)
        return self[stream]


class _Collected:
    """Keeps what a `Played` needs of each batch."""

    def __init__(self, game: Game) -> None:
        self._game, self._dtype, self._parts = game, log_dtype(game), list[list[Array]]()

    def record(self, rounds: Rounds) -> None:
        game, active = self._game, np.ones((len(rounds), len(self._game.turns)), bool)
        for turn, mask in rounds.masks.items():
            active[:, turn] = mask
        log, scores = game.record(rounds).astype(self._dtype, copy=False), np.asarray(game.score(rounds), float)
        actions = [rows_of(each) if type(each) is dict else each for each in rounds.actions]
        self._parts.append([log, scores, rounds.rewards.T, active, *actions, *rounds.heard.values()])

    def on_seed(self) -> None:
        pass

    def joined(self, moments: Array) -> Played:
        log, scores, rewards, active, *moves = map(np.concatenate, zip(*self._parts, strict=True))
        n_turns = len(self._game.turns)
        heard = dict(zip(sorted(self._game.messages), moves[n_turns:], strict=True))
        return Played(log, scores, rewards, active, moves[:n_turns], heard, moments)


def _replaced(simulation: Simulation, others: Mapping[int, Array], turn: int, heard: Array) -> Array:
    """Return `others` in place of what the rounds at play would hear. A turn that is skipped stays silent."""
    if turn not in others:
        return heard
    replaced, active = others[turn][simulation.round :][: len(heard)].copy(), simulation.rounds.active
    if active is not None:
        replaced[~active] = heard[~active]
    return replaced
