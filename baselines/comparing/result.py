"""`compare`, and the `Comparison` that it returns."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from baselines.comparing import reference as references
from baselines.comparing.sources import Sources
from baselines.folders.files import contents, locked, write_json, write_whole
from baselines.reports import tables
from baselines.reports.comparison import Numbers, selected
from baselines.reports.groups import Entry, fill_columns
from baselines.reports.page import Report
from baselines.reports.sections import KINDS, add_sections, remove_figures
from netcomm_env.core.options import checked, look_up

RECORD = "comparison.json"


class Comparison:
    """Groups of runs side by side. A value with no interval, or with no data, has NaN there.

    Attributes:
        notes: What a reader should know: pooled settings, too few seeds, failed runs and so on.
    """

    def __init__(self, numbers: Numbers, notes: Sequence[str], asked: Mapping[str, Any]) -> None:
        self.numbers, self.notes, self._asked = numbers, list(notes), asked

    def __str__(self) -> str:
        shown = (tables.finals_table(self.numbers), tables.differences_table(self.numbers))
        return "\n\n".join([*(table.text() for table in shown if table.rows), *map(tables.on_one_line, self.notes)])

    def __repr__(self) -> str:
        return f"Comparison({len(self.numbers.groups)} groups, metrics {self.numbers.metrics})"

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each `group` and `metric`: `value`, `low`, `high`, `seeds`, `failed` and the settings.

        `lacking` counts the runs that have no value. If there are any, the group has none.
        """
        return pd.DataFrame(tables.final_records(self.numbers))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each `group`, the one that it is set `against`, and `metric`: `value`, `low`, `high`, `paired`."""
        return pd.DataFrame(tables.difference_records(self.numbers))

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each `group`, `metric` and `round`: `value`, `low`, `high` and `seeds`."""
        return pd.DataFrame(tables.curve_records(self.numbers))

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run: `group`, `seed`, `finished`, where it came from under `run`, and each metric."""
        return pd.DataFrame(tables.run_records(self.numbers))

    def figure(self, metric: str, kind: str = "curves") -> Figure:
        """Return a Matplotlib figure to restyle and save. `kind` is "curves", "final" or "differences"."""
        look_up("metric", metric, dict.fromkeys(self.numbers.metrics))
        if (drawn := look_up("kind", kind, KINDS)(self.numbers, metric)) is None:
            raise ValueError(f"these runs have nothing to draw as {kind!r} of {metric}")
        return drawn.figure

    def write(self, out: str | os.PathLike[str]) -> None:
        """Write `report.html`, the figures as PDF, SVG and PNG, and the tables as CSV and LaTeX.

        `out` is a new or empty folder, or that of an earlier comparison, which is replaced.
        """
        folder, numbers = Path(out), self.numbers
        check_free(folder)
        report = Report("Comparison", ("pdf", "svg"))
        report.text(f"{sum(len(group.runs) for group in numbers.groups):,} runs. runs.csv has the values of each.")
        add_sections(report, numbers, self.notes)
        frames = {"table": self.table, "differences": self.differences, "curves": self.curves, "runs": self.runs}
        for name in (name for name, rows in frames.items() if len(rows)):
            report.csv(name, frames[name].to_dict("records"))
        with locked(folder):
            write_json(folder / RECORD, {**self._asked, "metrics": numbers.metrics, "notes": self.notes})
            remove_figures(folder)
            for name in (*(f"{name}.csv" for name in frames), "table.tex", "differences.tex"):
                (folder / name).unlink(missing_ok=True)
            for name, table in {"table": tables.finals_table, "differences": tables.differences_table}.items():
                if len(frames[name]):
                    write_whole(folder / f"{name}.tex", table(numbers).latex(self.notes).encode())
            report.write(folder)


def check_free(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier comparison."""
    if contents(folder) and not (folder / RECORD).exists():
        raise ValueError(f"{folder} is not empty and holds no comparison: choose a new or empty folder")


def compare(
    *sources: Any,
    metrics: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    against: str | Mapping[str, Any] | None = None,
    reference: bool | str | Sequence[str] = False,
    statistic: str = "iqm",
    out: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Compare runs over their seeds. Runs form one group only if they differ by nothing but the seed.

    Args:
        *sources: Runs, sweeps, their folders, folders of those, or lists of any of these. A dict gives them names,
            as in `{"before": "runs/old", "after": "runs/new"}`.
        metrics: The metrics to show. By default, those that the game puts forward.
        by: Group by these settings alone, and pool over any others. The result says what was pooled.
        where: Keep only runs with these settings, such as `{"env": "ring-v0", "supervision": [0, 0.5]}`.
        against: The baseline of the differences: a group's label, or settings such as `{"message_noise": 1}`, which
            set each group against the one that is otherwise like it. By default, the first value of the first factor.
        reference: Add the package's results for the bundled learners: all of them, or those named. Runs of a game
            with other settings are refused. With no `sources`, this is the ID whose results to show.
        statistic: "iqm", the interquartile mean, or "mean".
        out: A folder for the report, the figures and the tables. Without it nothing is written.

    Each of the result's `notes` is also given as a warning.
    """
    for name, value in {"where": where, "against": None if isinstance(against, str) else against}.items():
        if not isinstance(value, Mapping | None):
            raise ValueError(f"{name} must be a dict from settings to values, not {value!r}")
    if out is not None:
        check_free(Path(out))
    found = Sources(sources)
    own, cautions = found.entries, found.cautions
    if reference and not sources:
        records = [record for env in _names("reference", reference) or () for record in references.stored(env)]
        own = [entry for record in records for entry in references.entries_of(record)]
    if not own:
        raise ValueError("there are no runs to compare: give runs, sweeps or their folders, or an ID as reference")
    fill_columns(own)
    own = selected(own, where or {})
    added, left_out = (
        references.reference_for(own, _names("reference", reference)) if reference and sources else ([], [])
    )
    choices: dict[str, Any] = {"by": _names("by", by), "against": against, "statistic": statistic}
    numbers = Numbers([*own, *added], _names("metrics", metrics), **choices)
    if added and against is None:
        _pair_with_reference(numbers, added)
    asked = {"sources": found.folders, "where": where, "reference": reference, **choices}
    comparison = Comparison(numbers, [*cautions, *left_out, *numbers.cautions()], asked)
    for note in comparison.notes:
        warnings.warn(tables.on_one_line(note), stacklevel=2)
    if out is not None:
        comparison.write(out)
    return comparison


def _names(what: str, given: Any) -> tuple[str, ...] | None:
    if given is None or given is True:
        return None
    return tuple(checked(what, [given] if isinstance(given, str) else given, tuple[str, ...]))


def _pair_with_reference(numbers: Numbers, added: Sequence[Entry]) -> None:
    """Set each of the user's groups against each reference learner that played the same game."""
    theirs = [group for group in numbers.groups if group.entries[0] in added]
    numbers.pairs = [
        (group, other)
        for group in numbers.groups
        for other in theirs
        if group not in theirs and not any(references.task_differences(one, other.entries[0]) for one in group.entries)
    ]
