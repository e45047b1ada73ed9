"""A sweep's runs on a Dask cluster that shares no files."""

import asyncio
import math
import pickle
import tempfile
import time
import traceback
import uuid
import warnings
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from baselines.folders import layout
from baselines.folders.files import write_whole
from baselines.runs.calls import REPLIES, on_reply
from baselines.runs.loop import execute
from baselines.sweeps.definition import Job
from baselines.sweeps.workers.tasks import Outcome, packed

NOTICE_SECONDS = 10.0
"""A cluster that has had no worker for this long gives a warning."""
PATIENCE_SECONDS = 600.0
"""How long to wait after the last worker has left, unless Dask's `no-workers-timeout` is set."""
TRIES = 3
"""How often a run may be under way on a worker that is lost. For the last of these tries it has the cluster alone."""
_ANSWER_SECONDS = 10
_TIMEOUT_SETTING = "distributed.scheduler.no-workers-timeout"

Result = dict[str, bytes] | str | None
"""A run's files by path, or its traceback, or None if its worker was lost."""


class _Lost(Exception):
    """The cluster will do no more runs."""


def run_on_cluster(jobs: Sequence[Job], runs: Path, keep: Collection[str], scheduler: str) -> Iterator[Outcome]:
    """Yield each job's outcome as it ends. Workers send the files back, and a lost one's runs start again.

    If the scheduler goes, or the workers go and no others come, each run that is left fails with that cause.
    """
    client = _connect(scheduler)
    waiting, running, losses = deque(jobs), dict[Future[Result], Job](), Counter[str]()
    watch, post = _Watch(client, scheduler), _Post(client, runs)
    try:
        while waiting or running:
            # Only so many at once: finished runs' files wait in memory until they are stored.
            room = 4 * max(16, watch.threads())
            while waiting and len(running) < room:
                # A worker may have died of another run, so none is blamed until it has been tried alone.
                if running and TRIES - 1 in (losses[each.folder] for each in (waiting[0], *running.values())):
                    break
                job = waiting.popleft()
                try:
                    running[post.submit(job, keep)] = job
                except Exception:
                    yield Outcome(job.folder, traceback.format_exc())
            done, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            post.collect()
            for future in done:
                if future.cancelled() or isinstance(future.exception(), CancelledError):
                    raise _Lost(f"the Dask scheduler at {scheduler} has gone, or has cancelled the runs")
                job = running.pop(future)
                if (files := _result(future)) is not None:
                    yield _store(runs / job.folder, files)
                    continue
                losses[job.folder] += post.had_begun(job)
                if losses[job.folder] < TRIES:
                    waiting.append(job)
                else:
                    yield Outcome(job.folder, f"its worker died {TRIES} times, perhaps for want of memory or of time")
    except _Lost as lost:
        cause = f"{lost}; the same command does the runs that are left"
        for future, job in running.items():
            yield _store(runs / job.folder, _result(future) or cause)
        yield from (Outcome(job.folder, cause) for job in waiting)
    finally:
        post.collect()
        for future in running:
            future.cancel()
        with suppress(OSError):
            client.close(timeout=_ANSWER_SECONDS)


class _Post:
    """Sends runs out, and takes in each reply of a language model as it is paid for."""

    def __init__(self, client: Any, runs: Path) -> None:
        from distributed import Queue

        self._client, self._runs, self._queue = client, runs, Queue(client=client)
        self._begun: set[str] = set()

    def submit(self, job: Job, keep: Collection[str]) -> Future[Result]:
        """Start a try of a run, with what its earlier tries have paid for."""
        folder = self._runs / job.folder
        paid = _files(folder) if (folder / REPLIES).exists() else {}
        if REPLIES in paid:  # A kill may have cut the last line short.
            write_whole(folder / REPLIES, paid[REPLIES][: paid[REPLIES].rfind(b"\n") + 1])
        self._begun.discard(job.folder)
        arguments = packed(job.plan), keep, paid, job.folder, self._queue.name, uuid.uuid4().hex
        task = self._client.submit(_run_remotely, *arguments, pure=False)
        return asyncio.run_coroutine_threadsafe(_fetch(task), self._client.loop.asyncio_loop)

    def had_begun(self, job: Job) -> bool:
        """Return whether a run's last try was under way, and not just in a worker's queue."""
        return job.folder in self._begun

    def collect(self) -> None:
        """Store all that the runs have sent."""
        letters = []
        with suppress(Exception):  # `_Watch` decides whether the scheduler has gone.
            if self._client.status == "running":
                letters = self._queue.get(batch=True, callback_timeout=_ANSWER_SECONDS)
        for name, files, line in letters:
            self._begun.add(name)
            for path, content in files.items():
                write_whole(self._runs / name / path, content)
            if line:
                with (self._runs / name / REPLIES).open("ab") as file:
                    file.write(line.encode())


