"""From an ID, an algorithm and flat options to a checked plan of one run."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from pettingzoo import AECEnv

from baselines.agent import Seat, agent_generator
from baselines.runs.encoding import plain
from baselines.runs.exact import Named, digest, encode
from baselines.runs.learner import (
    Ability,
    Algo,
    Learner,
    LearnerOptions,
    default_algo,
    find_learner,
    imported_code,
    learners_of,
)
from baselines.runs.options import LengthOptions, RunOptions
from baselines.runs.warm_start import WarmStart, read_warm_start
from netcomm_env import Config, Evaluation, registry
from netcomm_env.core.options import Options, checked, refuse_unknown
from netcomm_env.core.spaces import Space
from netcomm_env.simulation import log_dtype
from netcomm_env.society.schedule import check_round
from netcomm_env.views.aec import AECView
from netcomm_env.views.meetings import Meetings

MAX_BYTES = 32 * 10**9
_RESERVED = {"id", "env", "algo", "seed", "seeds", "out", "resume", "keep", "progress", "csv", "animation", "run"}
"""Names that `train`, the command or a sweep takes for itself, so that they would never reach a factory."""
_REFUSALS = {
    Ability.WRAPPER: "plays the rules directly, so it cannot take a wrapper",
    Ability.MIXING: "trains all seats together, so it cannot take algos",
    Ability.SINGLE_AGENTS: "trains all agents alike: it cannot replace, commit or freeze one, or set its rate",
    Ability.WARM_START: "cannot take start_from",
    Ability.LONGER_RUNS: "sets its schedule by the length of the run, so it cannot be extended: begin a new run",
}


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
    factory: Any = None
    """The user's factory of the main learner, unless it is registered under a name."""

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
        return self.describe()

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """What each option is if it is not given."""
        defaults = defaults_of([RunOptions, *Config.option_classes(self.env), type(self.options)])
        return {name: value for name, value in defaults.items() if name not in bound_options(self.factory)}

    def describe(self) -> dict[str, Any]:
        """Return the record of the options as they are now: readable `settings`, and the `exact` form of any other."""
        length = {"rounds": self.rounds, "curve_points": self.curve_points}
        algos = self.run.algos and {agent: _as_code(chosen) for agent, chosen in self.run.algos.items()}
        run = self.run.as_dict() | {"start_from": self.start and self.start.record, "algos": algos}
        values = {**length, **self.env_options, **run, **self.options.as_dict()}
        settings = plain(values, as_setting=True)
        # The environment reads these back from their plain form.
        read_back = {"schedule", *(["graph"] if self.config.has_graph else [])} - {*self.options.names()}
        forms = {name: encode(value) for name, value in values.items() if name not in read_back}
        exact = {name: form for name, form in forms.items() if digest(form) != digest(settings[name])}
        if self.factory is not None and len(form := encode(_unbound(self.factory, self.options.names()))) > 1:
            exact["algo"] = form  # Its name does not tell it from others, as with a lambda.
        seats = {self.config.roster.names[number]: choice.name for number, choice in self.others.items()}
        return {
            "env": self.env,
            "algo": self.algo,
            "seed": self.seed,
            "settings": settings,
            "exact": exact,
            **({"seats": seats} if seats else {}),
        }

    def with_seed(self, seed: int) -> "Plan":
        """Return the same plan with another seed. Its record is made here, since a worker has only copies of code."""
        plan = replace(self, seed=seed)
        vars(plan)["record"] = {**self.record, "seed": seed}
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
            able = [name for name in _fitting(self) if ability in learners_of(type(self.config.game))[name].abilities]
            raise ValueError(
                f"{self.algo} {_REFUSALS[ability]}. These can: {', '.join([*engines, *able])} or your own agents"
            )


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


def _as_code(chosen: Any) -> Any:
    """Return an entry of `algos` with any "module:name" marked, so that its record is never imported."""
    if isinstance(chosen, Mapping):
        return {**chosen, "algo": _as_code(chosen["algo"])}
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
    env, entry = registry.find(env)
    name, learner = find_learner(entry.game, algo)
    env_names = [option for part in Config.option_classes(env) for option in part.names()]
    if clashes := sorted({*LengthOptions.names(), *RunOptions.names(), *_RESERVED} & set(env_names)):
        raise ValueError(f"the option {clashes[0]!r} of {env} is already an option of a run: rename it")
    # A factory may have had a parameter before a run, or a pair's game, had an option of that name. It keeps it.
    own = learner.options.names()
    env_names = [option for option in env_names if option not in ("schedule", "self_play") or option not in own]
    if clashes := sorted({*LengthOptions.names(), *env_names, *_RESERVED} & set(own)):
        raise ValueError(f"the parameter {clashes[0]!r} of {name} is already an option of {env}: rename it")
    refuse_unknown(options, [*LengthOptions.names(), *RunOptions.names(), *env_names, *own], f"{env} and {name}")

    given = {**learner.env_defaults, **options}
    if "max_cycles" in given:
        if "rounds" in given:
            raise ValueError("max_cycles is another name for rounds: give only one")
        given["rounds"] = given.pop("max_cycles")
    length = LengthOptions.take(given)
    given["max_cycles"] = length.rounds or learner.default_rounds(entry.game)
    config = Config.of(env, **{key: given[key] for key in env_names if key in given})
    run = RunOptions.take({key: value for key, value in given.items() if key not in own})
    plan = Plan(
        seed=checked("seed", seed, int, low=0),
        rounds=given["max_cycles"],
        curve_points=length.curve_points,
        config=config,
        run=run,
        main=_choice(name, learner, given),
        others={
            number: _other_choice(config, agent, chosen)
            for agent, chosen in (run.algos or {}).items()
            for number in config.roster.numbers([agent])
        },
        start=None if run.start_from is None else read_warm_start(run.start_from, config.roster.names),
        factory=imported_code("algo", algo) if ":" in name else None,
    )
    _check_options(plan)
    _check_learners(plan)
    return plan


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


