"""The naming game's agents, one object for each. All but the table follow rules, and pay no heed to rewards."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from typing_extensions import override

from baselines.agent import Seat
from baselines.learners.naming import minimal
from baselines.learners.naming.options import MemoryOptions, NameTableOptions
from baselines.learners.tabular import TabularQ
from netcomm_env import Transition
from netcomm_env.core.arrays import Array
from netcomm_env.games.naming.rules import YES


class Sample:
    """Remembers the last names that it heard, and says one of them at random (Caplan, Guilbeault and Yang)."""

    def __init__(self, seat: Seat, options: MemoryOptions) -> None:
        self.rng, self.number, self.game = seat.rng, seat.number, seat.config.game
        self.most, self._config = minimal.most_names(self.game, options), seat.config
        self.own_name = seat.number
        """What it invents in the speaker form. The trainer gives a newcomer another."""
        self.names: list[int] = [] if options.first_name is None else [options.first_name]
        """Oldest first."""

    def candidates(self) -> list[int]:
        """Return the names that it draws from, with their repeats."""
        return self.names

    def act(self, observation: Any) -> int:
        """Return a name."""
        chances = np.empty(0) if self.names else self._invention_chances()
        return minimal.say(np.array(self.candidates()), self.own_name, chances, self.rng.random())

    def probabilities(self, observation: Any) -> Array:
        """Return the chance of each name in the matching form, shape (n_names,)."""
        if not self.names:
            return np.diff(self._invention_chances(), prepend=0)
        candidates = self.candidates()
        return np.bincount(candidates, minlength=self.game.name_count) / len(candidates)

    def learn(self, transition: Transition) -> None:
        """Forget the oldest copy of a name that failed, and remember the partner's."""
        said, heard = int(transition.action), int(transition.partner_action)
        names = self.names or [said]
        if said != heard and said in names:
            names.remove(said)
        self.names = [*names, heard][-self.most :]

    def state(self) -> dict[str, Array]:
        """Return the names that it holds."""
        return {"names": np.array(self.names, np.int32)}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take on a `state`."""
        self.names = minimal.checked_names(self.game, state["names"])[-self.most :].tolist()

    def _invention_chances(self) -> Array:
        return minimal.invention_chances(self.game, len(minimal.inventors(self._config)))


class Majority(Sample):
    """Says the name that it remembers most often. A tie goes to the one heard last."""

    @override
    def candidates(self) -> list[int]:
        return [name for name, _ in Counter(reversed(self.names)).most_common(1)]


class Threshold(Majority):
    """Samples until one name fills m - m / ln m of its m slots, and then says that one."""

    @override
    def candidates(self) -> list[int]:
        top = super().candidates()
        return top if top and self.names.count(top[0]) >= self.most - self.most / math.log(self.most) else self.names


class Minimal(Sample):
    """Says one of its names at random. On hearing one that it has, it keeps only that; any other it adds."""

    @override
    def act(self, observation: Any) -> int:
        if self.game.is_matching or observation == 0:
            return super().act(observation)
        return YES * bool(minimal.knows(np.array(self.names), observation - 1))

    @override
    def learn(self, transition: Transition) -> None:
        if not self.game.is_matching and transition.role == "listener":
            self._hear(int(transition.observation) - 1)
            return
        self.names = self.names or [int(transition.action)]
        if self.game.is_matching:
            self._hear(int(transition.partner_action))
        elif transition.partner_action == YES:
            self.names = [int(transition.action)]

    def _hear(self, name: int) -> None:
        slots = np.array([*self.names, 0])
        count = minimal.take_in(slots, len(self.names), name, minimal.knows(slots[:-1], name), self.most)
        self.names = slots[:count].tolist()


class NameTable(TabularQ):
    """Tabular Q-learning with one value for each name, unless it `sees_history`."""

    options: NameTableOptions

    @override
    def shape(self, seat: Seat) -> tuple[int, ...]:
        return super().shape(seat) if self.options.sees_history else (1, seat.config.game.name_count)

    @override
    def values_at(self, observation: Any) -> Array:
        return self.values[0] if len(self.values) == 1 else super().values_at(observation)
