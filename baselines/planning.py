"""From an ID, an algorithm and flat options to a checked plan of one run."""

from collections.abc import Collection, Mapping
from typing import Any

from baselines.catalog import default_algo, find_learner, learners_of
from baselines.feasibility import check_plan
from baselines.runs.learner import Algo, Learner
from baselines.runs.options import MAX_ROUNDS, LengthOptions, RunOptions
from baselines.runs.plan import Choice, Plan
from baselines.runs.warm_start import read_warm_start
from netcomm_env import Config, registry
from netcomm_env.core.options import Options, checked, refuse_unknown
from netcomm_env.society.contacts import meetings_of

_RESERVED = {"id", "env", "algo", "seed", "seeds", "out", "resume", "keep", "progress", "csv", "animation", "run"}
_RESERVED |= {"accept_changes", "control", "all_metrics"}
"""Names that `train`, the command or a sweep takes for itself, so that they would never reach a factory."""


def option_groups(env: str, algo: Algo) -> dict[str, list[type[Options]]]:
    """Return the classes that hold the options of a run, under a heading each."""
    return {
        "run": [LengthOptions, RunOptions],
        "environment": list(Config.option_classes(env)),
        "learner": [find_learner(registry.find(env)[1].game, algo)[1].options],
    }


def default_algo_of(env: str, given: Collection[str] = ()) -> str:
    """Return the name of the learner that trains the environment `env` by default, with the options `given`."""
    return default_algo(registry.find(env)[1].game, needs_agents="wrapper" in given or "algos" in given)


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
    rounds = learner.default_rounds(type(config.game), config.n_agents, is_pair=not config.has_graph)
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
