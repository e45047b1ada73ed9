"""From an ID, an algorithm and flat options to a checked plan of one run."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from pettingzoo import AECEnv

from baselines.agent import Seat, agent_generator
from baselines.folders.private import CODE
from baselines.folders.source import is_own
from baselines.runs.encoding import plain, recorded
from baselines.runs.exact import Encoder, Named, code_name, digest, holds
from baselines.runs.feasibility import check_plan, fitting_learners
from baselines.runs.learner import (
    Ability,
    Algo,
    Learner,
    default_algo,
    find_learner,
    learners_of,
)
from baselines.runs.options import MAX_ROUNDS, LengthOptions, RunOptions
from baselines.runs.outlines import Outline
from baselines.runs.warm_start import WarmStart, read_warm_start
from netcomm_env import Config, registry
from netcomm_env.core.graph_arrays import LARGE
from netcomm_env.core.options import Options, checked, refuse_unknown
from netcomm_env.society.contacts import meetings_of
from netcomm_env.views.aec import AECView
from netcomm_env.views.meetings import Meetings

_RESERVED = {"id", "env", "algo", "seed", "seeds", "out", "resume", "keep", "progress", "csv", "animation", "run"}
_RESERVED |= {"accept_changes", "control", "all_metrics"}
"""Names that `train`, the command or a sweep takes for itself, so that they would never reach a factory."""
CODE_OPTIONS = ("algo", "algos", "callback", "wrapper", "rewire")
_REFUSALS = {
    Ability.WRAPPER: "plays the rules directly, so it cannot take a wrapper",
    Ability.MIXING: "trains all seats together, so it cannot take algos",
    Ability.SINGLE_AGENTS: "trains all agents alike: it cannot replace, commit or freeze one, or set its rate",
    Ability.WARM_START: "cannot take start_from",
    Ability.LONGER_RUNS: "sets its schedule by the length of the run, so it cannot be extended: begin a new run",
}


_found: dict[tuple[str, str], tuple[Any, Any]] = {}
"""By the name of a variable or an option, and its digest as a run left it: its form and its setting before that."""


class Choice(NamedTuple):
    """A learner with its options."""

    name: str
    learner: Learner
    options: Any


@dataclass(frozen=True)
class Plan:
    """Everything that decides the result of a run."""

    seed: int
    rounds: int
    curve_points: int
    config: Config[Any]
    run: RunOptions
    main: Choice
    """The learner in every seat but the `others`."""
    others: Mapping[int, Choice] = field(default_factory=dict)
    """By agent number."""
    start: WarmStart | None = None
    accepts_changes: bool = False
    """Whether the user vouches that any change of their code or libraries makes no difference to a stored run."""

    @property
    def env(self) -> str:
        """The environment's ID."""
        return self.config.id

    @property
    def algo(self) -> str:
        """The name of the main learner."""
        return self.main.name

    @property
    def options(self) -> Any:
        """The main learner's options."""
        return self.main.options

    @property
    def learners(self) -> list[Learner]:
        """Every learner that has a seat."""
        return [choice.learner for choice in (self.main, *self.others.values())]

    @cached_property
    def env_options(self) -> dict[str, Any]:
        """The environment's options, less its length, which is the run's."""
        return {name: value for name, value in self.config.settings().items() if name != "max_cycles"}

    @cached_property
    def record(self) -> dict[str, Any]:
        """The plan in JSON's types, as `config.json` holds it. It shows the options as they were before the run."""
        return as_found(self.describe(), CODE_OPTIONS)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """What each option is if it is not given."""
        defaults = defaults_of([RunOptions, *Config.option_classes(self.env), type(self.options)])
        return {
            name: value for name, value in defaults.items() if name not in bound_options(self.main.learner.own_factory)
        }

    def describe(self, *, objects: bool = True) -> dict[str, Any]:
        """Return the record of the plan as it is now: readable `settings`, the `exact` form of some, and its `code`."""
        values, encoder, settings, exact = self._values(), Encoder(), {}, {}
        for code in self._own_code():
            encoder.include(code)
        for name, value in values.items():
            if name == "schedule" or (name == "graph" and self.config.has_graph):  # These are read back as they are.
                settings[name] = plain(value, as_setting=True)
            else:
                settings[name], exact[name] = recorded(name, value, encoder)
        factory = self.main.learner.own_factory
        if factory is not None and len(form := encoder.encode(_unbound(factory, self.options.names()))) > 1:
            exact["algo"] = form  # Its name does not tell it from others, as with a lambda.
        # A script's loop over seeds may keep its variable where a callback reads it.
        seed = digest(self.seed)[:16]
        digests = encoder.code(objects=objects).items()
        seats = {self.config.roster.names[number]: choice.name for number, choice in self.others.items()}
        return {
            "env": self.env,
            "algo": self.algo,
            "seed": self.seed,
            "settings": settings,
            "exact": {name: form for name, form in exact.items() if form is not None},
            "code": {name: mark for name, mark in digests if not (name.lower().endswith(":seed") and mark == seed)},
            **({"seats": seats} if seats else {}),
        }

    def _values(self) -> dict[str, Any]:
        length = {"rounds": self.rounds, "curve_points": self.curve_points}
        algos = self.run.algos and {agent: _as_code(self.config, chosen) for agent, chosen in self.run.algos.items()}
        run = self.run.as_dict() | {"start_from": self.start and self.start.record, "algos": algos}
        values = {**length, **self.env_options, **run, **as_recorded(type(self.options), self.options.as_dict())}
        if (meetings := meetings_of(self.config.topology)) is not None and len(meetings) > LARGE:
            values["contacts"] = Outline.of_contacts(meetings)
        return values

    def _own_code(self) -> Iterator[Any]:
        """Yield the code that a record shows by its name alone, or not at all."""
        config = self.config
        yield from map(type, [config.game, config.topology, *(event.graph for event in config.events if event.graph)])
        for _, learner, options in {id(each): each for each in (self.main, *self.others.values())}.values():
            if learner.own_factory is not None:
                yield _unbound(learner.own_factory, options.names())
            for value in [learner.agent, learner.trainer, *options.as_dict().values()]:
                module = value.partition(":")[0] if isinstance(value, str) and ":" in value else ""
                with suppress(AttributeError, ImportError, ValueError):  # Not every text with a colon names code.
                    if module in sys.modules and is_own(module):
                        yield resolve_name(value)
                    elif callable(value) and is_own(code_name(value).partition(":")[0]):
                        yield value

    @contextmanager
    def running(self) -> Iterator[None]:
        """Let the user's code run. What it does to its own variables, as when a callback fills a list, is no edit."""
        before = self.record
        try:
            yield
        finally:
            if before["code"] or holds(CODE, before["exact"]):
                after = self.describe()
                for part in ("code", "exact"):
                    for name in before[part].keys() & after[part].keys():
                        if (left := digest(after[part][name])) != digest(before[part][name]):
                            _found[name, left] = before[part][name], before["settings"].get(name)

    def with_seed(self, seed: int) -> "Plan":
        """Return the same plan with another seed. Its record is made here, since a worker has only copies of code."""
        plan = replace(self, seed=seed)
        vars(plan)["record"] = {**self.record, "seed": seed}
        return plan

    def accepting(self, accepts_changes: bool) -> "Plan":
        """Return the same plan, with the user's word on changes."""
        plan = replace(self, accepts_changes=accepts_changes)
        vars(plan)["record"] = self.record
        return plan

    def choice_at(self, agent: int) -> Choice:
        """Return the learner in a seat."""
        return self.others.get(agent, self.main)

    def wrapped(self, env: AECView) -> Any:
        """Return `env` in the run's wrapper, if it has one."""
        if self.run.wrapper is None:
            return env
        wrapped = self.run.wrapper(env)
        if not isinstance(wrapped, AECEnv) or wrapped.unwrapped is not env:
            raise ValueError(f"wrapper must return the AEC environment that it is given, wrapped, not {wrapped!r}")
        return wrapped

    def seats(self, peers: Mapping[str, Any]) -> Iterator[Seat]:
        """Yield each agent's seat. `peers` is to be filled with the agents as they are made."""
        config, env = self.config, self.wrapped(AECView(Meetings(self.config)))
        rates, roles = self.run.rates(config.roster), config.game.roles
        for number, name in enumerate(config.roster.names):
            spaces, rng = (env.observation_space(name), env.action_space(name)), agent_generator(self.seed, number)
            played = roles if config.game.one_agent_per_node else (roles[config.side_of(number)],)
            yield Seat(name, number, *spaces, rng, self.env_options, peers, config, rates.get(number), roles=played)

    def make_agent(self, seat: Seat) -> Any:
        """Return a new agent for `seat`."""
        name, learner, options = self.choice_at(seat.number)
        if seat.learning_rate is not None:
            options = replace(options, learning_rate=seat.learning_rate)
        agent = learner.factory()(seat, options)
        if not (hasattr(agent, "act") and hasattr(agent, "learn")):
            raise ValueError(f"{name} must return an object with act and learn methods, not {agent!r}")
        return agent

    def require(self, ability: Ability) -> None:
        """Raise a ValueError unless the main learner has `ability`, and name those that have."""
        if ability not in self.main.learner.abilities:
            engines = [
                f"engine {name}" for name, other in self.main.learner.engines.items() if ability in other.abilities
            ]
            able = [
                name
                for name in fitting_learners(self)
                if ability in learners_of(type(self.config.game))[name].abilities
            ]
            raise ValueError(
                f"{self.algo} {_REFUSALS[ability]}. These can: {', '.join([*engines, *able])} or your own agents"
            )


