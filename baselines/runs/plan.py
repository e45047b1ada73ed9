"""From an ID, an algorithm and flat options to a checked plan of one run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, make_dataclass, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from baselines.families import family_of
from baselines.options import LearnerOptions
from baselines.runs.encoding import code_name, plain
from baselines.runs.trainer import Algorithm, Family
from netcomm_env.core.options import Options, checked, look_up, option, refuse_unknown

MAX_ROUNDS = 200_000_000
MAX_LEARNER_BYTES = 32 * 10**9
_RESERVED = {"id", "env", "algo", "seed", "seeds", "out", "resume", "keep", "progress", "csv", "animation", "run"}
"""Names that `train`, the command or a sweep takes for itself, so that they would never reach a factory."""
Algo = str | Callable[..., Any]


@dataclass(frozen=True)
class LengthOptions(Options):
    """How long a run is, and how often it is measured."""

    rounds: int | None = option(None, "Rounds to play; the default depends on --algo.", low=1, high=MAX_ROUNDS)
    curve_points: int = option(40, "Points on each curve.", low=1, high=10_000)


@dataclass(frozen=True)
class Plan:
    """Everything that decides the result of a run."""

    env: str
    algo: str
    seed: int
    rounds: int
    curve_points: int
    config: Any
    """The environment's checked configuration."""
    run: Any
    """The family's `run_options`."""
    learner: Any
    """The algorithm's options."""
    algorithm: Algorithm
    family: Family

    @cached_property
    def env_options(self) -> dict[str, Any]:
        """The environment's options, less its length, which is the run's."""
        return {name: value for name, value in self.config.settings().items() if name != "max_cycles"}

    @cached_property
    def record(self) -> dict[str, Any]:
        """The plan in JSON's types, as `config.json` holds it."""
        length = {"rounds": self.rounds, "curve_points": self.curve_points}
        settings = {**length, **self.env_options, **self.run.as_dict(), **self.learner.as_dict()}
        return {"env": self.env, "algo": self.algo, "seed": self.seed, "settings": plain(settings, as_setting=True)}

    def make_agent(self, seat: Any) -> Any:
        """Return a new agent for `seat`."""
        options = (
            self.learner if seat.learning_rate is None else replace(self.learner, learning_rate=seat.learning_rate)
        )
        agent = self.algorithm.factory()(seat, options)
        if not (hasattr(agent, "act") and hasattr(agent, "learn")):
            raise ValueError(f"{self.algo} must return an object with act and learn methods, not {agent!r}")
        return agent


def option_groups(env: str, algo: Algo) -> dict[str, list[type[Options]]]:
    """Return the classes that hold the options of a run, under a heading each."""
    family = family_of(env)
    return {
        "run": [LengthOptions, family.run_options],
        "environment": list(family.config.option_classes(env)),
        "learner": [_algorithm(family, algo)[1].options],
    }


def make_plan(env: str, algo: Algo, seed: int, options: Mapping[str, Any]) -> Plan:
    """Check everything that can be checked before a run starts, and return its plan."""
    family = family_of(env)
    name, algorithm = _algorithm(family, algo)
    env_names = [option for part in family.config.option_classes(env) for option in part.names()]
    shared = [*LengthOptions.names(), *family.run_options.names(), *env_names]
    if clashes := sorted({*shared, *_RESERVED} & set(algorithm.options.names())):
        raise ValueError(f"the parameter {clashes[0]!r} of {name} is already an option of {env}: rename it")
    refuse_unknown(options, shared + algorithm.options.names(), f"{env} and {name}")

    given = {**algorithm.env_defaults, **options}
    if "max_cycles" in given:
        if "rounds" in given:
            raise ValueError("max_cycles is another name for rounds: give only one")
        given["rounds"] = given.pop("max_cycles")
    length = LengthOptions.take(given)
    given["max_cycles"] = length.rounds or algorithm.rounds
    plan = Plan(
        env=env,
        algo=name,
        seed=checked("seed", seed, int, low=0),
        rounds=given["max_cycles"],
        curve_points=length.curve_points,
        config=family.config.of(env, **{key: given[key] for key in env_names if key in given}),
        run=family.run_options.take(given),
        learner=algorithm.options.take(given),
        algorithm=algorithm,
        family=family,
    )
    family.check(plan)
    if isinstance(plan.learner, LearnerOptions) and (size := plan.learner.size(plan.config)) > MAX_LEARNER_BYTES:
        raise ValueError(
            f"{name} would take about {size / 1e9:,.0f} GB, and the limit is {MAX_LEARNER_BYTES / 1e9:.0f} GB: "
            "use fewer agents, messages or populations, or smaller layers, memories or batches"
        )
    return plan


def _algorithm(family: Family, algo: Algo) -> tuple[str, Algorithm]:
    if isinstance(algo, str) and ":" in algo:
        try:
            algo = resolve_name(algo)
        except (ImportError, AttributeError) as error:
            raise ValueError(f"algo {algo!r} cannot be imported: {error}") from error
    if not callable(algo):
        return algo, look_up("algo", algo, family.algorithms)
    factory = algo
    algorithm = Algorithm(
        summary="Your own agents.",
        options=_options_of(factory),
        trainer=family.agent_trainer,
        agent=lambda seat, options: factory(seat, **options.as_dict()),
        rounds=family.config.DEFAULT_ROUNDS,
    )
    return code_name(factory), algorithm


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
    return make_dataclass("OwnOptions", declared, bases=(Options,), frozen=True)
