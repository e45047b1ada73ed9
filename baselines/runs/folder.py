"""The layout of a run folder, and reading one."""

import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from baselines.runs.encoding import with_nan
from baselines.runs.files import DamagedFile, read_arrays, read_json
from netcomm_env.core.arrays import Array, widened

FORMAT_VERSION = 1
CONFIG = "config.json"
SUMMARY = "summary.json"
CURVES = "curves.json"
GRAPH = "graph.json"
CROSS_PLAY = "cross_play.json"
WEIGHTS = "weights.safetensors"
LOG = "rounds.safetensors"
CSV_LOG = "rounds.csv"
CHECKPOINT = "checkpoint.safetensors"
LOG_PARTS = "rounds"
PICTURES = "pictures"
EVENTS = "events.out.tfevents.*"

_LIBRARIES = "netcomm numpy numba networkx scipy pettingzoo gymnasium torch stable-baselines3 supersuit"


@dataclass(frozen=True, repr=False)
class Run:
    """A finished run."""

    folder: Path | None
    config: dict[str, Any]
    """`env`, `algo`, `seed` and every option under `settings`."""
    summary: dict[str, Any]
    curves: dict[str, list[float]]
    """`round`, and each metric at those rounds."""

    def __repr__(self) -> str:
        return f"Run({self.config['env']}, {self.config['algo']}, seed {self.config['seed']}, {self.folder})"

    @property
    def metrics(self) -> dict[str, float]:
        """The final values. One with no data is NaN."""
        return with_nan(self.summary["metrics"])

    def log(self) -> dict[str, Array]:
        """Read the log of rounds, as columns that the game's `metrics.evaluate` takes."""
        if self.folder is None or not (self.folder / LOG).exists():
            raise ValueError(f"{self} kept no log of rounds: train with `out`, or sweep with keep = ['log']")
        return widened(read_arrays(self.folder / LOG))


@cache
def versions() -> dict[str, str]:
    """Return the versions that a result may depend on."""
    found = {"python": platform.python_version()}
    for name in _LIBRARIES.split():
        found[name] = next((package.version for package in metadata.distributions(name=name)), "absent")
    return found


def check_format(record: Mapping[str, Any], path: Path) -> None:
    """Refuse a record that this release cannot read."""
    version = record.get("format_version")
    if not isinstance(version, int):
        raise ValueError(f"{path} was not written by netcomm: it has no format_version")
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has format {version}, and this release reads {FORMAT_VERSION}: upgrade netcomm")


def read_config(folder: Path) -> dict[str, Any]:
    """Return the record of a run's plan."""
    if not (folder / CONFIG).exists():
        raise FileNotFoundError(f"{folder} is not a run folder: it has no {CONFIG}")
    config = read_json(folder / CONFIG)
    check_format(config, folder / CONFIG)
    if missing := sorted({"env", "algo", "seed", "settings"} - set(config)):
        raise DamagedFile(f"{folder / CONFIG} is damaged: it lacks {missing[0]!r}")
    return config


def read_run(folder: str | os.PathLike[str]) -> Run:
    """Return the finished run in `folder`."""
    folder = Path(folder)
    config = read_config(folder)
    if not (folder / SUMMARY).exists():
        raise FileNotFoundError(f"the run in {folder} has no {SUMMARY}, so it is unfinished: use --resume")
    curves = {
        name: [float("nan") if value is None else value for value in values]
        for name, values in read_json(folder / CURVES).items()
    }
    return Run(folder, config, read_json(folder / SUMMARY), curves)


def first_difference(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Describe the first setting in which two records of a plan differ, or return None."""
    old, new = (
        {**{key: record[key] for key in ("env", "algo", "seed")}, **record["settings"]} for record in (stored, wanted)
    )
    for name in old:
        if name in new and old[name] != new[name]:
            return f"its {name} is {str(old[name])[:60]}, not {str(new[name])[:60]}"
    return None
