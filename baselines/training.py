"""`train` and `load`: what the command does, from Python."""

import os
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from baselines.agent import Agent, restore_population, stop_exploring
from baselines.runs import folder as layout
from baselines.runs.encoding import CODE
from baselines.runs.files import DamagedFile, contents, locked, read_arrays
from baselines.runs.folder import Run, first_difference, read_config, read_run
from baselines.runs.loop import KEEPABLE, execute
from baselines.runs.plan import Algo, Plan, make_plan
from baselines.runs.progress import progress_bar
from netcomm_env.core.options import unknown

DEFAULT_ALGO = "dqn"
DEFAULT_KEEP = ("log", "checkpoint", "pictures")


def train(
    id: str,
    algo: Algo | None = None,
    *,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    keep: Collection[str] = DEFAULT_KEEP,
    progress: bool = False,
    **options: Any,
) -> Run:
    """Train agents on the environment `id`, and return the run.

    Args:
        id: An environment, such as "ring-v0".
        algo: A baseline's name ("dqn" by default), or a factory: a function of a `Seat` that returns an
            `Agent`. Its further parameters become options.
        seed: The source of all randomness; 0 by default.
        out: A new or empty folder for the run. Without it nothing is written.
        resume: Go on with the run in `out`, if there is one. Options left out are taken from it.
        keep: What to write beside settings, summary, curves and weights: any of "log", "checkpoint",
            "pictures", "csv" and "animation".
        progress: Show a progress bar.
        **options: Any option of the environment, the learner or the run, as `netcomm list ID` shows.
    """
    keep = checked_keep(keep)
    folder = None if out is None else Path(out)
    if resume and folder is None:
        raise ValueError("resume needs `out`, the folder of the run to go on with")
    if resume and folder is not None and (folder / layout.CONFIG).exists():
        plan = stored_plan(folder, id, algo, seed, options)
    else:
        plan = make_plan(id, algo or DEFAULT_ALGO, 0 if seed is None else seed, options)
    if folder is not None:
        _check_free(folder, plan, resume)  # Before the lock too, which would add a file to a stranger's folder.
    with progress_bar(f"{plan.env} {plan.algo}", plan.rounds, progress) as watcher:
        if folder is None:
            return execute(plan, None, keep, watcher)
        with locked(folder):
            _check_free(folder, plan, resume)
            if (run := finished_run(folder)) is None:
                return execute(plan, folder, keep, watcher)
    if "csv" in keep and not (folder / layout.CSV_LOG).exists():
        warnings.warn(f"the run in {folder} is finished, so no {layout.CSV_LOG} is added", stacklevel=2)
    return run


def load(folder: str | os.PathLike[str], algo: Algo | None = None) -> dict[str, Agent]:
    """Return the trained agents in a run folder by name, with exploration off.

    They are ordinary policies: `netcomm_env.play(env, load(folder))`. For a run of your own agents,
    pass their factory as `algo`: a folder never causes code to be imported.
    """
    folder = Path(folder)
    run = read_run(folder)
    if not (folder / layout.WEIGHTS).exists():
        raise ValueError(f"{folder} has no weights: its agents need `state` and `restore` methods to be saved")
    stored = run.config
    if algo is None and ":" in stored["algo"]:
        raise ValueError(f"{folder} holds your own agents: pass their factory, {stored['algo']}, as `algo`")
    # A sampler or a reward of the user's has no part in what a trained agent does.
    settings = _restorable(stored["settings"])
    if algo is None:
        settings.pop("device", None)  # Trained on a GPU, a baseline loads anywhere.
    plan = make_plan(stored["env"], algo or stored["algo"], stored["seed"], settings)
    for name in plan.learner.names():
        if _holds_code(used := stored["settings"].get(name)) and used != plan.record["settings"][name]:
            raise ValueError(
                f"the agents in {folder} had a value of {name} that a folder cannot hold: "
                f"pass functools.partial(factory, {name}=...) as `algo`"
            )
    agents: dict[str, Agent] = {}
    with plan.algorithm.trainer_class(plan.learner).isolation():
        for seat in resolve_name(plan.family.seats)(plan, agents):
            agents[seat.name] = plan.make_agent(seat)
    restore_population(agents, read_arrays(folder / layout.WEIGHTS))
    stop_exploring(agents)
    return agents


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


def stored_plan(folder: Path, id: str, algo: Algo | None, seed: int | None, options: Mapping[str, Any]) -> Plan:
    """Return the plan of the run in `folder`, with whatever was given in place of what is stored."""
    stored = read_config(folder)
    if stored["env"] != id or (isinstance(algo, str) and algo != stored["algo"] and ":" not in algo):
        return make_plan(id, algo or DEFAULT_ALGO, 0 if seed is None else seed, options)
    if algo is None and ":" in stored["algo"]:
        raise ValueError(f"the run in {folder} trains your own agents: give algo again ({stored['algo']})")
    settings = _restorable(stored["settings"])
    if "max_cycles" in options:
        del settings["rounds"]
    return make_plan(id, algo or stored["algo"], stored["seed"] if seed is None else seed, settings | dict(options))


def _restorable(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if not _holds_code(value)}


def _holds_code(value: Any) -> bool:
    if isinstance(value, dict):
        return CODE in value or any(map(_holds_code, value.values()))
    return isinstance(value, list) and any(map(_holds_code, value))


def _check_free(folder: Path, plan: Plan, resume: bool) -> None:
    if not contents(folder):
        return
    if not (folder / layout.CONFIG).exists():
        raise ValueError(f"{folder} is not empty, and nothing is overwritten: choose a new or empty folder")
    if not resume:
        raise ValueError(f"{folder} already holds a run: choose another folder, or go on with it using --resume")
    if difference := first_difference(read_config(folder), plan.record):
        raise ValueError(f"{folder} holds another run ({difference}): resume it unchanged, or choose another")
