"""`Simulation`: the order of a round, written once. Every view and every learner moves one of these on."""

import copy
import itertools
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, Self

import networkx as nx
import numpy as np

from netcomm_env.config import Config
from netcomm_env.core.arrays import Array
from netcomm_env.core.compiling import compiled
from netcomm_env.core.spaces import MASK, ResetNeeded
from netcomm_env.core.streams import Keys
from netcomm_env.dealing import Deals
from netcomm_env.game import Game
from netcomm_env.rounds import COPY, NUMBER, Memory, Rounds, Scene
from netcomm_env.society.contacts import meetings_of, replay_note
from netcomm_env.society.pairing import BLOCK
from netcomm_env.society.population import Society
from netcomm_env.society.rewiring import MAX_KEPT, Outcomes, Rewiring
from netcomm_env.society.schedule import Event
from netcomm_env.society.topology import Given

MAX_MEMORY_BYTES = 2 * 10**9
MAX_STEP_NUMBERS = 200_000_000
BATCH_NUMBERS = 2**22
"""About how many numbers the observations and actions of a batch hold at most."""
ENDLESS = sys.maxsize


class Observer(Protocol):
    """What is told of a simulation's rounds, such as a `Recorder`."""

    def record(self, rounds: Rounds) -> None:
        """Take in rounds that have just ended."""

    def on_seed(self) -> None:
        """Take note that a seeded reset has started another population."""


