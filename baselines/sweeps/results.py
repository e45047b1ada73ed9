"""The layout of a sweep folder, and reading one."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselines.folders import migrations
from baselines.folders.files import DamagedFile, read_json
from baselines.folders.layout import Run, check_fields, check_format, read_config, read_run
from baselines.reports.groups import Entry, as_cell
from baselines.training import finished_run

if TYPE_CHECKING:
    import pandas as pd

INDEX = "sweep.json"
RESULTS = "results.csv"
FAILURES = "failures.json"
RUNS = "runs"
STUDY = "study.json"
"""In the folder of a study: its name under `study`, and its `options`."""


@dataclass(frozen=True, repr=False)
class Sweep:
    """A sweep folder, as far as it has been run."""

    folder: Path
    name: str
    rows: list[dict[str, Any]]
    """A row for each finished run, in the definition's order."""
    factors: list[str]
    """The columns that tell the runs apart, other than the seed."""
    metric_names: list[str]
    missing: list[str]
    """The folders of runs that failed or have not finished."""
    failures: dict[str, str]
    """The traceback of each run that failed, by folder."""

    def __repr__(self) -> str:
        return f"Sweep({self.name!r}, {len(self.rows)} runs finished, {len(self.missing)} missing, {self.folder})"

    @property
    def results(self) -> "pd.DataFrame":
        """The rows as a table: `env`, `algo`, `seed`, each setting, each metric, and the folder under `run`."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    def read_run(self, name: str) -> Run:
        """Return the run whose `run` column is `name`, with its curves."""
        return read_run(self.folder / RUNS / name)


def read_index(folder: Path) -> dict[str, Any]:
    """Return the record of a sweep's runs."""
    if not (folder / INDEX).exists():
        raise FileNotFoundError(f"{folder} is not a sweep folder: it has no {INDEX}")
    index = read_json(folder / INDEX)
    check_format(index, folder / INDEX)
    check_fields(index, folder / INDEX, name=str, runs=dict)
    check_fields(index["runs"], folder / INDEX, **dict.fromkeys(index["runs"], dict))
    return index | {"runs": {name: migrations.columns(index, columns) for name, columns in index["runs"].items()}}


def read_sweep(folder: str | os.PathLike[str]) -> Sweep:
    """Return the sweep in `folder`, from its runs' own files."""
    folder = Path(folder)
    index = read_index(folder)
    finished, missing, metric_names = [], [], dict[str, None]()
    for name, columns in index["runs"].items():
        if (run := finished_run(folder / RUNS / name)) is None:
            missing.append(name)
            continue
        cells = {key: run.config[key] for key in ("env", "algo", "seed")} | columns
        cells |= {key: value for key, value in run.config["settings"].items() if key not in columns}
        finished.append((name, {key: as_cell(value) for key, value in cells.items()}, run.metrics))
        metric_names |= dict.fromkeys(run.metrics)
    # A setting may have the name of a metric, even of one that only other runs have.
    rows = [
        {**{_column(key, metric_names): cell for key, cell in cells.items()}, **metrics, "run": name}
        for name, cells, metrics in finished
    ]
    # Every row gets every column, settings before metrics, though the runs may be of different games.
    settings = {key: None for row in rows for key in row if key not in metric_names and key != "run"}
    rows = [{**settings, **dict.fromkeys(metric_names, math.nan), **row} for row in rows]
    factors = {key: None for columns in index["runs"].values() for key in columns}
    factor_columns = [_column(key, metric_names) for key in factors]
    try:
        failures = {name: text for name, text in read_json(folder / FAILURES).items() if name in missing}
    except (FileNotFoundError, DamagedFile):
        failures = {}
    return Sweep(folder, index["name"], rows, factor_columns, list(metric_names), missing, failures)


def _column(setting: str, metric_names: Collection[str]) -> str:
    return f"{setting}_setting" if setting in metric_names else setting


def sweep_entries(folder: Path) -> tuple[list[Entry], list[str]]:
    """Return the runs of a sweep folder, finished or not, and the names of those that have left no record at all."""
    entries, absent = [], []
    for name, columns in read_index(folder)["runs"].items():
        try:
            entries.append(run_entry(folder / RUNS / name, columns))
        except (FileNotFoundError, DamagedFile):
            absent.append(name)
    return entries, absent


def run_entry(folder: Path, tags: Mapping[str, Any]) -> Entry:
    """Return the run in `folder`, finished or not."""
    run = finished_run(folder)
    return Entry(run.config if run else read_config(folder), run, str(folder), dict(tags))
