"""`train` and `load`: what the command does, from Python."""

import os
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from baselines.agent import Agent, grouped, restore_population, stop_exploring
from baselines.feasibility import require
from baselines.folders import layout
from baselines.folders.exact import holds
from baselines.folders.files import DamagedFile, contents, locked, read_arrays, write_whole
from baselines.folders.layout import Run, read_config, read_run
from baselines.folders.private import CODE, WITHHELD
from baselines.folders.tables import log_as_csv
from baselines.planning import default_algo_of, make_plan, read_plan
from baselines.restoring import stored_options
from baselines.runs import identity
from baselines.runs.learner import Ability, Algo
from baselines.runs.loop import KEEPABLE, execute, isolation
from baselines.runs.memory import check_room
from baselines.runs.plan import Choice, Plan, as_found, bound_options
from baselines.runs.progress import progress_bar
from netcomm_env import registry
from netcomm_env.core.options import checked, unknown
from netcomm_env.recording import log_dtype

DEFAULT_KEEP = ("log", "checkpoint", "pictures")
_ABSENT_IF_NONE = ("callback", "wrapper", "algos", "start_from")


def train(
    id: str,
    algo: Algo | None = None,
    *,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    accept_changes: bool = False,
    keep: Collection[str] = DEFAULT_KEEP,
    progress: bool = False,
    callback: Callable[..., Any] | str | None = None,
    wrapper: Callable[..., Any] | str | None = None,
    algos: Mapping[Any, Any] | None = None,
    start_from: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Run:
    """Train agents on the environment `id`, and return the run.

    Args:
        id: An environment, such as "ring-v0", or "module:ID" for a game of your own.
        algo: A baseline's name (by default the game's own), an `Algorithm`, or a factory: a function of a `Seat`
            that returns an `Agent`. Its further parameters become options.
        seed: The source of all randomness; 0 by default.
        out: A new or empty folder for the run. Without it nothing is written.
        resume: Go on with the run in `out`, if there is one. Options left out are taken from it.
            With more `rounds`, a finished run goes on too.
        accept_changes: Resume although your code or a library has changed, since that makes no difference.
        keep: What to write beside settings, summary, curves and weights: any of "log", "checkpoint",
            "pictures", "csv" and "animation". A resumed run also keeps what it was asked to before.
        progress: Show a progress bar.
        callback: A function of a `Progress`, called at each curve point and at the end. The dict of numbers
            that it returns joins the metrics.
        wrapper: A function from the AEC environment to a wrapped one, which training and all tests then see.
        algos: Other learners for some seats, such as `{"agent_3": "random"}`: a name, a factory, or a table
            of `algo` and its options.
        start_from: The folder of a finished run with the same seats, whose agents this one begins with.
        **options: Any option of the environment, the learner or the run, as `netcomm list ID` shows.
    """
    keep, folder = checked_keep(keep), None if out is None else Path(out)
    options |= {"callback": callback, "wrapper": wrapper, "algos": algos, "start_from": start_from}
    options |= {"accept_changes": accept_changes}
    return carry_out(plan_of(folder, resume, id, algo, seed, options), folder, resume, keep, progress)


def carry_out(plan: Plan, folder: Path | None, resume: bool, keep: Collection[str], progress: bool) -> Run:
    """Do whatever is left of the run of `plan`, as `train` does, and return it."""
    if folder is not None:
        check_free(folder, plan, resume)  # Before the lock too, which would add a file to a stranger's folder.
    if folder is None or not identity.is_done(folder, plan):
        check_room(plan)  # Before a folder is made, or a finished run is marked as a longer one.
    with progress_bar(f"{plan.env} {plan.algo}", plan.rounds, progress) as watcher:
        if folder is None:
            return execute(plan, None, keep, watcher)
        with locked(folder):
            check_free(folder, plan, resume)
            if (folder / layout.CONFIG).exists():
                identity.adopt(folder, stored := read_config(folder), plan)
                if stored["settings"]["rounds"] < plan.rounds and not extend(folder, plan):
                    warnings.warn(f"{folder} has no checkpoint, so the longer run starts from round 0", stacklevel=3)
            elif resume:
                warnings.warn(f"{folder} holds no run to resume, so a new one is starting afresh", stacklevel=3)
            if (run := finished_run(folder)) is None:
                return execute(plan, folder, keep, watcher)
            if "csv" in keep and not (folder / layout.CSV_LOG).exists():
                _add_csv(folder, plan)
    return run


def load(
    folder: str | os.PathLike[str],
    algo: Algo | None = None,
    *,
    algos: Mapping[Any, Any] | None = None,
    wrapper: Callable[..., Any] | None = None,
    network: Callable[..., Any] | None = None,
    model: Any = None,
    url: str | None = None,
    accept_changes: bool = False,
    **options: Any,
) -> dict[str, Agent]:
    """Return the trained agents in a run folder by name, with exploration off.

    They are ordinary policies: `netcomm_env.play(env, load(folder))`. For a run of your own agents,
    pass their factory as `algo`: a folder never causes code to be imported. Likewise give a run's `wrapper`
    again, its `algos` if they hold factories, and its `network` if that is your own. A language model that is
    a function or is on a server needs its `model` or its `url` again, and `options` takes whatever else a folder
    does not keep: a key, an absolute path, or a server's `key_variable`. With `accept_changes`, an object or a
    function that you give may differ from the run's.
    """
    folder = Path(folder)
    run = read_run(folder)
    if not (folder / layout.WEIGHTS).exists():
        raise ValueError(f"{folder} has no weights: its agents need `state` and `restore` methods to be saved")
    stored = run.config
    if algo is None and ":" in stored["algo"]:
        raise ValueError(f"{folder} holds your own agents: pass their factory, {stored['algo']}, as `algo`")
    code = {"algos": algos, "wrapper": wrapper, "network": network, "model": model, "url": url}
    given = options | {name: value for name, value in code.items() if value is not None}
    plan = _players_plan(folder, stored, algo, given, accept_changes)
    agents: dict[str, Agent] = {}
    with isolation(plan):
        for seat in plan.seats(agents):
            agents[seat.name] = plan.make_agent(seat)
    weights, misfit = layout.read_weights(folder), f"{folder / layout.WEIGHTS} does not fit these agents"
    if strangers := sorted(grouped(weights).keys() - agents.keys()):
        raise DamagedFile(f"{misfit}: it holds {strangers[0]!r}")
    try:
        restore_population(agents, weights)
    except KeyError as error:
        raise DamagedFile(f"{misfit}: it lacks {error}") from error
    stop_exploring(agents)
    return agents


def _players_plan(
    folder: Path, stored: Mapping[str, Any], algo: Algo | None, given: Mapping[str, Any], accepts_changes: bool
) -> Plan:
    """Return what a run's agents are made from. Nothing is asked of a trainer, so the run need not be one for today."""
    left_out = {"start_from", *given, *bound_options(algo)}
    settings = stored_options(folder, stored, algo or stored["algo"], left_out) | dict(given)
    lacking = [name for name in stored["settings"] if name not in {*settings, *left_out}]
    # A sampler, a reward or a callback of the user's has no part in what a trained agent does.
    needed = ("algos", "wrapper", *(("network", "model", "url") if algo is None else ()))
    for name in lacking:
        if name in needed or f"'{WITHHELD}'" in str(stored["settings"][name]):
            raise ValueError(
                f"the run in {folder} had {name} of your own, which a folder cannot hold: pass `{name}` again"
            )
    plan = read_plan(stored["env"], algo or stored["algo"], stored["seed"], settings).accepting(accepts_changes)
    record = as_found(plan.describe(), stored["settings"])
    for name in [*given, *plan.options.names()]:
        if name in stored["settings"] and name not in settings.keys() - given.keys():
            difference = identity.difference(name, stored, record, plan)
            if difference and name in given:
                raise ValueError(
                    f"{folder} holds another run ({difference}): pass the `{name}` that it was trained with"
                )
            if difference and (name in lacking or holds(CODE, stored["settings"][name])):
                raise ValueError(
                    f"the agents in {folder} had a value of {name} that a folder cannot hold: "
                    f"pass functools.partial(factory, {name}=...) as `algo`"
                )
    return replace(plan, main=_on_cpu(plan.main), others={seat: _on_cpu(each) for seat, each in plan.others.items()})


def _on_cpu(choice: Choice) -> Choice:
    """Trained on a GPU, a baseline or an algorithm loads anywhere."""
    has_device = not (choice.learner.is_users and choice.learner.takes_one_seat) and "device" in choice.options.names()
    return choice._replace(options=replace(choice.options, device="cpu")) if has_device else choice


def checked_keep(keep: Collection[str]) -> frozenset[str]:
    """Return `keep` as a set, or raise a ValueError for what is not in `KEEPABLE`."""
    names = keep if isinstance(keep, list | tuple | set | frozenset) else [keep]
    for name in names:
        if name not in KEEPABLE:
            raise ValueError(unknown("keep value", name, KEEPABLE))
    return frozenset(map(str, names))


def finished_run(folder: Path) -> Run | None:
    """Return the run in `folder` if it is finished and its records are sound."""
    try:
        return read_run(folder)
    except (FileNotFoundError, DamagedFile):
        return None


def plan_of(
    folder: Path | None, resume: bool, id: str, algo: Algo | None, seed: int | None, options: Mapping[str, Any]
) -> Plan:
    """Return the plan of the run that is to be resumed in `folder`, if there is one, or else that of a new run."""
    if resume and folder is None:
        raise ValueError("resume needs `out`, the folder of the run to go on with")
    options = {name: value for name, value in options.items() if value is not None or name not in _ABSENT_IF_NONE}
    accepts = checked("accept_changes", options.pop("accept_changes", False), bool)
    if resume and folder is not None and (folder / layout.CONFIG).exists():
        return stored_plan(folder, id, algo, seed, options).accepting(accepts)
    return _new_plan(id, algo, seed, options)


def stored_plan(folder: Path, id: str, algo: Algo | None, seed: int | None, options: Mapping[str, Any]) -> Plan:
    """Return the plan of the run in `folder`, with whatever was given in place of what is stored."""
    stored, id = read_config(folder), registry.find(id)[0]
    if stored["env"] != id or (isinstance(algo, str) and algo != stored["algo"] and ":" not in algo):
        return _new_plan(id, algo, seed, options)
    if algo is None and ":" in stored["algo"]:
        raise ValueError(f"the run in {folder} trains your own agents: give algo again ({stored['algo']})")
    given = {*options, *bound_options(algo), *(["rounds"] if "max_cycles" in options else [])}
    settings = stored_options(folder, stored, algo or stored["algo"], given) | dict(options)
    return make_plan(id, algo or stored["algo"], stored["seed"] if seed is None else seed, settings)


def _new_plan(id: str, algo: Algo | None, seed: int | None, options: Mapping[str, Any]) -> Plan:
    return make_plan(id, algo or default_algo_of(id, options), 0 if seed is None else seed, options)


def extend(folder: Path, plan: Plan) -> bool:
    """Mark the shorter run of `plan` in `folder` as an unfinished one of full length. Say if it has a checkpoint."""
    stored = read_config(folder)
    lengths = [*stored.get("extended_from", []), stored["settings"]["rounds"]]
    # The longer run writes again whatever the shorter one had.
    kept = {name for name, pattern in layout.KEPT.items() if name != "checkpoint" and any(folder.glob(pattern))}
    (folder / layout.SUMMARY).unlink(missing_ok=True)  # First, so that no kill leaves a short run that passes for long.
    keep = sorted({*stored.get("keep", []), *kept})
    layout.amend_config(folder, {"rounds": plan.rounds}, extended_from=lengths, keep=keep)
    return (folder / layout.CHECKPOINT).exists()


def at_length(stored: Mapping[str, Any], rounds: int) -> dict[str, Any]:
    """Return the record of a run with another length."""
    return {**stored, "settings": {**stored["settings"], "rounds": rounds}}


def _add_csv(folder: Path, plan: Plan) -> None:
    if not (folder / layout.LOG).exists():
        warnings.warn(f"the run in {folder} is finished and kept no log, so no {layout.CSV_LOG} is added", stacklevel=4)
        return
    log, game = read_arrays(folder / layout.LOG), plan.config.game
    order = [name for name in game.columns(np.empty(0, log_dtype(game))) if name in log]  # The file keeps none.
    write_whole(folder / layout.CSV_LOG, log_as_csv({name: log[name] for name in [*order, *sorted(log)]}))


def check_free(folder: Path, plan: Plan, resume: bool) -> None:
    """Refuse a folder that holds anything but the run of `plan`, or holds that when it is not to be resumed."""
    if not contents(folder):
        return
    if not (folder / layout.CONFIG).exists():
        raise ValueError(f"{folder} is not empty, and nothing is overwritten: choose a new or empty folder")
    if not resume:
        raise ValueError(f"{folder} already holds a run: choose another folder, or go on with it using --resume")
    stored = read_config(folder)
    rounds = stored["settings"]["rounds"]
    if difference := identity.first_difference(at_length(stored, max(rounds, plan.rounds)), plan):
        raise ValueError(
            f"{folder} holds another run ({difference}): resume it unchanged, giving any functions, objects, keys and "
            "absolute paths again, or choose another folder"
        )
    change = identity.first_change(stored, plan) or identity.other_versions(folder, stored, plan)
    if change and not plan.accepts_changes:
        raise ValueError(
            f"{folder} may hold another run ({change}). {identity.ACCEPT}. If it does, choose another folder"
        )
    if rounds < plan.rounds:
        require(plan, Ability.LONGER_RUNS)