def as_found(record: dict[str, Any], options: Collection[str]) -> dict[str, Any]:
    """Return a record without the changes that runs of this process have made to variables, and to these `options`."""
    code = {name: _found.get((name, digest(mark)), [mark])[0] for name, mark in record["code"].items()}
    settings, exact = dict(record["settings"]), dict(record["exact"])
    for name in (name for name in options if name in exact and holds(CODE, exact[name])):
        exact[name], setting = _found.get((name, digest(exact[name])), (exact[name], settings.get(name)))
        settings |= {name: setting} if name in settings else {}
    return {**record, "settings": settings, "exact": exact, "code": code}


def defaults_of(classes: Iterable[type[Options]]) -> dict[str, Any]:
    """Return the default of each option of these classes."""
    return {
        item.name: item.default if item.default_factory is MISSING else item.default_factory()
        for part in classes
        for item in fields(part)
    }


def bound_options(algo: Algo | None) -> Mapping[str, Any]:
    """Return the options that are given as the keywords of a `functools.partial`."""
    return algo.keywords if isinstance(algo, partial) else {}


def _unbound(factory: Any, options: list[str]) -> Any:
    """Return a factory without the keywords that are recorded as its options."""
    if not isinstance(factory, partial):
        return factory
    others = {name: value for name, value in factory.keywords.items() if name not in options}
    return partial(factory.func, *factory.args, **others) if factory.args or others else factory.func


