"""`Plan`: everything that decides the result of one run, and its record."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from pettingzoo import AECEnv

from baselines.agent import Seat, agent_generator
from baselines.folders.encoding import plain, recorded
from baselines.folders.exact import Encoder, Named, code_name, digest, holds
from baselines.folders.outlines import Outline
from baselines.folders.private import CODE
from baselines.folders.source import is_own
from baselines.runs.learner import Algo, Learner
from baselines.runs.options import RunOptions
from baselines.runs.warm_start import WarmStart
from netcomm_env import Config
from netcomm_env.core.graph_arrays import LARGE
from netcomm_env.core.options import Options
from netcomm_env.society.contacts import meetings_of
from netcomm_env.society.schedule import Event
from netcomm_env.views.aec import AECView
from netcomm_env.views.meetings import Meetings

CODE_OPTIONS = ("algo", "algos", "callback", "wrapper", "rewire")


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
    def events(self) -> tuple[Event, ...]:
        """The schedule, with the changes of generation."""
        count, imitation = self.run.generations, self.run.imitation
        everyone = tuple(range(len(self.config.roster))) if count > 1 else ()
        changes = [
            Event(self.rounds * part // count, None, everyone, (), (), None, imitation) for part in range(1, count)
        ]
        return tuple(sorted([*changes, *self.config.events], key=lambda event: event.round))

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
        if ":" in self.algo and len(form := encoder.encode(_unbound(factory, self.options.names()))) > 1:
            exact["algo"] = form  # Its name does not tell it from others, as with a lambda.
        # A script's loop over seeds may keep its variable where a callback reads it.
        seed = digest(self.seed)[:16]
        digests = encoder.code(objects=objects)
        seeds = [name for name in digests if name.lower().endswith((":seed", ".seed")) and digests[name] == seed]
        seats = {self.config.roster.names[number]: choice.name for number, choice in self.others.items()}
        return {
            "env": self.env,
            "algo": self.algo,
            "seed": self.seed,
            "settings": settings,
            "exact": {name: form for name, form in exact.items() if form is not None},
            "code": {name: mark for name, mark in digests.items() if name not in seeds},
            **({"seats": seats} if seats else {}),
        }

    def _values(self) -> dict[str, Any]:
        length = {"rounds": self.rounds, "curve_points": self.curve_points}
        algos = self.run.algos and {
            agent: _as_code(chosen, self.choice_at(self.config.roster.numbers([agent])[0]))
            for agent, chosen in self.run.algos.items()
        }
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
                        yield resolve_name(str(value))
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


def _as_code(chosen: Any, choice: Choice) -> Any:
    """Return an entry of `algos` with any "module:name" marked, so that its record is never imported."""
    if isinstance(chosen, Mapping):
        return {**as_recorded(choice.learner.options, chosen), "algo": _as_code(chosen["algo"], choice)}
    return Named(chosen) if isinstance(chosen, str) and ":" in chosen else chosen