class Simulation:
    """`n_games` independent games with the same options, all at the same turn of the same round.

    `step` plays one turn of that round. `play` plays many consecutive rounds at once, with the same result.
    """

    rounds: Rounds
    """The rounds at play: a row for each game or, within `play`, for each game in each of several rounds."""
    last_rounds: Rounds | None = None
    """The rounds that ended last, since the population started."""
    committed: Array
    codes: Array
    _any_committed: bool
    max_cycles: int
    turn = side = round = 0
    started = over = False
    tap: Callable[[int, Array], Array] | None = None
    """Given a turn and what is heard of it, this returns what is heard instead. Probes tamper here."""
    script: Callable[[int], Rounds] | None = None
    """Given a round's number, this returns the rounds to play instead. Tests seat pairs of their choice here."""
    clock: range | None = None
    """The numbers that the rules are shown, over and over, in place of the rounds' own. Tests stop time here."""
    skips_turns = True
    """Whether a turn that no row plays is passed over. The vector view shows every turn."""
    samples = 1
    """Within `play`, this many rounds in a row have the same pair and deal."""
    void: Rounds | None = None
    """Rounds that are to pay nothing."""
    rewiring: Rewiring | None = None
    """What makes ties follow outcomes, if anything does."""
    next_change: int
    """The next round before which there is an event or a rewiring."""
    _ahead: Array
    _batch_end = 0
    """The round up to which `play` is under way, if it is."""

    def __init__(self, config: Config[Any], n_games: int = 1) -> None:
        self.config, self.n_games = config, n_games
        self.game: Game = config.game
        self.terminates = self.game.terminates
        self.max_cycles = ENDLESS if config.is_endless and not self.terminates else self.game.max_cycles
        self.runs_on = self.terminates
        """Whether the rounds' numbers, the memory and the schedule run on after an unseeded reset."""
        self.recorders: list[Observer] = []
        self._check_size()
        later = [event.graph for event in config.events if event.graph]
        self.society = Society(config.topology, config.meeting, n_games, later)
        self._sides, self._messages = self.game.sides, frozenset(self.game.messages)
        self._masks, self._actions = self.game.mask_batches, self.game.action_batches
        steps = ("after_turn", "active", "rewards_so_far")  # Calls that would do nothing are saved.
        self._has_steps = any(getattr(type(self.game), name) is not getattr(Game, name) for name in steps)

    @property
    def graph(self) -> nx.Graph:
        """The graph in force in the first game."""
        return self.society.graphs[0]

    def reset(self, seed: int | None) -> None:
        """Start an episode. With a seed, game i plays the game of `seed + i` from its start."""
        if seed is None and self.started and self.runs_on:
            if not (self.over and self.terminates):  # A round that has been seen is not played again.
                self.round += len(self.rounds) // self.n_games
        else:
            self._start_population(seed)
        self.started, self.over, self.played = True, False, 0
        self._begin_rounds()
        for recorder in self.recorders if seed is not None else ():
            recorder.on_seed()

    def step(self, actions: Array) -> Array | None:
        """Play one turn with checked actions. Return what it paid each role, shape (2, rows), or None."""
        game, rounds, turn = self.game, self.rounds, self.turn
        if self._any_committed or rounds.active is not None:
            actions = self._counting(actions)
        if self._masks[self.side] and (fault := self.fault_in(actions)):
            raise ValueError(fault)
        played = turn
        while True:  # It goes round again for a turn that no row plays, so that a round ends alike in any company.
            rounds.actions.append(self._actions[self._sides[turn]].unpacked(actions))
            if self._has_steps:
                game.after_turn(turn, rounds)
            if turn in self._messages:
                heard = game.transmit(turn, rounds)
                rounds.heard[turn] = heard if self.tap is None else self.tap(turn, heard)
            turn += 1
            if turn == len(self._sides):
                return self._end_rounds()
            if not self._has_steps:
                self.turn, self.side = turn, self._sides[turn]
                return None
            rounds.active = active = game.active(turn, rounds)
            if active is None:
                break
            rounds.masks[turn] = active
            if active.any() or not self.skips_turns:
                break
            actions = game.action_batches[self._sides[turn]].no_actions(len(rounds))
        self.turn, self.side = turn, self._sides[turn]
        earned = game.rewards_so_far(played, rounds)
        return None if earned is None else self._pay(copy.deepcopy(earned))  # The game may go on to change it.

    def play(self, count: int, choose: Callable[[Self], Array]) -> Iterator[Rounds]:
        """Play the next `count` rounds in batches, and yield each batch as it ends. Episodes do not end meanwhile.

        `choose` is given this simulation at each turn, and returns checked actions. A batch stops short of
        `next_change`. In a game with memory, no two of its rounds share an agent.
        """
        end, max_cycles = self.round + count, self.max_cycles
        self._batch_end, self.max_cycles, self.over, self._ahead = end, ENDLESS, False, self._ahead[:0]
        try:
            self._begin_rounds()
            while self.round < end:
                rounds = self.rounds
                while self.last_rounds is not rounds:
                    self.step(choose(self))
                yield rounds
        finally:
            self._batch_end, self.max_cycles, self._ahead = 0, max_cycles, self._ahead[:0]
        self.skip_to(end)

    @property
    def widest_batch(self) -> int:
        """How many rows a batch may have, so that its observations take little memory."""
        return max(1, BATCH_NUMBERS // _numbers_in_a_round(self.game))

    def observations(self) -> Any:
        """Return what the acting role sees, with a row for each round at play."""
        return self.game.observe(self.turn, self.rounds)

    def fault_in(self, actions: Array) -> str | None:
        """Say what the acting role's mask forbids among some checked actions, if anything."""
        masks = self._masks[self.side]
        return masks.fault(self.observations()[MASK], actions, self.rounds.active) if masks else None

    def made_legal(self, actions: Array) -> Array:
        """Return checked actions with a legal value in place of each that the acting role's mask forbids."""
        masks = self._masks[self.side]
        return masks.made_legal(self.observations()[MASK], actions) if masks else actions

    def scene(self, game: int = 0, log: Array | None = None) -> Scene:
        """Return the present moment of one game."""
        rounds = self.rounds if self.n_games == 1 else self.rounds.take([game])
        return Scene(rounds, self.turn, self.over, self.config.roster.names, self.society.graphs[game], log)

    def require_started(self) -> None:
        """Raise unless the game has been reset."""
        if not self.started:
            raise ResetNeeded("the environment has not been reset: call reset() first")

    def require_live(self) -> None:
        """Raise unless a turn can be played."""
        self.require_started()
        if self.over:
            raise ResetNeeded("the game is over: call reset() to play again")

    @property
    def newcomers(self) -> list[int]:
        """The agents that were replaced just before this round."""
        return sorted({agent for event in self.latest_events for agent in event.replace})

    @property
    def latest_events(self) -> list[Event]:
        """The events that took place just before this round."""
        done = (self.config.events[index] for index in reversed(range(self._events_done)))
        return list(itertools.takewhile(lambda event: event.round == self.round, done))

    def skip_to(self, number: int, outcomes: Outcomes | None = None) -> None:
        """Begin round `number`, when the rounds before it were played elsewhere, such as by compiled code.

        If there is a `rewiring`, they must stop at `next_change`, and it needs their `outcomes`.
        """
        if self.rewiring and number != self.round:
            if outcomes is None or len(outcomes) != (number - self.round) * self.n_games or number > self.next_change:
                raise ValueError(
                    "this learner cannot take rewire, since it does not tell skip_to how each round went, "
                    "up to next_change: use another, such as your own agents"
                )
            self.rewiring.add(outcomes, number)
        self.round, self.over = number, False
        self.played = number % self.max_cycles if self.terminates else number
        self._begin_rounds()

    def snapshot(self) -> dict[str, Array]:
        """Return the state between two rounds, less what follows from the seed."""
        return {**self.memory, "round": np.array(self.round), **(self.rewiring.snapshot() if self.rewiring else {})}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Go on from `snapshot`, after a reset with the seed that it was played with."""
        self.round = int(snapshot["round"])
        self._follow_schedule()
        if self.rewiring:
            self.rewiring.restore(snapshot)
            self._follow_schedule()  # For `next_change`.
        for name, array in self.memory.items():
            array[...] = snapshot[name]
        self._clear_memory(self.newcomers)  # A snapshot from between two episodes holds their predecessors'.
        self.skip_to(self.round)

    def notes(self) -> list[str]:
        """Return what a reader of the metrics should know about who has met whom."""
        notes = topology.notes() if isinstance(topology := self.config.topology, Given) else []
        if (meetings := meetings_of(topology)) is not None:
            notes.append(replay_note(len(meetings), -(-self.round // self.samples)))
        return [*notes, self.rewiring.note()] if self.rewiring else notes

    def fork(self) -> Self:
        """Return a copy that plays on from here, with no events, rewiring or recorders. This one is untouched."""
        twin = copy.copy(self)
        game = self.game
        shared: list[Any] = [
            game,
            game.observation_batches,
            self._actions,
            self._masks,
            self.config,
            self.config.roster.names,
        ]
        shared += [self.society, self.keys, self.recorders, self._deals, self._ahead, self.rewiring]
        vars(twin).update(copy.deepcopy(vars(self), {id(part): part for part in shared}))
        twin.config, twin.next_change, twin.recorders, twin.rewiring = self.config.unchanging(), ENDLESS, [], None
        twin.society, twin._events_done = copy.copy(self.society), 0
        return twin

    def _start_population(self, seed: int | None) -> None:
        society, roster = self.society, self.config.roster
        society.reset(seed)
        self.keys = Keys(society.seeds[0], self.n_games, () if self.runs_on else (society.episode,))
        self._deals = Deals.of(self.game, self.keys)
        self.memory = Memory(self.game.new_memory(self.n_games * len(roster)), len(roster), roster.offsets)
        self.generations = np.zeros(len(roster), int)
        """How often each agent has been replaced."""
        self.committed = np.zeros(len(roster), bool)
        width = max((len(event.code or ()) for event in self.config.events), default=0)
        self.codes = np.zeros((len(roster), width), int)
        """What each `committed` agent keeps to."""
        self.round = self._events_done = self.next_change = 0
        self.last_rounds, self._any_committed = None, False
        if (chosen := self.config.rewiring).rewire is not None:
            self.rewiring = Rewiring(chosen.rewire, chosen.rewire_every, society)

    def _follow_schedule(self) -> None:
        """Carry out the events that are due, and note when the next one is."""
        events = self.config.events
        while self._events_done < len(events) and (event := events[self._events_done]).round <= self.round:
            self._events_done += 1
            if event.graph:
                self.society.enter(self.society.era + 1)
                if self.rewiring:
                    self.rewiring.forget()
            self.generations[list(event.replace)] += 1
            self._clear_memory(list(event.replace))
            self.committed[[*event.replace, *event.release]] = False
            if event.commit:
                self.committed[list(event.commit)], self.codes[list(event.commit)] = True, event.code
        self.next_change = events[self._events_done].round if self._events_done < len(events) else ENDLESS
        if self.rewiring:
            self.next_change = min(self.next_change, self.rewiring.due)
        self._any_committed = bool(self.committed.any())
        self._ahead, self._ahead_from = np.empty((0, self.n_games, 4), int), 0

    def _clear_memory(self, agents: list[int]) -> None:
        for name, fresh in self.game.new_memory(len(agents)).items() if agents else ():
            self.memory[name].reshape(self.n_games, -1, *fresh.shape[1:])[:, agents] = fresh

    def _begin_rounds(self) -> None:
        if self.round >= self.next_change:
            self._follow_schedule()
        is_batch = self.round < self._batch_end
        if self.script:
            self.rounds = self.script(self.round)
        else:
            self.rounds = self._new_batch() if is_batch else self._new_rounds()
        self.turn = self.side = 0
        self.earned: Array | None = None
        """What the rounds at play have paid each role so far."""
        if is_batch and self.samples > 1:
            self._start_alike(self.rounds)
        else:
            self.game.start(self.rounds)
        if not self._batch_end:
            self._announce(self.rounds)

    def _new_rounds(self) -> Rounds:
        if not 0 <= (offset := self.round - self._ahead_from) < len(self._ahead):
            self._ahead, self._ahead_from, offset = self._index(self._pairs_ahead()), self.round, 0
        dealt = self._deals.of_round(self.round) if self._deals else {}
        return Rounds(self._ahead[offset], dealt, self.memory, self.keys, self.clock)

    def _new_batch(self) -> Rounds:
        if not 0 <= (offset := self.round - self._ahead_from) < len(self._ahead):
            end = min(self._batch_end, self.next_change, self.round + max(1, self.widest_batch // self.n_games))
            draws = np.arange(self.round, end) // self.samples
            pairs = self.society.pairer.pairs(int(draws[0]), int(draws[-1] - draws[0]) + 1)[draws - draws[0]]
            self._ahead, self._ahead_from, offset = self._index(pairs), self.round, 0
        index = self._ahead[offset:]
        if self.memory:
            index = index[: _count_apart(index, self.memory.offsets[1])]
        dealt = self._deals.of_rounds(index[:, 0, NUMBER] // self.samples) if self._deals else {}
        return Rounds(index.reshape(-1, 4), dealt, self.memory, self.keys, self.clock)

    def _start_alike(self, rounds: Rounds) -> None:
        """Start the rounds of one group of `samples` as its first, since `start` may draw a part of the deal."""
        within = rounds.index[:, NUMBER] % self.samples
        rounds.index[:, NUMBER] -= within
        self.game.start(rounds)
        rounds.index[:, NUMBER] += within

    def _pairs_ahead(self) -> Array:
        """Return who meets in this round and some that follow, shape (rounds, n_games, 2)."""
        return self.society.pairer.pairs(self.round, 1 if self._batch_end else max(1, BLOCK // self.n_games))

    def _index(self, pairs: Array) -> Array:
        index = np.empty((*pairs.shape[:2], 4), int)
        index[..., 0], index[..., 1] = pairs[..., 0], pairs[..., 1]
        index[..., NUMBER] = np.arange(self.round, self.round + len(pairs))[:, None]
        index[..., COPY] = np.arange(self.n_games)
        return index

    def _counting(self, actions: Array) -> Array:
        """Return the actions that count: a committed agent's follow its code, and an inactive row has none."""
        game, rounds, side = self.game, self.rounds, self.side
        agents = rounds.players[:, side] + self.memory.offsets[side]
        if (bound := self.committed[agents]).any():
            batches = game.observation_batches[side]
            seen = batches.unpacked(batches.packed(self.observations())[bound])
            own = game.committed_actions(game.roles[side], seen, self.codes[agents[bound]])
            actions[bound] = self._actions[side].checked(own, int(bound.sum())) if type(own) is dict else own
        if rounds.active is not None:
            actions[~rounds.active] = self._actions[side].no_actions(1)
        return actions

    def _pay(self, earned: Any) -> Array:
        """Return what is newly due, now that each role has `earned` this much in all."""
        try:
            total = np.asarray(earned, float)
        except (TypeError, ValueError):
            total = np.empty(0)
        if total.shape != (2, len(self.rounds.index)):
            found = [np.shape(part) for part in earned] if isinstance(earned, tuple | list) else np.shape(earned)
            raise ValueError(
                f"{type(self.game).__name__}.rewards must return an array for each of the two roles, "
                f"each of shape ({len(self.rounds)},), not shapes {found}"
            )
        if not math.isfinite(total.item(0) + total.item(1) if total.size == 2 else total.sum()):
            raise ValueError(f"{type(self.game).__name__}.rewards gave NaN or infinity in round {self.round:,}")
        before, self.earned = self.earned, total
        return total if before is None else total - before

    def _end_rounds(self) -> Array:
        rounds = self.last_rounds = self.rounds
        rounds.active = None
        earned = self.game.rewards(rounds)
        due = self._pay(np.zeros(np.shape(earned)) if rounds is self.void else earned)
        rounds.rewards = self.earned  # type: ignore[assignment]
        self.round += len(rounds.index) // self.n_games
        self.played += 1
        if not self._batch_end:
            self._report(rounds)
        for recorder in self.recorders:
            recorder.record(rounds)
        if self.rewiring:
            self.rewiring.add(Outcomes(rounds.players, rounds.rewards, self.game.score(rounds)), self.round)
        self.over = self.played >= self.max_cycles
        # After a truncation the next round is shown, so that its observations can be bootstrapped from.
        if not (self.over and self.terminates):
            self._begin_rounds()
        return due

    def _announce(self, rounds: Rounds) -> None:
        """Take note of rounds that have just begun."""

    def _report(self, rounds: Rounds) -> None:
        """Take note of rounds that have just ended, before the next begin."""

    def _check_size(self) -> None:
        game = self.game
        size = self.n_games * len(self.config.roster) * sum(array.nbytes for array in game.new_memory(1).values())
        if size > MAX_MEMORY_BYTES:
            raise ValueError(
                f"the agents' histories would take {size / 1e9:,.1f} GB, and the limit is "
                f"{MAX_MEMORY_BYTES / 1e9:.0f} GB: use fewer games or agents, or a shorter history"
            )
        if (size := self.n_games * _numbers_in_a_round(game)) > MAX_STEP_NUMBERS:
            raise ValueError(
                f"a step would hold {size:,} numbers, and the limit is {MAX_STEP_NUMBERS:,}: use fewer games"
            )
        every = self.config.rewiring.rewire_every * (self.config.rewiring.rewire is not None)
        if (size := self.n_games * (every if game.terminates else min(every, game.max_cycles))) > MAX_KEPT:
            raise ValueError(
                f"{size:,} rounds would wait for each rewiring, and the limit is {MAX_KEPT:,}: "
                "use fewer games, or lower rewire_every"
            )


def _numbers_in_a_round(game: Game) -> int:
    return sum(math.prod(each.shape) for each in (*game.observation_batches, *game.action_batches))


@compiled
def _count_apart(index: Array, offset: int) -> int:
    """Return how many rounds of `index` (rounds, games, 4) come before one in which an agent plays again."""
    for later in range(1, len(index)):
        for earlier in range(later):
            for game in range(index.shape[1]):
                first, second = index[later, game, 0], index[later, game, 1] + offset
                for agent in (index[earlier, game, 0], index[earlier, game, 1] + offset):
                    if agent == first or agent == second:  # noqa: SIM109
                        return later
    return len(index)
