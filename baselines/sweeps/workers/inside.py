"""What a local worker process does when its sweep calls on it."""

import importlib
import pickle
import traceback
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from baselines.sweeps.workers.surroundings import Surroundings, digests, own_modules
from baselines.sweeps.workers.tasks import Outcome, run_in_place

_stamps: dict[str, object] = {}
"""Each of the user's modules, with its stamp at the time it was imported."""
_used: set[str] = set()
"""Those that a run of this sweep has used. It may have changed their values, so they are not compared again."""


def begin_sweep(surroundings: Surroundings) -> bool:
    """Begin a sweep, and return whether the modules imported so far are up to date."""
    surroundings.enter()
    importlib.invalidate_caches()
    _used.clear()
    return all(surroundings.stamp(module) == stamp for module, stamp in _stamps.items())


def load(plan: bytes, surroundings: Surroundings) -> dict[str, dict[str, str]] | str:
    """Return the `digests` of the user's modules once `plan` is loaded, or the traceback if it cannot be."""
    try:
        pickle.loads(plan)
    except BaseException:
        return traceback.format_exc()
    finally:
        modules = _stamp_new_modules(surroundings)
    return {module: digests(module) for module in modules - _used}


class Report(NamedTuple):
    """What a worker tells of a run."""

    outcome: Outcome
    warned: list[tuple[str, type[Warning], str, int]]
    """Each warning's text, class, file and line. The sweep's own filters decide on them."""
    imported: dict[str, dict[str, str]]
    """The `digests` of those of the user's modules that were imported only during the run."""


def run(plan: bytes, folder: Path, keep: Collection[str], surroundings: Surroundings) -> Report:
    """Do the run of a `packed` plan in `folder`."""
    loaded = set(_stamps)
    with warnings.catch_warnings(record=True) as caught:
        try:
            outcome = run_in_place(pickle.loads(plan), folder, keep)
        except KeyboardInterrupt:  # If the signal was meant for the whole sweep, its parent has had it too.
            outcome = Outcome(folder.name, "its process was told to stop")
    _used.update(_stamp_new_modules(surroundings))
    # The user's own class of warning may not exist in the parent.
    warned = [(str(item.message), _built_in(item.category), item.filename, item.lineno) for item in caught]
    return Report(outcome, warned, {module: digests(module) for module in _used - loaded})


def _built_in(category: type[Warning]) -> type[Warning]:
    return next(base for base in category.__mro__ if base.__module__ == "builtins")


def _stamp_new_modules(surroundings: Surroundings) -> set[str]:
    modules = own_modules()
    _stamps.update({module: surroundings.stamp(module) for module in modules - _stamps.keys()})
    return modules
