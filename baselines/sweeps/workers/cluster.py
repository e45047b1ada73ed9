"""A sweep's runs on a Dask cluster that shares no files."""

import asyncio
import math
import shutil
import time
import traceback
import warnings
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from baselines.runs import folder as layout
from baselines.runs.files import write_whole
from baselines.sweeps.definition import Job
from baselines.sweeps.workers.tasks import Outcome, packed, run_remotely

NOTICE_SECONDS = 10.0
"""A cluster that has had no worker for this long gives a warning."""
PATIENCE_SECONDS = 600.0
"""How long to wait after the last worker has left, unless Dask's `no-workers-timeout` is set."""
_ANSWER_SECONDS = 10
_TIMEOUT_SETTING = "distributed.scheduler.no-workers-timeout"


class _Lost(Exception):
    """The cluster will do no more runs."""


def run_on_cluster(jobs: Sequence[Job], runs: Path, keep: Collection[str], scheduler: str) -> Iterator[Outcome]:
    """Yield each job's outcome as it ends. Workers send the files back, and Dask reruns what a lost one had.

    If the scheduler goes, or the workers go and no others come, each run that is left fails with that cause.
    """
    client = _connect(scheduler)
    waiting, running = deque(jobs), dict[Future[dict[str, bytes] | str], str]()
    try:
        watch = _Watch(client, scheduler)
        while waiting or running:
            # Only so many at once: finished runs' files wait in memory until they are stored.
            room = 4 * max(16, watch.threads())
            while waiting and len(running) < room:
                job = waiting.popleft()
                try:
                    task = client.submit(run_remotely, packed(job.plan), keep, pure=False)
                    running[asyncio.run_coroutine_threadsafe(_fetch(task), client.loop.asyncio_loop)] = job.folder
                    del task  # Or Dask would keep its files.
                except Exception:
                    yield Outcome(job.folder, traceback.format_exc())
            done, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            for future in done:
                if (files := _result(future)) is None:
                    raise _Lost(f"the Dask scheduler at {scheduler} has gone, or has cancelled the runs")
                yield _store(runs / running.pop(future), files)
    except _Lost as lost:
        cause = f"{lost}; the same command does the runs that are left"
        for future, name in running.items():
            yield _store(runs / name, _result(future) or cause)
        yield from (Outcome(job.folder, cause) for job in waiting)
    finally:
        for future in running:
            future.cancel()
        with suppress(OSError):
            client.close(timeout=_ANSWER_SECONDS)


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


async def _fetch(task: Any) -> dict[str, bytes] | str:
    """Await a task in Dask's own thread: asking for files whose worker has just left blocks until another comes."""
    files: dict[str, bytes] | str = await task
    return files


def _result(future: Future[dict[str, bytes] | str]) -> dict[str, bytes] | str | None:
    """Return a run's files or its traceback, or None if it is unfinished or was cancelled."""
    if not future.done():
        return None
    try:
        return future.result()
    except CancelledError:
        return None
    except Exception:
        return traceback.format_exc()


def _store(folder: Path, files: dict[str, bytes] | str) -> Outcome:
    if isinstance(files, str):
        return Outcome(folder.name, files)
    shutil.rmtree(folder, ignore_errors=True)  # What an unfinished try left.
    try:
        for name in sorted(files, key=lambda name: name == layout.SUMMARY):  # The summary marks the run as whole.
            write_whole(folder / name, files[name])
    except OSError:
        return Outcome(folder.name, traceback.format_exc())
    return Outcome(folder.name)
