"""A sweep's runs on this machine, each in a worker process, so that no learner can end the sweep."""

import multiprocessing
import os
import sys
import traceback
import warnings
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib

from baselines.sweeps.definition import Job
from baselines.sweeps.workers import inside
from baselines.sweeps.workers.processes import Died, Steps, Worker, ready
from baselines.sweeps.workers.surroundings import Surroundings, first_difference
from baselines.sweeps.workers.tasks import Outcome, packed, run_in_place

_THREAD_LIMITS = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")]
_THREAD_LIMITS += ["VECLIB_MAXIMUM_THREADS"]

_spare: defaultdict[object, list[Worker]] = defaultdict(list)
"""Workers that earlier sweeps have started, by their parent's ID and their limits on threads."""


class _Unsendable(Exception):
    """A worker cannot be given the run. The message is the traceback."""


class _Unfaithful(Exception):
    """A worker does not have the user's modules as this process has them."""


def run_locally(jobs: Sequence[Job], runs: Path, keep: Collection[str], workers: int) -> Iterator[Outcome]:
    """Yield each job's outcome as it ends."""
    runs = runs.resolve()
    if multiprocessing.current_process().daemon:  # Python lets it start no process.
        yield from (run_in_place(job.plan, runs / job.folder, keep) for job in jobs)
        return
    threads = str(max(joblib.cpu_count() // workers, 1))
    limits = {name: threads for name in _THREAD_LIMITS if workers > 1 and name not in os.environ}
    surroundings = Surroundings(list(sys.path), Path.cwd(), {**os.environ, **limits})
    spare = _spare[os.getpid(), *limits.items()]
    team = [
        _Runner(spare.pop() if spare else Worker(limits), surroundings, runs, keep, only=workers == 1)
        for _ in range(min(workers, len(jobs)))
    ]
    try:
        again = []
        for job, outcome in _share_out(jobs, team):
            # A run that died may have been short of memory only because of the others, so it is tried alone.
            if isinstance(outcome, Died) and len(team) > 1:
                again.append(job)
            else:
                yield _as_outcome(job, outcome)
        yield from (_as_outcome(job, outcome) for job, outcome in _share_out(again, team[:1]))
    finally:
        spare += [runner.worker for runner in team]


def _as_outcome(job: Job, outcome: Outcome | Died) -> Outcome:
    return Outcome(job.folder, str(outcome)) if isinstance(outcome, Died) else outcome


def _share_out(jobs: Sequence[Job], team: Sequence["_Runner"]) -> Iterator[tuple[Job, Outcome | Died]]:
    waiting, free = deque(jobs), list(team)
    busy: dict[Worker, tuple[_Runner, Job, Steps[Outcome]]] = {}
    try:
        while waiting or busy:
            if waiting and free:
                runner, job = free.pop(), waiting.popleft()
                busy[runner.worker] = runner, job, runner.run(job)
                due = [runner.worker]
            else:
                due = ready(busy)
            for worker in due:
                runner, job, steps = busy[worker]
                try:
                    next(steps)
                except (StopIteration, Died) as end:
                    del busy[worker]
                    free.append(runner)
                    yield job, end if isinstance(end, Died) else end.value
    finally:
        for worker in busy:
            worker.stop()


class _Runner:
    """One worker, for the length of one sweep. `only` says that the user asked for a single worker."""

    def __init__(self, worker: Worker, surroundings: Surroundings, runs: Path, keep: Collection[str], only: bool):
        self.worker, self._surroundings, self._runs, self._keep, self._only = worker, surroundings, runs, keep, only
        self._entered: object = None
        """The process that has entered the surroundings."""
        self._shown: dict[Any, Any] = {}

    def run(self, job: Job) -> Steps[Outcome]:
        folder = self._runs / job.folder
        try:
            plan = _packed(job)
            yield from self._prepare(plan)
        except (_Unsendable, _Unfaithful) as error:
            cause = str(error).strip().splitlines()[-1]
            if self._only:
                warnings.warn(f"runs take place in this process, where a crash ends the sweep: {cause}", stacklevel=1)
                return run_in_place(job.plan, folder, self._keep)
            if isinstance(error, _Unsendable):
                return Outcome(job.folder, str(error))
            _warn_of_difference(cause)
        report = yield from self.worker.call(inside.run, plan, folder, self._keep, self._surroundings)
        for message, category, file, line in report.warned:
            warnings.warn_explicit(message, category, file, line, registry=self._shown)
        if difference := first_difference(report.imported):
            _warn_of_difference(difference)
        return report.outcome

    def _prepare(self, plan: bytes) -> Steps[None]:
        """Have the worker load `plan`. If what it did before is in the way, a new process takes over."""
        if self.worker.process is not None:
            is_from_earlier_sweep = self.worker.process is not self._entered
            try:
                return (yield from self._load(plan))
            except Died:
                pass
            except (_Unsendable, _Unfaithful):
                if not is_from_earlier_sweep:
                    raise
                self.worker.stop()
        yield from self._load(plan)

    def _load(self, plan: bytes) -> Steps[None]:
        if self.worker.process is None or self.worker.process is not self._entered:
            if not (yield from self.worker.call(inside.begin_sweep, self._surroundings)):
                raise _Unfaithful("a module has changed since the worker imported it")
            self._entered = self.worker.process
        theirs = yield from self.worker.call(inside.load, plan, self._surroundings)
        if isinstance(theirs, str):
            raise _Unsendable(theirs)
        if difference := first_difference(theirs):
            raise _Unfaithful(difference)


def _warn_of_difference(difference: str) -> None:
    warnings.warn(f"{difference}, and the runs use the worker's: make it an option of the learner", stacklevel=1)


def _packed(job: Job) -> bytes:
    try:
        return packed(job.plan)
    except Exception:
        raise _Unsendable(traceback.format_exc()) from None
