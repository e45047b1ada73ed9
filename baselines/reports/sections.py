"""The sections of a page that shows a comparison: a sweep's own report, or that of `compare`."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from baselines.reports import plots, tables
from baselines.reports.comparison import Numbers
from baselines.reports.page import FIGURES, Report
from baselines.reports.plots import Drawn
from baselines.reports.tables import Table

MOST_ROWS = 500
SHARED = "Settings that all runs share"
KINDS: dict[str, Callable[[Numbers, str], Drawn | None]] = {
    "final": plots.final_figure,
    "curves": plots.curve_figure,
    "differences": plots.difference_figure,
}
"""The figures that a metric can have."""


def add_sections(report: Report, numbers: Numbers, notes: Iterable[str], *, brief: bool = False) -> None:
    """Add the notes, tables and figures. A `brief` page draws no differences, and lists them only if they are few."""
    for note in notes:
        report.text(note, caution=True)
    stems: dict[str, str] = {}
    for metric in numbers.metrics:  # Any text can be a metric's name, and some file systems ignore case.
        stem = re.sub(r"[^a-z0-9_]", "-", metric.lower())[:80]
        stems[metric] = stem + f"-{len(stems) + 1}" * (stem in stems.values())

    def add_figures(kind: str) -> None:
        for metric, stem in stems.items():
            if drawn := KINDS[kind](numbers, metric):
                drawn.figure.set_dpi(160)
                report.figure(f"{kind}-{stem}", *drawn, small=True)

    report.heading("Final values")
    _add_table(report, tables.finals_table(numbers))
    add_figures("final")
    if numbers.pairs:
        report.heading("Differences")
        if brief and len(numbers.pairs) > plots.MOST_ROWS:
            report.text(f"There are {len(numbers.pairs):,} pairs of groups: netcomm compare gives their differences.")
        else:
            _add_table(report, tables.differences_table(numbers))
        if not brief:
            add_figures("differences")
    report.heading("Learning curves")
    report.text("A band is the 95% interval at each round by itself, not one for the whole curve.")
    add_figures("curves")
    for heading, table in zip(("Settings that differ", SHARED), tables.settings_tables(numbers), strict=True):
        if table.rows:
            report.heading(heading)
            _add_table(report, table)


def _add_table(report: Report, table: Table) -> None:
    cut = f" These are the first {MOST_ROWS} of {len(table.rows):,} rows." * (len(table.rows) > MOST_ROWS)
    report.table(table.header, table.rows[:MOST_ROWS], table.caption + cut)


def remove_figures(folder: Path) -> None:
    """Remove the figures of an earlier page, so that none passes for one of the next."""
    for path in (folder / FIGURES).glob("*"):
        if re.fullmatch(rf"({'|'.join(KINDS)}|factor)(-[a-z0-9_-]*)?\.(png|pdf|svg)", path.name):
            path.unlink()
