"""The layout of a run folder, and reading one."""

import bisect
import json
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx

from baselines.folders import migrations
from baselines.folders.behaviour import as_json, lexicon_rows
from baselines.folders.encoding import with_nan
from baselines.folders.exact import digest
from baselines.folders.files import DamagedFile, read_arrays, read_json, with_outlined, write_json, write_outlined
from baselines.folders.logged import sample_of_log
from baselines.folders.migrations import FORMAT_VERSION as FORMAT_VERSION
from baselines.folders.outlines import ARRAYS, DRAWN, drawn_again
from netcomm_env import registry
from netcomm_env.core.arrays import Array, widened
from netcomm_env.core.graphs import graph_from_dict

if TYPE_CHECKING:
    import pandas as pd

CONFIG = "config.json"
SUMMARY = "summary.json"
CURVES = "curves.json"
GRAPH = "graph.json"
CROSS_PLAY = "cross_play.json"
BEHAVIOUR = "behaviour.json"
EXPLORER = "explorer.html"
WEIGHTS = "weights.safetensors"
LOG = "rounds.safetensors"
CSV_LOG = "rounds.csv"
CHECKPOINT = "checkpoint.safetensors"
LOG_PARTS = "rounds"
PICTURES = "pictures"
CONTROL = "control"
EVENTS = "events.out.tfevents.*"
KEPT = {
    "log": LOG,
    "checkpoint": CHECKPOINT,
    "pictures": f"{PICTURES}/*.png",
    "csv": CSV_LOG,
    "animation": f"{PICTURES}/*.gif",
}
"""The files of each value of `keep`."""

_OPTIONAL: dict[str, Any] = {"exact": {}, "code": {}, "accepted": {}, "seats": {}, "keep": [], "extended_from": []}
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

    def behaviour(self) -> dict[str, Any]:
        """Read the sample of what the agents said and did at each test or, if there is none, make one of the log."""
        if self.folder and (self.folder / BEHAVIOUR).exists():
            check_fields(sample := read_json(self.folder / BEHAVIOUR), self.folder / BEHAVIOUR, points=list)
            return sample
        log, entry = self.log(), registry.entries().get(self.config["env"])
        assert self.folder is not None
        turns = entry.game.turns if entry and isinstance(entry.game.turns, tuple) else ()
        graph = self.graph() if (self.folder / GRAPH).exists() else None
        cross_play = read_json(self.folder / CROSS_PLAY) if (self.folder / CROSS_PLAY).exists() else {}
        return dict(json.loads(as_json(sample_of_log(log, graph, self.summary["rounds"], turns, cross_play))))

    def lexicon(self, round: int | None = None) -> "pd.DataFrame":
        """Return the explorer's dictionary: a row for each sampled `agent`, `turn`, `meaning` and `message`.

        `share` is that message's share of the meaning's sampled `rounds`. `has_code` says whether the agent's messages
        follow their meanings more than by chance. It is that of the last test, or of the last one up to `round`.
        """
        import pandas as pd

        sample = self.behaviour()
        rounds = [point["round"] for point in sample["points"]]
        if round is not None and round < rounds[0]:
            raise ValueError(f"the first test was at round {rounds[0]:,}: give that round or a later one")
        at = len(rounds) - 1 if round is None else bisect.bisect_right(rounds, round) - 1
        return pd.DataFrame(lexicon_rows(sample, at))

    def graph(self) -> nx.Graph:
        """Return the graph that was in force at the end, on nodes 0..n-1. A user's nodes have their `name`."""
        if self.folder is None or not (self.folder / GRAPH).exists():
            raise ValueError(f"{self} kept no graph: that takes an ID with a graph, and `out`")
        record = read_json(self.folder / GRAPH)
        if ARRAYS in record:
            return with_outlined(self.folder, record)
        try:
            return drawn_again(record) if DRAWN in record else graph_from_dict(record)
        except (KeyError, TypeError, ValueError) as error:
            raise DamagedFile(f"{self.folder / GRAPH} does not give the run's graph: {error}") from error


@cache
def versions() -> dict[str, str]:
    """Return the versions that a result may depend on."""
    found = {"python": platform.python_version()}
    for name in _LIBRARIES.split():
        found[name] = next((package.version for package in metadata.distributions(name=name)), "absent")
    return found


def headlines_of(run: Run) -> list[str]:
    """Return the metrics that a run puts forward for a report, or else its first."""
    return list(run.summary.get("headlines") or list(run.metrics)[:6])


