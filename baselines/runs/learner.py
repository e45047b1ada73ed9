"""What a learner is to a run."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from pkgutil import resolve_name
from typing import Any

from netcomm_env import Config, Game
from netcomm_env.config import imported_code as imported_code
from netcomm_env.core.options import Options
from netcomm_env.core.spaces import Space

Algo = str | Callable[..., Any]
OWN_ROUNDS = 100_000
USUAL_NODES = 10
"""A learner's default length is for up to this many nodes. A larger population gets as many rounds for each."""


class Ability(Flag):
    """What a learner can honour, beyond a plain run."""

    NONE = 0
    WRAPPER = auto()
    MIXING = auto()
    """Other learners in some seats."""
    SINGLE_AGENTS = auto()
    """Newcomers, commitments, frozen agents and their own learning rates."""
    WARM_START = auto()
    LONGER_RUNS = auto()
    """What it does at a round does not depend on the length of the run."""
    IMITATION = auto()
    """Only an algorithm has it."""
    ALL = WRAPPER | MIXING | SINGLE_AGENTS | WARM_START | LONGER_RUNS


@dataclass(frozen=True)
class LearnerOptions(Options):
    """The options of a learner that takes memory."""

    def size(self, config: Any) -> int:
        """Return roughly how many bytes the learners take in the environment of `config`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Learner:
    """A learner as `--algo` knows it. Code may be named as "module:name", and is then imported only when used."""

    summary: str
    options: type[Options]
    agent: str | Callable[..., Any]
    """A function of (seat, options) that makes one agent."""
    rounds: int | None = None
    """The default length for `USUAL_NODES`. With None it is an episode of a game that never terminates, or 100,000."""
    trainer: str | None = None
    """A `Trainer` class that is a faster stand-in for the driver. `load` needs only `agent` and `options`."""
    abilities: Ability = Ability.ALL
    games: Collection[type[Game]] = ()
    """The games that it is written for; none means any. Only an algorithm serves their subclasses too."""
    misfit: Callable[[Space, Space], str | None] = lambda observations, actions: None
    """Given a seat's spaces, this says why the learner cannot take it, or returns None."""
    check: Callable[[Config[Any], Any], None] = lambda config, options: None
    """Refuses a game and options that do not go together."""
    engines: Mapping[str, "Learner"] = field(default_factory=dict)
    """Learners that take this one's place for other values of its option `engine`."""
    env_defaults: Mapping[str, Any] = field(default_factory=dict)
    """Environment options that this learner needs, unless the user gives others."""
    uses_torch: bool = False
    resumes: bool = True
    """Whether its agents' `state` holds all that they go on from."""
    has_fixed_shapes: bool = True
    """Whether the arrays of its agents' `state` keep their shapes as they learn."""
    takes_one_seat: bool = True
    """Whether an agent of it works alone, so that `algos` can seat it among others."""
    is_users: bool = False
    """Whether its code is a user's, whose `act` may be costly and may change its state."""
    is_default: bool = False
    """Whether it trains its `games` when a run names no learner."""
    uses_words: bool = False
    """Whether it plays through the game's `in_words`, with the game's `word_defaults`."""
    is_costly: bool = False
    """Whether each call of `act` takes seconds or money, so that tests are few. Its agents are `Served`."""
    pair_rounds: int | None = None
    """The default length for one fixed pair, if that needs less than `rounds`."""
    algorithm: str | None = None
    """An `Algorithm`, as "module:name", that takes the place of `options` when the learner is chosen."""
    own_factory: Any = None
    """The user's factory, by whose source a run is known."""

    def default_rounds(self, game: type[Game], n_nodes: int = USUAL_NODES, *, is_pair: bool = False) -> int:
        """Return the length of a run that does not give one."""
        if is_pair and self.pair_rounds:
            return self.pair_rounds
        usual = self.rounds or (OWN_ROUNDS if game.terminates else max(game.max_cycles, OWN_ROUNDS))
        return usual * max(n_nodes, USUAL_NODES) // USUAL_NODES

    def factory(self) -> Callable[..., Any]:
        """Return the function that makes one agent."""
        return resolve_name(self.agent) if isinstance(self.agent, str) else self.agent
