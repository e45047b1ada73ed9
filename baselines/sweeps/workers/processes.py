"""A worker process that calls one function at a time, and never outlives its parent.

In a pool, a process that dies takes the others' work with it. So each worker here has a pipe of its own.
"""

import multiprocessing.connection
import multiprocessing.util
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import psutil
from joblib.externals.loky.backend import get_context

T = TypeVar("T")
Steps: TypeAlias = Generator[None, None, T]
"""Work that pauses whenever it waits for its worker. Take the next step when `ready` returns that worker."""

IDLE_SECONDS = 300
"""A worker that has had nothing to do for this long ends, to give its memory back."""


class Died(Exception):
    """The process ended before it answered."""


class Worker:
    """Starts its process when it has none, with `variables` added to the environment."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = dict(variables)
        self.process: Any = None
        self.pipe: Any = None

    def call(self, function: Callable[..., T], *arguments: Any) -> Steps[T]:
        """Return `function(*arguments)` from the process, or raise `Died`."""
        if self.process is None:
            self._start()
        with suppress(EOFError, OSError):
            self.pipe.send((function, arguments))
            yield
            if self.pipe.poll():
                answer: T = self.pipe.recv()
                return answer
        self.process.join(1)
        status = self.process.exitcode
        self.stop()
        raise Died(f"its process died with exit status {status}, perhaps for want of memory")

    def stop(self) -> None:
        """End the process at once, with any that it has started."""
        if self.process is not None:
            self._finalizer()
            self.pipe.close()
            self.process = None

    def _start(self) -> None:
        # Unlike the standard library, loky does not run the user's script again in the new process.
        context = get_context("loky")
        self.pipe, theirs = context.Pipe()
        with theirs:
            process = context.Process(target=_serve, args=(theirs, os.getpid()), env=self._variables)
            process.start()
        self.process = process
        # At exit, this comes before Python waits for its children. A daemon process could have none of its own.
        self._finalizer = multiprocessing.util.Finalize(self, _kill, (process,), exitpriority=0)


def ready(workers: Collection[Worker]) -> list[Worker]:
    """Wait a second at most, and return those of the busy `workers` that have answered or died."""
    answered = set(multiprocessing.connection.wait([worker.pipe for worker in workers], timeout=1))
    # A dead worker's pipe stays open while a child of its own holds it.
    return [worker for worker in workers if worker.pipe in answered or not worker.process.is_alive()]


def _kill(process: Any) -> None:
    if process.is_alive():
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(process.pid)
            for member in [root, *root.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
    process.join()


def _serve(pipe: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the parent's to act on.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while pipe.poll(IDLE_SECONDS):
            function, arguments = pipe.recv()
            answer = function(*arguments)
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()  # The process may be killed before it would do so.
            pipe.send(answer)
    os._exit(0)  # A learner's threads must not keep the process alive.


def _end_with(parent: int) -> None:
    """Stop this worker when its sweep is killed, which would otherwise leave it running."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.3)
    os._exit(1)
