"""`sweep`: do whatever runs of a definition are still missing."""

import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib

from baselines.runs.files import DamagedFile, contents, locked, write_json, write_whole
from baselines.runs.folder import FORMAT_VERSION, first_difference, read_config
from baselines.runs.progress import progress_bar
from baselines.runs.tables import rows_as_csv
from baselines.sweeps import results as layout
from baselines.sweeps.definition import Definition, read_definition
from baselines.sweeps.results import Sweep, read_index, read_sweep
from baselines.sweeps.workers import run_locally, run_on_cluster
from baselines.training import finished_run
from netcomm_env.core.options import checked


def sweep(
    definition: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: bool = False,
) -> Sweep:
    """Run a grid of settings and seeds, and write `results.csv`. Called again, it does only what is missing.

    Args:
        definition: A TOML file, or a mapping of the same shape, in which `algo` may be your own factory.
        out: The sweep's folder.
        workers: Local processes; by default one for each core. Results do not depend on it.
        scheduler: The address of a Dask scheduler to use instead.
        report: Also write `report.html`.
        progress: Show a progress bar.

    A run that fails gives a warning and an entry in the result's `failures`, and the others go on.
    """
    if scheduler and workers:
        raise ValueError("workers is for this machine and scheduler for a cluster: give only one")
    workers = joblib.cpu_count() if workers is None else checked("workers", workers, int, low=1, high=4096)
    checked_definition, folder = read_definition(definition), Path(out)
    _check_free(folder, checked_definition)
    with locked(folder):
        _check_free(folder, checked_definition)
        index = {job.folder: job.columns for job in checked_definition.jobs}
        write_json(
            folder / layout.INDEX, {"format_version": FORMAT_VERSION, "name": checked_definition.name, "runs": index}
        )
        failures = _run_missing(checked_definition, folder / layout.RUNS, workers, scheduler, progress)
        if failures:
            write_json(folder / layout.FAILURES, failures)
        else:
            (folder / layout.FAILURES).unlink(missing_ok=True)
        result = read_sweep(folder)
        write_whole(folder / layout.RESULTS, rows_as_csv(result.rows))
        if report:
            from baselines.sweeps.report import general_report

            general_report(result).write(folder)
    if failures:
        cause = next(iter(failures.values())).strip().splitlines()[-1]
        warnings.warn(
            f"{len(failures)} of {len(index)} runs failed ({cause}): see {folder / layout.FAILURES}", stacklevel=2
        )
    return result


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
                failures[outcome.folder] = outcome.error
            if watcher:
                watcher(done, {})
    return failures


def _check_free(folder: Path, definition: Definition) -> None:
    """Accept an empty folder, or one whose sweep is part of this one."""
    if not contents(folder):
        return
    if not (folder / layout.INDEX).exists():
        raise ValueError(f"{folder} is not empty and holds no sweep: choose a new or empty folder")
    try:
        stored = set(read_index(folder)["runs"])
    except DamagedFile:
        stored = {path.name for path in contents(folder / layout.RUNS)}
    if others := stored - {job.folder for job in definition.jobs}:
        raise ValueError(
            f"{folder} holds another sweep ({len(others)} of its runs are not in this one): choose another folder. "
            "A sweep can gain seeds, values and conditions, but not lose or change them"
        )
    # A run's name follows from the settings that were written, so it does not show a default that has changed.
    for job in definition.jobs:
        with suppress(FileNotFoundError, DamagedFile):
            if difference := first_difference(read_config(folder / layout.RUNS / job.folder), job.plan.record):
                raise ValueError(f"{folder} holds another sweep (in {job.folder}, {difference}): choose another folder")
