"""The learners that `--algo` can name: the bundled ones, and those that users register."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import field, make_dataclass, replace
from pkgutil import resolve_name
from typing import Any

from baselines.folders.exact import code_name
from baselines.learners.listing import BUNDLED
from baselines.learners.presets import algorithm_learner
from baselines.runs.learner import Algo, Learner, LearnerOptions, imported_code
from netcomm_env import Game, registry
from netcomm_env.core.options import Options, look_up

DEFAULT_ALGO, DEFAULT_AGENTS = "ppo", "dqn"
"""For a game that has no default learner of its own, and for one of its runs that needs an agent in each seat."""

_learners: dict[tuple[str, type[Game] | None], Learner] = {
    (name, game): learner
    for listed in BUNDLED
    for name, learner in listed.items()
    for game in list[Any](learner.games) or [None]
}


def register_learner(
    name: str, learner: Learner | Callable[..., Any], *, games: Collection[type[Game]] = (), rounds: int | None = None
) -> None:
    """Make `name` a value of `algo`, for these `games` or for all.

    `learner` is a factory of agents, as `train` takes one, or a `Learner`. `rounds` is its length for ten nodes.
    """
    if not isinstance(name, str) or ":" in name or not name:
        raise ValueError(f"a learner's name is text with no colon, not {name!r}")
    if not isinstance(learner, Learner):
        registry.load_plugins("netcomm.learners")  # So that a clash with an installed package's name shows now.
        learner = users_learner(learner, rounds, games)
    kinds: list[type[Game] | None] = [*learner.games] or [None]
    for game in kinds:
        old = _learners.get((name, game))
        if old and not (old.is_users and registry.same_definition(old.options, learner.options)):
            raise ValueError(f"the learner's name {name!r} is taken: choose another")
        _learners[name, game] = learner


def learners_of(game: type[Game]) -> dict[str, Learner]:
    """Return a game's own learners, then the general ones.

    A preset takes the place of its algorithm. Any other learner whose name the game has taken is `general-<name>`.
    """
    registry.load_plugins("netcomm.learners")
    own = {
        name: learner
        for (name, kind), learner in _learners.items()
        if kind is game or (kind and learner.algorithm and issubclass(game, kind))
    }
    general = {name: learner for (name, kind), learner in _learners.items() if kind is None}
    kept = ((name, learner) for name, learner in general.items() if not (name in own and learner.algorithm))
    return own | {f"general-{name}" if name in own else name: learner for name, learner in kept}


def default_algo(game: type[Game], *, needs_agents: bool = False) -> str:
    """Return the name of the learner that trains `game` when a run names none."""
    general = DEFAULT_AGENTS if needs_agents else DEFAULT_ALGO
    return next((name for name, learner in learners_of(game).items() if learner.is_default), general)


def find_learner(game: type[Game], algo: Algo) -> tuple[str, Learner]:
    """Return the name and the learner that `algo` stands for: a name, a factory, or either as "module:name"."""
    if isinstance(algo, str) and ":" in algo:
        name = registry.imported(algo, "algo")
        if name in learners_of(game) and learners_of(game)[name].is_users:
            return name, learners_of(game)[name]
        algo = imported_code("algo", algo)
    if callable(algo):
        return code_name(algo), users_learner(algo)
    learner = look_up("algo", algo, learners_of(game), "netcomm list")
    return algo, replace(learner, options=resolve_name(learner.algorithm)) if learner.algorithm else learner


def users_learner(
    factory: Callable[..., Any], rounds: int | None = None, games: Collection[type[Game]] = ()
) -> Learner:
    """Return the learner whose agents `factory` makes from a seat. Its further parameters become options.

    `factory` may instead be an `Algorithm`.
    """
    if isinstance(kind := factory, type) and issubclass(kind, LearnerOptions):
        learner = algorithm_learner(registry.first_line(kind) or "Your own algorithm.", options=kind, games=games)
        return replace(learner, rounds=rounds or learner.rounds, is_users=True, own_factory=kind)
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
