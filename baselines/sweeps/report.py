"""The report that any sweep gets."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from baselines.folders.layout import EXPLORER
from baselines.reports.comparison import Numbers
from baselines.reports.intervals import FEWEST_SEEDS
from baselines.reports.page import Report
from baselines.reports.sections import add_sections, remove_figures
from baselines.sweeps.results import RESULTS, RUNS, Sweep, read_index, sweep_entries
from netcomm_env.core.options import unknown


def begin_report(title: str, sweep: Sweep) -> Report:
    """Return a report that opens with what was run, and what is missing."""
    report = Report(title)
    report.text(
        f"{len(sweep.rows):,} runs. Brackets and bars are 95% intervals over runs, and fewer than {FEWEST_SEEDS} runs "
        f"may be too few for one. {RESULTS} has every value."
    )
    if sweep.missing:
        report.text(f"{len(sweep.missing):,} more runs failed or are unfinished, and are left out.", caution=True)
    if sweep.failures:
        causes = [(name, text.strip().splitlines()[-1]) for name, text in sweep.failures.items()]
        report.table(["failed run", "cause"], causes[:20])
    paths = {row["run"]: f"{RUNS}/{row['run']}/{EXPLORER}" for row in sweep.rows}
    if pages := {run: path for run, path in paths.items() if (sweep.folder / path).exists()}:
        report.links(f"See what the agents are saying, in {len(pages):,} of the runs", pages)
    return report


def curves_table(sweep: Sweep, table: pd.DataFrame, metrics: list[str], columns: list[str]) -> pd.DataFrame:
    """Return the curves of the runs in `table`, a row for each run and point, with those `columns` beside."""
    parts = []
    for row in table.to_dict("records"):
        curves = sweep.read_run(row["run"]).curves
        known = {name: curves[name] for name in ("round", *metrics) if name in curves}
        parts.append(pd.DataFrame(known).assign(**{name: row[name] for name in columns}))
    return pd.concat(parts, ignore_index=True)


def write_report(sweep: Sweep, metrics: Sequence[str] | None = None, **choices: Any) -> None:
    """Write the comparison of a sweep's settings, with the `choices` of `compare`, in place of an earlier one."""
    if metrics is None and (named := read_index(sweep.folder).get("metrics")):
        # A slip in a name shows only after training, and must not cost the report.
        for name in (name for name in named if sweep.rows and name not in sweep.metric_names):
            warnings.warn(f"the report leaves out an {unknown('metric', name, sweep.metric_names)}", stacklevel=3)
        metrics = [name for name in named if name in sweep.metric_names] or None
    report = begin_report(sweep.name, sweep)
    if sweep.rows:
        numbers = Numbers(sweep_entries(sweep.folder)[0], metrics, **choices)
        add_sections(report, numbers, numbers.cautions(), brief=True)
    remove_figures(sweep.folder)
    report.write(sweep.folder)