def _check_options(plan: Plan) -> None:
    config, run = plan.config, plan.run
    evaluation = Evaluation.of(config)
    evaluation.check_run()
    for event in config.events:
        check_round(event.round, plan.rounds)
    if not evaluation.reports_training and run.window != RunOptions.window:
        raise ValueError(f"window has no effect on a run of {plan.env}, which is scored by a test: leave it out")
    if evaluation.reports_training and (size := plan.rounds * log_dtype(config.game).itemsize) > MAX_BYTES:
        raise ValueError(
            f"the log would take {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES / 1e9:.0f} GB: use fewer rounds"
        )
    rates, stops = run.rates(config.roster), run.frozen_from(config.roster, plan.rounds)
    for name, _, options in map(plan.choice_at, rates):
        if "learning_rate" not in options.names():
            raise ValueError(f"learning_rates needs a learner with a learning_rate, and {name} has none")
    needs = {
        Ability.WRAPPER: run.wrapper,
        Ability.MIXING: plan.others,
        Ability.SINGLE_AGENTS: rates or stops.min() < plan.rounds or any(e.replace or e.commit for e in config.events),
        Ability.WARM_START: plan.start,
    }
    for ability in (ability for ability, is_needed in needs.items() if is_needed):
        plan.require(ability)
    for number, agent in enumerate(config.roster.names if plan.start else ()):
        if plan.start and number not in plan.others and plan.start.algos[agent] != plan.algo:
            raise ValueError(
                f"start_from has {plan.start.algos[agent]} as {agent}, not {plan.algo}: give the same algo"
            )


def _check_learners(plan: Plan) -> None:
    config = plan.config
    seats = {
        (side, plan.choice_at(number).name): number
        for number in range(len(config.roster))
        for side in [config.side_of(number)]
    }
    spaces = _spaces(plan)
    for (side, _), number in seats.items():
        name, learner, options = plan.choice_at(number)
        if fault := _misfit(plan, learner, side, spaces):
            raise ValueError(f"{name} {fault}. These fit {plan.env}: {', '.join(_fitting(plan))} or your own agents")
        learner.check(config, options)
        if isinstance(options, LearnerOptions) and (size := options.size(config)) > MAX_BYTES:
            raise ValueError(
                f"{name} would take about {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES / 1e9:.0f} GB: "
                "use fewer agents, messages or populations, or smaller layers, memories or batches"
            )


def _spaces(plan: Plan, *, wrapped: bool = True) -> list[tuple[Space, Space]]:
    """Return the observation and the action space of each kind of agent."""
    config, game = plan.config, plan.config.game
    if not (wrapped and plan.run.wrapper):
        return [
            (game.observation_space(role), game.action_space(role)) for role in game.roles[: len(config.roster.kinds)]
        ]
    env = plan.wrapped(AECView(Meetings(config)))
    return [(env.observation_space(name), env.action_space(name)) for name in config.roster.names[:: config.n_agents]]


def _misfit(plan: Plan, learner: Learner, side: int, spaces: list[tuple[Space, Space]]) -> str | None:
    if learner.games and not learner.is_users and plan.run.wrapper:
        (seen, chosen), (plainly_seen, plainly_chosen) = spaces[side], _spaces(plan, wrapped=False)[side]
        if seen.shape != plainly_seen.shape or chosen != plainly_chosen:
            return "is written for the game's own spaces, which the wrapper changes"
    return learner.misfit(*spaces[side])


def _fitting(plan: Plan) -> list[str]:
    """Return the names of the learners whose spaces fit."""
    spaces = _spaces(plan)
    return [
        name
        for name, learner in learners_of(type(plan.config.game)).items()
        if not any(_misfit(plan, learner, side, spaces) for side in range(len(spaces)))
    ]
