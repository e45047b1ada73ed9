"""Carrying out a sweep's runs: on local processes, or on a Dask cluster that shares no files."""

import functools
import itertools
import os
import shutil
import tempfile
import threading
import time
import traceback
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import NamedTuple

import joblib

from baselines.runs import folder as layout
from baselines.runs.files import DamagedFile, locked, write_whole
from baselines.runs.loop import execute
from baselines.runs.plan import Plan
from baselines.sweeps.definition import Job
from baselines.training import finished_run


class Outcome(NamedTuple):
    """What became of one run."""

    folder: str
    error: str | None = None
    """The traceback, if it failed."""


def run_locally(jobs: Sequence[Job], runs: Path, keep: Collection[str], workers: int) -> Iterator[Outcome]:
    """Yield each job's outcome as it ends."""
    pending = {job.folder: job for job in jobs}
    while pending:
        try:
            for outcome in _pool(list(pending.values()), runs, keep, workers):
                del pending[outcome.folder]
                yield outcome
        except BrokenProcessPool:
            # A dead process takes the pool with it. Each run that was under way is tried alone, to find the cause.
            suspects = [job for job in pending.values() if (runs / job.folder).exists()] or list(pending.values())[:1]
            for job in suspects:
                try:
                    yield from list(_pool([job], runs, keep, workers))
                except BrokenProcessPool as error:
                    # With a cause, the worker lives but could not load the run: a user's module may be missing.
                    cause = str(error.__cause__ or "").strip('"\n')
                    yield Outcome(job.folder, cause or "its process died, perhaps for want of memory")
                del pending[job.folder]


def _pool(jobs: Sequence[Job], runs: Path, keep: Collection[str], workers: int) -> Iterator[Outcome]:
    parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    task = joblib.delayed(_run_in_place)
    outcomes: Iterator[Outcome] = parallel(
        task(job.plan, runs.resolve() / job.folder, keep, os.getpid()) for job in jobs
    )
    return outcomes


def _run_in_place(plan: Plan, folder: Path, keep: Collection[str], parent: int) -> Outcome:
    if os.getpid() != parent:
        _end_with_parent(parent)
    try:
        with locked(folder, patience=5):  # The worker of a killed sweep takes a moment to notice.
            if not finished_run(folder):
                _discard_damaged_config(folder)
                execute(plan, folder, keep)
    except Exception:
        return Outcome(folder.name, traceback.format_exc())
    return Outcome(folder.name)


def _discard_damaged_config(folder: Path) -> None:
    try:
        layout.read_config(folder)
    except (DamagedFile, FileNotFoundError):
        (folder / layout.CONFIG).unlink(missing_ok=True)


@functools.cache
def _end_with_parent(parent: int) -> None:
    """Stop this worker when its sweep is killed, which would otherwise leave it running."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.3)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def run_on_cluster(jobs: Sequence[Job], runs: Path, keep: Collection[str], scheduler: str) -> Iterator[Outcome]:
    """Yield each job's outcome as it ends. Workers send the files back, and Dask reruns what a lost one had."""
    try:
        import distributed
    except ModuleNotFoundError:
        raise ValueError('a scheduler needs Dask: pip install ".[cluster]" in the clone') from None
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {scheduler}: start one, or mend the address") from error
    with client:
        waiting, names = iter(jobs), dict[object, str]()
        running = distributed.as_completed(loop=client.loop)
        while True:
            # Only so many at once: finished runs' files wait in the workers' memory until they are fetched.
            room = 4 * max(16, sum(client.nthreads().values())) - len(names)
            for job in itertools.islice(waiting, max(room, 0)):
                future = client.submit(_run_remotely, job.plan, keep, pure=False)
                names[future.key] = job.folder
                running.add(future)
            if not names:
                return
            future = next(running)
            name, error_text = names.pop(future.key), None
            try:
                _store(runs / name, future.result())
            except Exception:
                error_text = traceback.format_exc()
            future.release()
            yield Outcome(name, error_text)


def _run_remotely(plan: Plan, keep: Collection[str]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        execute(plan, folder, keep)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _store(folder: Path, files: dict[str, bytes]) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # What an unfinished try left.
    for name in sorted(files, key=lambda name: name == layout.SUMMARY):  # The summary marks the run as whole.
        write_whole(folder / name, files[name])
