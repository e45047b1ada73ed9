"""The report that any sweep gets."""

import pandas as pd

from baselines.reports.page import Report
from baselines.reports.plots import by_group, literal, panels, plot_means, words
from baselines.reports.statistics import mean_estimate
from baselines.sweeps.results import RESULTS, Sweep

_MAX_ROWS, _MAX_LINES, _MAX_LEVELS, _MAX_METRICS, _MAX_PANELS = 500, 8, 40, 15, 12


def begin_report(title: str, sweep: Sweep) -> Report:
    """Return a report that opens with what was run, and what is missing."""
    report = Report(title)
    report.text(f"{len(sweep.rows):,} runs. Brackets and bars are 95% intervals over runs. {RESULTS} has every value.")
    if sweep.missing:
        report.text(f"{len(sweep.missing):,} more runs failed or are unfinished, and are left out.", caution=True)
    if sweep.failures:
        causes = [(name, text.strip().splitlines()[-1]) for name, text in sweep.failures.items()]
        report.table(["failed run", "cause"], causes[:20])
    return report


def add_means(report: Report, table: pd.DataFrame, factors: list[str], metrics: list[str]) -> None:
    """Add a table with a row for each combination of `factors`."""
    groups = list(table.groupby(factors, sort=False, dropna=False)) if factors else [((), table)]
    rows = [
        [*map(str, levels), len(part), *(mean_estimate(part[metric]) for metric in metrics)]
        for levels, part in groups[:_MAX_ROWS]
    ]
    caption = f"The first {_MAX_ROWS} of {len(groups):,} settings." if len(groups) > _MAX_ROWS else ""
    report.table([*factors, "runs", *map(words, metrics)], rows, caption)


def curves_table(sweep: Sweep, table: pd.DataFrame, metrics: list[str], columns: list[str]) -> pd.DataFrame:
    """Return the curves of the runs in `table`, a row for each run and point, with those `columns` beside."""
    parts = []
    for row in table.to_dict("records"):
        curves = sweep.read_run(row["run"]).curves
        known = {name: curves[name] for name in ("round", *metrics) if name in curves}
        parts.append(pd.DataFrame(known).assign(**{name: row[name] for name in columns}))
    return pd.concat(parts, ignore_index=True)


def general_report(sweep: Sweep) -> Report:
    """Return the means of the main metrics, their plots against each factor, and learning curves."""
    report, table = begin_report(sweep.name, sweep), sweep.results
    if table.empty:
        return report
    metrics = [name for name in sweep.headlines if table[name].notna().any()][:_MAX_METRICS]
    # Learners and games come first, since a mean over those means least.
    ordered = sorted(sweep.factors, key=lambda name: (name != "algo", name != "env"))
    factors = [name for name in ordered if name in table and table[name].nunique(dropna=False) > 1]
    table = table.astype({name: object for name in factors if table[name].isna().any()})
    table[factors] = table[factors].fillna("none")
    grouping = [name for name in factors if table[name].nunique() <= _MAX_LINES]
    report.heading("Final values")
    add_means(report, table, factors, metrics)
    for number, factor in enumerate(name for name in factors if table[name].nunique() <= _MAX_LEVELS):
        group = next((name for name in grouping if name != factor), None)
        figure, cells = panels(len(metrics))
        for axes, metric in zip(cells, metrics, strict=True):
            plot_means(axes, by_group(table, factor, metric, group), factor, words(metric))
        pooled = ", ".join(name for name in factors if name not in (factor, group))
        report.figure(f"factor-{number + 1}", figure, f"By {factor}{f', pooled over {pooled}' if pooled else ''}.")

    _add_curves(report, sweep, table, factors, metrics)

    report.heading("Settings that all runs share")
    shared = [name for name in table if name not in sweep.metric_names and table[name].nunique(dropna=False) == 1]
    report.table(["setting", "value"], [(name, str(table[name].iloc[0])) for name in shared if name != "run"])
    return report


def _add_curves(report: Report, sweep: Sweep, table: pd.DataFrame, factors: list[str], metrics: list[str]) -> None:
    """Add each metric's learning curves: a line for each value of one factor, and a panel for the others'."""
    report.heading("Learning curves")
    curves = curves_table(sweep, table, metrics, factors)
    group = next((name for name in factors if table[name].nunique() <= _MAX_LINES), None)
    others = [name for name in factors if name != group]
    if others and table.groupby(others, dropna=False).ngroups > _MAX_PANELS:
        pooled, others = f", pooled over {', '.join(others)}", []
    else:
        pooled = ""
    parts = list(curves.groupby(others, sort=False, dropna=False)) if others else [((), curves)]
    for number, metric in enumerate(name for name in metrics if name in curves and curves[name].notna().any()):
        figure, cells = panels(len(parts), size=(3.7, 3.0) if others else (7.4, 3.6))
        for axes in cells[1:]:
            axes.sharey(cells[0])
        for axes, (levels, part) in zip(cells, parts, strict=True):
            if len(known := part.dropna(subset=[metric])):
                plot_means(axes, by_group(known, "round", metric, group), "round", words(metric))
            axes.set_title(
                literal(", ".join(f"{name} = {level}" for name, level in zip(others, levels, strict=True))), fontsize=9
            )
            axes.locator_params(axis="x", nbins=4)
        caption = f"{words(metric).capitalize()} during training{f', by {group}' if group else ''}{pooled}."
        report.figure(f"curves-{number + 1}" if number else "curves", figure, caption)
