"""Which runs of a definition a sweep folder holds already."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from baselines.feasibility import require
from baselines.folders.encoding import outward
from baselines.folders.files import DamagedFile, contents
from baselines.folders.layout import read_config
from baselines.runs import identity
from baselines.runs.learner import Ability
from baselines.sweeps import results as layout
from baselines.sweeps.definition import LENGTHS, Definition, Job, cell_of
from baselines.training import at_length


class Matched(NamedTuple):
    """A definition's runs, in a folder."""

    jobs: list[Job]
    """Each with the name that its run has there. A run keeps its name when it is extended."""
    shorter: list[Job]
    """Those whose runs have fewer rounds so far."""
    begun: dict[str, Any]
    """The record of each run that has one, by its name."""


def match(folder: Path, definition: Definition, resume: bool) -> Matched:
    """Accept an empty folder, or one whose sweep is part of this one. Nothing is changed."""
    named, alike = {job.folder: job for job in definition.jobs}, defaultdict(list)
    for job in definition.jobs:
        alike[cell_of(job.columns), job.plan.seed].append(job)
    cells, runs = {cell for cell, _ in alike}, _stored_runs(folder, named)
    homes, shorter, begun = dict[str, str](), set[str](), dict[str, Any]()
    # Runs of the wanted length come first, so that a shorter one does not take the place of one of them.
    for name, (columns, stored) in sorted(runs.items(), key=lambda run: (run[0] not in named, -_rounds(run[1][1]))):
        if stored is None:  # There is nothing to lose, and it starts afresh.
            if name not in named and cell_of(columns) not in cells:
                raise _another_sweep(folder, f"its run {name} is not in this one")
            continue
        # A name follows from the settings as they were written, so it does not show a default that has changed.
        candidates = [*([named[name]] if name in named else []), *alike[cell_of(columns), stored["seed"]]]
        free = sorted((job for job in candidates if job.folder not in homes), key=lambda job: job.plan.rounds)
        faults = [_fault(columns, stored, job) for job in free]
        if None not in faults:
            raise _another_sweep(folder, f"in {name}, {faults[0]}" if faults else f"its run {name} is not in this one")
        alike_jobs = [job for job, fault in zip(free, faults, strict=True) if fault is None]
        job = min(alike_jobs, key=lambda job: identity.first_change(stored, job.plan) is not None)
        homes[job.folder], begun[name] = name, stored
        change = identity.first_change(stored, job.plan)
        change = change or identity.other_versions(folder / layout.RUNS / name, stored, job.plan)
        if change and not job.plan.accepts_changes:
            raise ValueError(
                f"{folder} may hold another sweep (in {name}, {change}). {identity.ACCEPT}. "
                "If it does, choose another folder"
            )
        if _rounds(stored) < job.plan.rounds:
            if not resume:
                raise ValueError(
                    f"{folder} holds another sweep (in {name}, its rounds is {_rounds(stored)}, not {job.plan.rounds})"
                    ": to extend its runs, add `resume = true` to the sweep or give --resume, or choose another folder"
                )
            require(job.plan, Ability.LONGER_RUNS)
            shorter.add(name)
    jobs = [replace(job, folder=homes.get(job.folder, job.folder)) for job in definition.jobs]
    if len({job.folder for job in jobs}) < len(jobs):
        raise _another_sweep(folder, "a run that it lacks would take the folder of one that was extended")
    return Matched(jobs, [job for job in jobs if job.folder in shorter], begun)


def _stored_runs(folder: Path, wanted: Collection[str]) -> dict[str, tuple[dict[str, Any], dict[str, Any] | None]]:
    """Return each run's columns, and its config if it has a sound one."""
    if not contents(folder):
        return {}
    if not (folder / layout.INDEX).exists():
        raise ValueError(f"{folder} is not empty and holds no sweep: choose a new or empty folder")
    present: dict[str, Any] = {path.name: {} for path in contents(folder / layout.RUNS)}
    try:  # A run that was copied in is not in the index, and must be checked like the others.
        index = {name: {} for name in present if name in wanted} | layout.read_index(folder)["runs"]
    except DamagedFile:
        index = present
    return {name: (columns, _config(folder / layout.RUNS / name)) for name, columns in index.items()}


def _config(folder: Path) -> dict[str, Any] | None:
    try:
        return read_config(folder)
    except (FileNotFoundError, DamagedFile):
        return None


def _rounds(stored: Mapping[str, Any] | None) -> int:
    return int(stored["settings"]["rounds"]) if stored else 0


def _fault(columns: Mapping[str, Any], stored: dict[str, Any], job: Job) -> str | None:
    """Say why a stored run is neither the job's nor a shorter one of it."""
    if difference := identity.first_difference(at_length(stored, max(_rounds(stored), job.plan.rounds)), job.plan):
        return difference
    for tag in sorted((columns.keys() & job.columns.keys()) - {*stored["settings"], *LENGTHS}):
        if columns[tag] not in (job.columns[tag], outward(job.columns[tag], texts=False)):
            return f"its {tag} is another"
    return None


def _another_sweep(folder: Path, cause: str) -> ValueError:
    return ValueError(
        f"{folder} holds another sweep ({cause}): choose another folder. "
        "A sweep can gain seeds, values and conditions, but not lose or change them"
    )
