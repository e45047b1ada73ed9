"""A sweep's runs on this machine. Each sweep starts its own worker processes, which import the user's files afresh."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from baselines.sweeps.definition import Job
from baselines.sweeps.workers.tasks import Outcome, packed, run_in_place

_THREAD_LIMITS = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")]
_THREAD_LIMITS += ["VECLIB_MAXIMUM_THREADS"]
_DIED = "its process died, perhaps for want of memory"

Report = tuple[Outcome, list[tuple[str, type[Warning], str, int]]]
"""What a worker tells of a run: its outcome, and each warning's text, class, file and line."""


def run_locally(jobs: Sequence[Job], runs: Path, keep: Collection[str], workers: int) -> Iterator[Outcome]:
    """Yield each job's outcome as it ends."""
    runs = runs.resolve()
    if multiprocessing.current_process().daemon:  # Python lets it start no process.
        yield from (run_in_place(job.plan, runs / job.folder, keep) for job in jobs)
        return
    threads = str(max(joblib.cpu_count() // workers, 1))
    limits = {name: threads for name in _THREAD_LIMITS if workers > 1 and name not in os.environ}
    waiting, died, shown = deque(jobs), list[Job](), dict[Any, Any]()
    # A process that dies breaks its whole pool, so each worker is a pool of one.
    free: list[ProcessPoolExecutor] = []
    busy: dict[Future[Report], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            if waiting and len(busy) < workers:
                job = waiting.popleft()
                try:
                    plan = packed(job.plan)
                except Exception as error:
                    yield _unsendable(job, error, runs, keep, workers)
                    continue
                pool = (
                    free.pop()
                    if free
                    else ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=limits)
                )
                busy[pool.submit(_run, plan, runs / job.folder, keep)] = job, pool
                continue
            future = wait(busy, return_when=FIRST_COMPLETED).done.pop()
            job, pool = busy.pop(future)
            if isinstance(death := future.exception(), BrokenExecutor):
                pool.shutdown()
                if min(workers, len(jobs)) > 1:
                    died.append(job)
                else:
                    yield Outcome(job.folder, f"{death}\n{_DIED}")
                continue
            free.append(pool)
            if death:
                yield _unsendable(job, death, runs, keep, workers)
                continue
            outcome, warned = future.result()
            for message, category, file, line in warned:
                warnings.warn_explicit(message, category, file, line, registry=shown)
            yield outcome
    finally:
        for pool in [*free, *(pool for _, pool in busy.values())]:
            pool.shutdown(kill_workers=True)
    if died:  # They may have been short of memory only because of the others, so they are tried alone.
        yield from run_locally(died, runs, keep, 1)


def _unsendable(job: Job, error: BaseException, runs: Path, keep: Collection[str], workers: int) -> Outcome:
    """Deal with a run that cannot be pickled, or that a worker cannot unpickle."""
    if workers > 1:
        return Outcome(job.folder, "".join(traceback.format_exception(error)))
    warnings.warn(f"runs take place in this process, where a crash ends the sweep: {error}", stacklevel=1)
    return run_in_place(job.plan, runs / job.folder, keep)


def _run(plan: bytes, folder: Path, keep: Collection[str]) -> Report:
    loaded = pickle.loads(plan)
    with warnings.catch_warnings(record=True) as caught:
        try:
            outcome = run_in_place(loaded, folder, keep)
        except KeyboardInterrupt:  # If the signal was meant for the whole sweep, its parent has had it too.
            outcome = Outcome(folder.name, "its process was told to stop")
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()  # The process is killed when the sweep ends.
    return outcome, [(str(item.message), _built_in(item.category), item.filename, item.lineno) for item in caught]


def _built_in(category: type[Warning]) -> type[Warning]:
    """Return the nearest built-in class of warning: the user's own may not exist in the parent."""
    return next(base for base in category.__mro__ if base.__module__ == "builtins")


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the parent's to act on.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """Stop this worker when its sweep is killed, which would otherwise leave it running."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.3)
    os._exit(1)
