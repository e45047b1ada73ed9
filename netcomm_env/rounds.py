"""`Rounds`: what a game's rules are given."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from netcomm_env.core.arrays import Array, rows_in
from netcomm_env.core.options import unknown
from netcomm_env.core.streams import Keys, Stream, uniforms
from netcomm_env.history import History

FIRST, SECOND, NUMBER, COPY = range(4)
"""The columns of `Rounds.index`."""


class Memory(dict[str, Array]):
    """What agents carry from round to round: the arrays of `Game.new_memory`, with a row for each seat."""

    def __init__(self, arrays: dict[str, Array], n_seats: int, offsets: tuple[int, int]) -> None:
        super().__init__(arrays)
        self.n_seats, self.offsets = n_seats, offsets

    def __missing__(self, name: str) -> Array:
        raise ValueError(f"rounds.memory has no {name!r}: it holds what new_memory gives, and metrics get none of it")


class _Heard(dict[int, Array]):
    __slots__ = ()

    def __missing__(self, turn: int) -> Array:
        raise ValueError(f"rounds.heard has nothing for turn {turn}: it holds the turns in `messages`, once played")


class Rounds:
    """Some meetings, as arrays with a row for each. `rounds[name]` is a value that was dealt, or set by the game.

    Attributes:
        actions: The actions of the turns played so far, by turn: an array or, for a `Dict` space, a dict of them.
        heard: For each of those turns that is a message, what came through the channel.
        active: Which rows play the present turn, bool (n,); None if all do.
        masks: What `active` was at each turn so far that some rows skipped.
        rewards: What each role was paid in all, shape (2, n), once the rounds are over.
        memory: What the agents carry between rounds. `seats` says which rows are the players'.
        history: For measures, which get their rounds from the log: all rounds so far, the graph and the schedule.
        index: For compiled rules, int64 (n, 4): the two `players`, the `position` and the `copy`.
        keys: For compiled rules, each copy's key to a stream, as `core.streams.uniform` takes it.
    """

    __slots__ = (
        "actions",
        "active",
        "clock",
        "columns",
        "heard",
        "history",
        "index",
        "keys",
        "masks",
        "memory",
        "rewards",
    )
    rewards: Array
    history: History

    def __init__(
        self, index: Array, columns: dict[str, Array], memory: Memory, keys: Keys, clock: range | None = None
    ) -> None:
        self.index, self.columns, self.memory, self.keys, self.clock = index, columns, memory, keys, clock
        self.actions: list[Any] = []
        self.heard: dict[int, Array] = _Heard()
        self.active: Array | None = None
        self.masks: dict[int, Array] = {}

    def __len__(self) -> int:
        return len(self.index)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Array:
        try:
            return self.columns[name]
        except KeyError:
            raise KeyError(unknown("value of a round", name, self.columns)) from None

    def __setitem__(self, name: str, column: Array) -> None:
        self.columns[name] = column

    @property
    def players(self) -> Array:
        """The nodes of the two roles, in the order of their first turns: shape (n, 2)."""
        return self.index[:, :NUMBER]

    @property
    def number(self) -> Array:
        """Each round's number, from 0: shape (n,). A test of frozen agents repeats the latest ones of training."""
        if self.clock is None:
            return self.position
        return np.asarray(self.clock.start + (self.position - self.clock.start) % len(self.clock))

    @property
    def position(self) -> Array:
        """Where each round reads its random streams, shape (n,). Outside tests, that is its `number`."""
        return self.index[:, NUMBER]

    @property
    def copy(self) -> Array:
        """Which of a vector view's games each round belongs to, and otherwise 0: shape (n,)."""
        return self.index[:, COPY]

    @property
    def seats(self) -> Array:
        """The two players' rows in `memory`: shape (n, 2)."""
        return np.asarray(self.players + self.memory.offsets + self.copy[:, None] * self.memory.n_seats)

    def draws(self, stream: str | Stream, count: int, *, of: int | None = None) -> Array:
        """Return `count` numbers from [0, 1) for each round, shape (n, count), for chance that follows the actions.

        They depend only on the seed, the round's number and the name `stream`: use another name for each
        purpose. With `of`, each round owns that many numbers, and these are the first.
        """
        if not self.keys.count:
            raise ValueError("metrics get rounds from the log, with no draws: keep what you need as rounds[name]")
        return uniforms(self.keys[stream][self.copy], self.position * (of or count), count)

    def take(self, rows: Any) -> "Rounds":
        """Return the rounds in `rows`, a list or a slice."""
        columns = {name: column[rows] for name, column in self.columns.items()}
        part = Rounds(self.index[rows], columns, self.memory, self.keys, self.clock)
        part.actions += [rows_in(actions, rows) for actions in self.actions]
        part.heard.update({turn: heard[rows] for turn, heard in self.heard.items()})
        return part


class Scene(NamedTuple):
    """One game at one moment, for rendering and for the global state."""

    rounds: Rounds
    """The round at play; in the simultaneous form, all of them."""
    turn: int
    """The turn to be played, or the last one once the episode has terminated."""
    over: bool
    names: Sequence[str]
    """Every agent's name, by seat."""
    graph: nx.Graph
    log: Array | None
    """The rounds so far, as `Game.record` gives them. Only rendering gets them."""

    @property
    def players(self) -> list[str]:
        """The names of the two players of the first round."""
        return [self.names[seat] for seat in self.rounds.players[0] + self.rounds.memory.offsets]