def _run_remotely(
    plan: bytes, keep: Collection[str], paid: dict[str, bytes], name: str, queue: str, key: str
) -> Result:
    """Do a `packed` run in a temporary folder, on a worker. `key` stands for this try."""
    from distributed import Event, Queue

    if (begun := Event(key)).is_set():  # Dask would start a lost worker's run again, without the replies since.
        return None
    begun.set()
    (post := Queue(queue)).put([name, {}, ""])
    try:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)

            def send_first(line: str) -> None:  # The whole folder, so that it is known whose replies these are.
                post.put([name, _files(folder), ""])
                on_reply.set(lambda line: post.put([name, {}, line]))

            on_reply.set(send_first)
            for path, content in paid.items():
                write_whole(folder / path, content)
            execute(pickle.loads(plan), folder, keep)
            return _files(folder)
    except BaseException:  # A `sys.exit` would end this Dask worker.
        return traceback.format_exc()


def _files(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _connect(scheduler: str) -> Any:
    try:
        import distributed
    except ModuleNotFoundError:
        raise ValueError('a scheduler needs Dask: pip install ".[cluster]" in the clone') from None
    try:
        return distributed.Client(scheduler, timeout=_ANSWER_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {scheduler}: start one, or mend the address") from error


class _Watch:
    """Tells a cluster that is waiting for workers from one that is lost."""

    def __init__(self, client: Any, scheduler: str) -> None:
        import dask.config
        from dask.utils import parse_timedelta

        self._client, self._scheduler = client, scheduler
        self._timeout: float | None = parse_timedelta(dask.config.get(_TIMEOUT_SETTING, None))
        # The first workers may stand in a queue for hours.
        self._patience = self._timeout or math.inf
        self._last_seen, self._has_warned = time.monotonic(), False

    def threads(self) -> int:
        """Return the number of the workers' threads, or raise `_Lost`."""
        if count := self._count():
            self._last_seen, self._has_warned = time.monotonic(), False
            self._patience = self._timeout or PATIENCE_SECONDS
        elif (waited := time.monotonic() - self._last_seen) >= self._patience:
            raise _Lost(f"the Dask cluster at {self._scheduler} has had no worker for {self._patience:g} seconds")
        elif waited >= NOTICE_SECONDS and not self._has_warned:
            self._has_warned = True
            how_long = "" if self._patience == math.inf else f" up to {self._patience:g} seconds"
            # With the time, since Python shows each text only once.
            warnings.warn(
                f"the Dask cluster at {self._scheduler} has no worker at {time.strftime('%X')}: "
                f"waiting{how_long} for one. The finished runs are saved",
                stacklevel=1,
            )
        return count

    def _count(self) -> int:
        if self._client.status != "running":
            raise _Lost(f"the Dask scheduler at {self._scheduler} has gone")
        try:
            return sum(self._client.nthreads(callback_timeout=_ANSWER_SECONDS).values())
        except Exception:  # A scheduler that is busy or cut off may answer again, so it gets the same patience.
            return 0


async def _fetch(task: Any) -> Result:
    """Await a task in Dask's own thread: asking for files whose worker has just left blocks until another comes."""
    from distributed import KilledWorker

    try:
        files: Result = await task
    except KilledWorker:
        return None
    return files


def _result(future: Future[Result]) -> Result:
    """Return a run's result, which is also None if it is unfinished or was cancelled."""
    try:
        return future.result(timeout=0)
    except (CancelledError, TimeoutError):
        return None
    except Exception:
        return traceback.format_exc()


def _store(folder: Path, files: dict[str, bytes] | str) -> Outcome:
    if isinstance(files, str):
        return Outcome(folder.name, files)
    try:
        for name in _files(folder).keys() - files.keys():  # What an unfinished try left.
            (folder / name).unlink()
        for name in sorted(files, key=lambda name: name == layout.SUMMARY):  # The summary marks the run as whole.
            write_whole(folder / name, files[name])
    except OSError:
        return Outcome(folder.name, traceback.format_exc())
    return Outcome(folder.name)