def check_format(record: Mapping[str, Any], path: Path) -> None:
    """Refuse a record that this release cannot read."""
    version = record.get("format_version")
    if not isinstance(version, int):
        raise ValueError(f"{path} was not written by netcomm: it has no format_version")
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has format {version}, and this release reads {FORMAT_VERSION}: upgrade netcomm")


def read_config(folder: Path) -> dict[str, Any]:
    """Return the record of a run's plan in today's terms, with any changes that the user has accepted since."""
    config = migrations.migrated(read_config_as_written(folder))
    for key, entries in config.get("accepted", {}).items():
        config[key] = config.get(key, {}) | entries if key in ("settings", "exact") else entries
    return config


def read_config_as_written(folder: Path) -> dict[str, Any]:
    """Return what `config.json` holds, in its own format."""
    if not (folder / CONFIG).exists():
        raise FileNotFoundError(f"{folder} is not a run folder: it has no {CONFIG}")
    config = read_json(folder / CONFIG)
    check_format(config, folder / CONFIG)
    check_fields(config, folder / CONFIG, env=str, algo=str, seed=int, settings=dict)
    check_fields(config["settings"], folder / CONFIG, rounds=int)
    check_fields(_OPTIONAL | config, folder / CONFIG, **{name: type(empty) for name, empty in _OPTIONAL.items()})
    if ":" in config["env"]:  # Looking it up would import that module.
        raise DamagedFile(f"{folder / CONFIG} is damaged: its env is no ID")
    if migrations.has_checksums(config) and config.get("checksum") != _checksum(config):
        raise DamagedFile(
            f"{folder / CONFIG} was edited or damaged, and no longer describes its run: "
            "undo the change, or train with the new settings in another folder"
        )
    return config


def write_config(folder: Path, config: Mapping[str, Any]) -> None:
    """Write the record of a run's plan, with its checksum. The arrays of whatever it outlines come first."""
    write_outlined(folder, config["settings"])
    write_json(folder / CONFIG, {**config, "checksum": _checksum(config)})


def amend_config(folder: Path, settings: Mapping[str, Any] | None = None, **entries: Any) -> None:
    """Change some entries of a run's record. It stays in its format, which its other files have too."""
    config = read_config_as_written(folder)
    write_config(folder, {**config, **entries, "settings": {**config["settings"], **(settings or {})}})


def run_digest(config: Mapping[str, Any]) -> str:
    """Return a digest of all that decides a run but its length."""
    settings = {name: value for name, value in config["settings"].items() if name != "rounds"}
    parts = [config["env"], config["algo"], config["seed"], settings, config.get("exact", {})]
    parts += [config["code"]] if config.get("code") else []
    return digest(json.dumps(parts, sort_keys=True))


def _checksum(config: Mapping[str, Any]) -> str:
    return digest([run_digest(config), config["settings"]["rounds"], config.get("extended_from", [])])


def read_weights(folder: Path) -> dict[str, Array]:
    """Return the arrays of a run's agents, named `agent/key`, as today's learners lay them out."""
    return migrations.weights(read_config(folder), read_arrays(folder / WEIGHTS))


def check_fields(record: Mapping[str, Any], path: Path, /, **kinds: type) -> None:
    """Refuse a record that lacks one of these entries, or has one of another type."""
    for name, kind in kinds.items():
        if not isinstance(record.get(name), kind):
            raise DamagedFile(f"{path} is damaged: it has no {kind.__name__} under {name!r}")


def read_run(folder: str | os.PathLike[str]) -> Run:
    """Return the finished run in `folder`."""
    folder = Path(folder)
    config = read_config(folder)
    if not (folder / SUMMARY).exists():
        raise FileNotFoundError(f"the run in {folder} has no {SUMMARY}, so it is unfinished: use --resume")
    summary, curves = read_json(folder / SUMMARY), read_json(folder / CURVES)
    check_fields(summary, folder / SUMMARY, metrics=dict, rounds=int, timing=dict)
    check_fields(curves, folder / CURVES, **dict.fromkeys(["round", *curves], list))
    for name, rows in {SUMMARY: [summary["metrics"].values()], CURVES: curves.values()}.items():
        if not all(isinstance(value, int | float | None) for row in rows for value in row):
            raise DamagedFile(f"{folder / name} is damaged: a metric in it is no number")
    curves = {name: [float("nan") if value is None else value for value in values] for name, values in curves.items()}
    return Run(folder, config, summary, curves)
