"""One run as a worker does it, and what became of it."""

import traceback
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import cloudpickle

from baselines.folders import layout
from baselines.folders.files import DamagedFile, locked
from baselines.runs.loop import execute
from baselines.runs.plan import Plan
from baselines.training import finished_run


class Outcome(NamedTuple):
    """What became of one run."""

    folder: str
    error: str | None = None
    """The traceback, if it failed."""


def packed(plan: Plan) -> bytes:
    """Return `plan` as bytes. The task itself unpacks them, so that a missing module fails only its run."""
    return bytes(cloudpickle.dumps(plan))


def run_in_place(plan: Plan, folder: Path, keep: Collection[str]) -> Outcome:
    """Do a run in `folder`, or go on with it. Only a KeyboardInterrupt is raised."""
    try:
        with locked(folder, patience=5):  # The worker of a killed sweep takes a moment to notice.
            if not finished_run(folder):
                _discard_damaged_config(folder)
                execute(plan, folder, keep)
    except KeyboardInterrupt:
        raise
    except BaseException:  # A learner may call `sys.exit`.
        return Outcome(folder.name, traceback.format_exc())
    return Outcome(folder.name)


def _discard_damaged_config(folder: Path) -> None:
    try:
        layout.read_config(folder)
    except (DamagedFile, FileNotFoundError):
        for name in (layout.SUMMARY, layout.CONFIG):  # The summary would make the run pass for finished.
            (folder / name).unlink(missing_ok=True)
