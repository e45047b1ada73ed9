"""Learners, sweeps and studies for every game."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baselines.agent import Agent, Seat
    from baselines.algorithm import Algorithm, Turn
    from baselines.catalog import register_learner
    from baselines.comparing import Comparison, compare
    from baselines.control import train_with_control
    from baselines.folders.layout import Run, read_run
    from baselines.runs.measuring import Progress
    from baselines.studies.study import Study, register_study, reproduce
    from baselines.sweeps.results import Sweep, read_sweep
    from baselines.sweeps.running import sweep
    from baselines.training import load, train

__all__ = [
    "Agent",
    "Algorithm",
    "Comparison",
    "Progress",
    "Run",
    "Seat",
    "Study",
    "Sweep",
    "Turn",
    "compare",
    "load",
    "read_run",
    "read_sweep",
    "register_learner",
    "register_study",
    "reproduce",
    "sweep",
    "train",
    "train_with_control",
]

# Imported on first use, so that `netcomm --help` does not wait for NumPy and Numba.
_HOMES = {
    "Agent": "agent",
    "Seat": "agent",
    "Algorithm": "algorithm",
    "Turn": "algorithm",
    "Run": "folders.layout",
    "read_run": "folders.layout",
    "Sweep": "sweeps.results",
    "read_sweep": "sweeps.results",
    "sweep": "sweeps.running",
    "reproduce": "studies.study",
    "register_learner": "catalog",
    "Progress": "runs.measuring",
    "Study": "studies.study",
    "register_study": "studies.study",
    "Comparison": "comparing",
    "compare": "comparing",
    "load": "training",
    "train": "training",
    "train_with_control": "control",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'baselines' has no attribute {name!r}")
    return getattr(import_module(f"baselines.{_HOMES[name]}"), name)