def as_recorded(options: type[Options], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a learner's options as a folder keeps them: a class may leave some out, or mark them as `Named`."""
    return dict(getattr(options, "as_recorded", dict)(given))


def _as_code(config: Config[Any], chosen: Any) -> Any:
    """Return an entry of `algos` with any "module:name" marked, so that its record is never imported."""
    if isinstance(chosen, Mapping):
        options = find_learner(type(config.game), chosen["algo"])[1].options
        return {**as_recorded(options, chosen), "algo": _as_code(config, chosen["algo"])}
    return Named(chosen) if isinstance(chosen, str) and ":" in chosen else chosen


def option_groups(env: str, algo: Algo) -> dict[str, list[type[Options]]]:
    """Return the classes that hold the options of a run, under a heading each."""
    return {
        "run": [LengthOptions, RunOptions],
        "environment": list(Config.option_classes(env)),
        "learner": [find_learner(registry.find(env)[1].game, algo)[1].options],
    }


def default_algo_of(env: str) -> str:
    """Return the name of the learner that trains the environment `env` when a run names none."""
    return default_algo(registry.find(env)[1].game)


def make_plan(env: str, algo: Algo, seed: int, options: Mapping[str, Any]) -> Plan:
    """Check everything that can be checked before a run starts, and return its plan."""
    plan = read_plan(env, algo, seed, options)
    with plan.running():
        check_plan(plan)
    return plan


def read_plan(env: str, algo: Algo, seed: int, options: Mapping[str, Any]) -> Plan:
    """Return the plan that these options describe, whether or not it could be carried out."""
    env, entry = registry.find(env)
    name, learner = find_learner(entry.game, algo)
    env_names = [option for part in Config.option_classes(env) for option in part.names()]
    if clashes := sorted({*LengthOptions.names(), *RunOptions.names(), *_RESERVED} & set(env_names)):
        raise ValueError(f"the option {clashes[0]!r} of {env} is already an option of a run: rename it")
    own = learner.options.names()
    if clashes := sorted({*LengthOptions.names(), *RunOptions.names(), *env_names, *_RESERVED} & set(own)):
        raise ValueError(f"the parameter {clashes[0]!r} of {name} is already an option of {env}: rename it")
    refuse_unknown(options, [*LengthOptions.names(), *RunOptions.names(), *env_names, *own], f"{env} and {name}")

    given = {
        **learner.env_defaults,
        **(entry.game.word_defaults if learner.uses_words else {}),
        **options,
    }
    if "max_cycles" in given:
        if "rounds" in given:
            raise ValueError("max_cycles is another name for rounds: give only one")
        given["rounds"] = given.pop("max_cycles")
    length = LengthOptions.take(given)
    given["max_cycles"] = length.rounds or MAX_ROUNDS
    config = Config.of(env, **{key: given[key] for key in env_names if key in given})
    if length.rounds is None:
        config = config.changed(max_cycles=_default_length(name, learner, config))
    run = RunOptions.take(given)
    return Plan(
        seed=checked("seed", seed, int, low=0),
        rounds=config.game.max_cycles,
        curve_points=length.curve_points,
        config=config,
        run=run,
        main=_choice(name, learner, given),
        others={
            number: _other_choice(config, agent, chosen)
            for agent, chosen in (run.algos or {}).items()
            for number in config.roster.numbers([agent])
        },
        start=None if run.start_from is None else read_warm_start(run.start_from, config),
    )


def _default_length(name: str, learner: Learner, config: Config[Any]) -> int:
    """Return the rounds that the learner needs in this society, or ask for `rounds` where no default is right."""
    rounds = learner.default_rounds(type(config.game), config.n_agents)
    needs = f"{name} takes {rounds:,} rounds for {config.n_agents:,} agents"
    if (meetings := meetings_of(config.topology)) is not None:
        if len(meetings) < rounds:
            raise ValueError(
                f"{needs}, and there are {len(meetings):,} contacts: give rounds={len(meetings)} to play each once, "
                "or more to replay the list"
            )
        rounds = len(meetings)
    if rounds > MAX_ROUNDS:
        raise ValueError(f"{needs}, and the limit is {MAX_ROUNDS:,}: give rounds, or use fewer agents")
    return rounds


def _choice(name: str, learner: Learner, given: Mapping[str, Any]) -> Choice:
    options = learner.options.take(given)
    return Choice(name, learner.engines.get(options.engine, learner) if learner.engines else learner, options)  # type: ignore[attr-defined]


def _other_choice(config: Config[Any], agent: Any, chosen: Any) -> Choice:
    """Read one entry of `algos`: a learner, or a table of `algo` and its options."""
    given = dict(chosen) if isinstance(chosen, Mapping) else {"algo": chosen}
    name, learner = find_learner(type(config.game), given.pop("algo", None))
    refuse_unknown(given, learner.options.names(), name)
    # Alone in a seat, a learner needs the engine that has agents.
    alone = [{"engine": engine} for engine, other in learner.engines.items() if other.takes_one_seat]
    choice = _choice(name, learner, {**(alone[0] if alone else {}), **given})
    if not choice.learner.takes_one_seat:
        able = [name for name, other in learners_of(type(config.game)).items() if other.takes_one_seat]
        raise ValueError(
            f"algos cannot seat {name} as {agent}, since it trains all seats together: use {', '.join(able)}"
        )
    return choice
