"""`sweep`: do whatever runs of a definition are still missing."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from baselines.folders.files import locked, write_json, write_whole
from baselines.folders.layout import FORMAT_VERSION
from baselines.folders.private import scrubbed
from baselines.folders.tables import rows_as_csv
from baselines.runs.identity import adopt
from baselines.runs.progress import progress_bar
from baselines.sweeps import results as layout
from baselines.sweeps.definition import Definition, Job, read_definition
from baselines.sweeps.matching import match
from baselines.sweeps.results import Sweep, read_sweep
from baselines.sweeps.workers import run_locally, run_on_cluster
from baselines.training import extend, finished_run
from netcomm_env.core.options import checked


def sweep(
    definition: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: bool = False,
    resume: bool = False,
    accept_changes: bool = False,
) -> Sweep:
    """Run a grid of settings and seeds, and write `results.csv`. Called again, it does only what is missing.

    Args:
        definition: A TOML file, or a mapping of the same shape, in which `algo` may be your own factory.
        out: The sweep's folder.
        workers: Local processes; by default one for each core. Results do not depend on it.
        scheduler: The address of a Dask scheduler to use instead.
        report: Also write `report.html`.
        progress: Show a progress bar.
        resume: Extend the runs in `out` that differ only by fewer `rounds`, as the key `resume` does.
        accept_changes: Keep the runs in `out` although your code or a library has changed, since that makes no
            difference to them.

    A run that fails gives a warning and an entry in the result's `failures`, and the others go on.
    """
    if scheduler and workers:
        raise ValueError("workers is for this machine and scheduler for a cluster: give only one")
    workers = joblib.cpu_count() if workers is None else checked("workers", workers, int, low=1, high=4096)
    folder, accepts = Path(out), checked("accept_changes", accept_changes, bool)
    checked_definition = read_definition(definition, folder)
    jobs = [replace(job, plan=job.plan.accepting(accepts)) for job in checked_definition.jobs]
    checked_definition = replace(checked_definition, jobs=jobs)
    resume = checked("resume", resume, bool) or checked_definition.resume
    match(folder, checked_definition, resume)  # Before the lock too, which would add a file to a stranger's folder.
    with locked(folder):
        matched = match(folder, checked_definition, resume)
        checked_definition = replace(checked_definition, jobs=matched.jobs)
        for job in (job for job in matched.jobs if job.folder in matched.begun):
            adopt(folder / layout.RUNS / job.folder, matched.begun[job.folder], job.plan)
        _extend(folder, matched.shorter)
        index = {job.folder: job.columns for job in checked_definition.jobs}
        about = {"name": checked_definition.name, "metrics": checked_definition.metrics}
        write_json(folder / layout.INDEX, {"format_version": FORMAT_VERSION, **about, "runs": index})
        failures = _run_missing(checked_definition, folder / layout.RUNS, workers, scheduler, progress)
        if failures:
            write_json(folder / layout.FAILURES, failures)
        else:
            (folder / layout.FAILURES).unlink(missing_ok=True)
        result = read_sweep(folder)
        write_whole(folder / layout.RESULTS, rows_as_csv(result.rows))
        if report:
            from baselines.sweeps.report import write_report

            write_report(result)
    if failures:
        cause = next(iter(failures.values())).strip().splitlines()[-1]
        warnings.warn(
            f"{len(failures)} of {len(index)} runs failed ({cause}): see {folder / layout.FAILURES}", stacklevel=2
        )
    return result


def _extend(folder: Path, jobs: list[Job]) -> None:
    """Mark shorter runs as unfinished. After a kill, the next sweep finds those that are still short."""
    if jobs:
        for stale in (layout.RESULTS, "report.html"):
            (folder / stale).unlink(missing_ok=True)
    restarts = 0
    for job in jobs:
        with locked(folder / layout.RUNS / job.folder, patience=5):
            restarts += not extend(folder / layout.RUNS / job.folder, job.plan)
    if restarts:
        warnings.warn(
            f'{restarts} of {len(jobs)} shorter runs have no checkpoint, and start from round 0: keep = ["checkpoint"] '
            "saves that time",
            stacklevel=3,
        )


def _run_missing(
    definition: Definition, runs: Path, workers: int, scheduler: str | None, progress: bool
) -> dict[str, str]:
    missing = [job for job in definition.jobs if not finished_run(runs / job.folder)]
    if scheduler and missing:
        outcomes = run_on_cluster(missing, runs, definition.keep, scheduler)
    else:
        outcomes = run_locally(missing, runs, definition.keep, workers)
    failures, done = {}, len(definition.jobs) - len(missing)
    with progress_bar(definition.name, len(definition.jobs), progress) as watcher:
        if watcher:
            watcher(done, {})
        for done, outcome in enumerate(outcomes, start=done + 1):  # noqa: B020
            if outcome.error:
                failures[outcome.folder] = scrubbed(outcome.error)
            if watcher:
                watcher(done, {})
    return failures
