"""What a learner is to a run, and the list of those that `--algo` can name."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, make_dataclass
from enum import Flag, auto
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from baselines.runs.encoding import code_name
from netcomm_env import Config, Game, registry
from netcomm_env.config import imported_code as imported_code
from netcomm_env.core.options import Options, look_up
from netcomm_env.core.spaces import Space

Algo = str | Callable[..., Any]
DRIVER = "baselines.runs.driver:Driver"
OWN_ROUNDS = 100_000
USUAL_NODES = 10
"""A learner's default length is for up to this many nodes. A larger population gets as many rounds for each."""
DEFAULT_ALGO = "dqn"
"""For a game that has no default learner of its own."""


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
    trainer: str = DRIVER
    """A `Trainer` class. Any but the driver is a faster stand-in for it."""
    abilities: Ability = Ability.ALL
    games: Collection[type[Game]] = ()
    """The games that it is written for; none means any. It does not serve their subclasses, whose rules may differ."""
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
    own_factory: Any = None
    """The user's factory, by whose source a run is known."""

    def default_rounds(self, game: type[Game], n_nodes: int = USUAL_NODES) -> int:
        """Return the length of a run that does not give one."""
        usual = self.rounds or (OWN_ROUNDS if game.terminates else max(game.max_cycles, OWN_ROUNDS))
        return usual * max(n_nodes, USUAL_NODES) // USUAL_NODES

    def factory(self) -> Callable[..., Any]:
        """Return the function that makes one agent."""
        return resolve_name(self.agent) if isinstance(self.agent, str) else self.agent


_learners: dict[tuple[str, type[Game] | None], Learner] = {}


def register_learner(
    name: str, learner: Learner | Callable[..., Any], *, games: Collection[type[Game]] = (), rounds: int | None = None
) -> None:
    """Make `name` a value of `algo`, for these `games` or for all.

    `learner` is a factory of agents, as `train` takes one, or a `Learner`. `rounds` is its length for ten nodes.
    """
    if not isinstance(name, str) or ":" in name or not name:
        raise ValueError(f"a learner's name is text with no colon, not {name!r}")
    if not isinstance(learner, Learner):
        _load()  # So that a clash with a bundled name shows now.
        learner = users_learner(learner, rounds, games)
    kinds: list[type[Game] | None] = [*learner.games] or [None]
    for game in kinds:
        old = _learners.get((name, game))
        if old and not (old.is_users and registry.same_definition(old.options, learner.options)):
            raise ValueError(f"the learner's name {name!r} is taken: choose another")
        _learners[name, game] = learner


def learners_of(game: type[Game]) -> dict[str, Learner]:
    """Return a game's own learners, then the general ones. One whose name the game has taken is `general-<name>`."""
    _load()
    own = {name: learner for (name, kind), learner in _learners.items() if kind is game}
    general = ((name, learner) for (name, kind), learner in _learners.items() if kind is None)
    return own | {f"general-{name}" if name in own else name: learner for name, learner in general}


def default_algo(game: type[Game]) -> str:
    """Return the name of the learner that trains `game` when a run names none."""
    return next((name for name, learner in learners_of(game).items() if learner.is_default), DEFAULT_ALGO)


def find_learner(game: type[Game], algo: Algo) -> tuple[str, Learner]:
    """Return the name and the learner that `algo` stands for: a name, a factory, or either as "module:name"."""
    if isinstance(algo, str) and ":" in algo:
        name = registry.imported(algo, "algo")
        if name in learners_of(game) and learners_of(game)[name].is_users:
            return name, learners_of(game)[name]
        algo = imported_code("algo", algo)
    if callable(algo):
        return code_name(algo), users_learner(algo)
    return algo, look_up("algo", algo, learners_of(game), "netcomm list")


def users_learner(
    factory: Callable[..., Any], rounds: int | None = None, games: Collection[type[Game]] = ()
) -> Learner:
    """Return the learner whose agents `factory` makes from a seat. Its further parameters become options."""
    return Learner(
        summary=registry.first_line(factory) or "Your own agents.",
        options=_options_of(factory),
        agent=lambda seat, options: factory(seat, **options.as_dict()),
        rounds=rounds,
        games=games,
        has_fixed_shapes=False,
        is_users=True,
        own_factory=factory,
    )


def _load() -> None:
    import_module("baselines.learners.listing")
    registry.load_plugins("netcomm.learners")


def _options_of(factory: Callable[..., Any]) -> type[Options]:
    """Turn a factory's parameters after the seat into options, so that they can be swept and are recorded."""
    parameters = list(inspect.signature(factory).parameters.values())
    if not parameters:
        raise ValueError(f"{code_name(factory)} must take one argument, the agent's Seat")
    declared = []
    for parameter in parameters[1:]:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.default is parameter.empty:
            raise ValueError(f"give the parameter {parameter.name!r} of {code_name(factory)} a default")
        if hasattr(Options, parameter.name):
            raise ValueError(f"the parameter {parameter.name!r} of {code_name(factory)} is a reserved name: rename it")
        default: Callable[[], Any] = lambda value=parameter.default: value  # type: ignore[misc]  # noqa: E731
        kind = bool if isinstance(parameter.default, bool) else Any  # Or the text "False" would count as true.
        declared.append((parameter.name, kind, field(default_factory=default)))
    return make_dataclass(f"OptionsOf_{code_name(factory).rpartition(':')[2]}", declared, bases=(Options,), frozen=True)
