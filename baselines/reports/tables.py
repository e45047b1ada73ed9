"""The tables of a comparison: for people to read, and for programs."""

import math
import shutil
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from baselines.reports.comparison import Numbers, finals_of, lacking, lengths_unsaid, seed_count
from baselines.reports.groups import CONTROL, NAME, Group, column_names, contrast, differing, levels, shown
from baselines.reports.intervals import Estimate
from baselines.reports.plots import words

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},  # After a row's end, or after "?", these mean something else.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}


class Cell(NamedTuple):
    """An estimate, with a remark if it does not rest on the seeds of its row."""

    estimate: Estimate
    remark: str = ""
    places: int = 3

    def __str__(self) -> str:
        value, *ends = self.digits() or ["no data"]
        return value + f" [{', '.join(ends)}]" * bool(ends) + f" ({self.remark})" * bool(self.remark)

    def digits(self) -> list[str]:
        """Return the value and the ends, as far as there are any."""
        return [f"{number:z,.{self.places}f}" for number in self.estimate[:3] if not math.isnan(number)]


def _with_places(rows: list[list[Any]]) -> list[list[Any]]:
    """Give all cells of a column the decimal places that suit its largest value."""
    for at in [at for row in rows[:1] for at, cell in enumerate(row) if isinstance(cell, Cell)]:
        size = max((abs(row[at].estimate.value) for row in rows if row[at].digits()), default=0)
        if size >= 10 or 1e-9 < size < 0.01:
            for row in rows:  # A small value among large ones keeps its three places.
                if size < 10 or abs(row[at].estimate.value) >= 10:
                    row[at] = row[at]._replace(places=max(0, 2 - math.floor(math.log10(size))))
    return rows


class Table(NamedTuple):
    """A table for people. Its cells are text, counts and `Cell`s."""

    header: list[str]
    rows: list[list[Any]]
    caption: str

    def text(self) -> str:
        """Return the table for a terminal. Columns of estimates that do not fit go into further tables below."""
        cells = [[on_one_line(str(cell)) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)]
        lead = [at for at, cell in enumerate(self.rows[0]) if not isinstance(cell, Cell)]
        room, blocks = shutil.get_terminal_size((120, 24)).columns, [lead.copy()]
        for at in range(len(lead), len(widths)):
            if blocks[-1] != lead and sum(widths[column] for column in (*blocks[-1], at)) > room:
                blocks.append(lead.copy())
            blocks[-1].append(at)
        parts = (["".join(row[at].ljust(widths[at]) for at in block).rstrip() for row in cells] for block in blocks)
        return "\n\n".join([textwrap.fill(self.caption, room), *map("\n".join, parts)])

    def latex(self, remarks: Sequence[str] = ()) -> str:
        """Return a `tabular` that needs the package booktabs. The caption and the `remarks` are comments above it."""
        columns = "".join("l" if isinstance(cell, str) else "r" for cell in self.rows[0])
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows))
        comments = [f"% {on_one_line(text)}" for text in (self.caption, *remarks)]
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*comments, *lines, r"\end{tabular}", ""])


def on_one_line(text: str) -> str:
    """Return text on one line, with nothing that a terminal would act on."""
    return "".join(sign if sign.isprintable() else " " for sign in text)


def _latex(cell: Any) -> str:
    if not isinstance(cell, Cell):
        return "".join(_LATEX.get(sign, sign) for sign in on_one_line(str(cell))).replace("--", "-{}-{}")
    if not cell.digits():
        return "no data"
    value, *ends = (digits.replace(",", "{,}") for digits in cell.digits())
    interval = r" {\scriptsize $[" + r",\,".join(ends) + "]$}"
    return f"${value}$" + interval * bool(ends) + f" ({cell.remark})" * bool(cell.remark)


def finals_table(numbers: Numbers) -> Table:
    """Return a row for each group, and a column for each metric."""
    groups, metrics = numbers.groups, numbers.metrics
    counts = {"seeds": [seed_count(group) for group in groups]}
    if any(lost := [group.n_failed for group in groups]):
        counts["failed"] = lost
    further: dict[str, list[Any]] = dict(counts)
    if lengths_unsaid(groups):
        further["rounds"] = [f"{g.columns['rounds']:,}" if "rounds" in g.columns else "several" for g in groups]

    def cell(group: Group, metric: str, seeds: int) -> Cell:
        if missing := lacking(group, metric):
            return Cell(numbers.finals[group, metric], f"none in {missing} of {len(group.runs)} runs")
        count = len(finals_of(group, metric))
        return Cell(numbers.finals[group, metric], f"{count} of {seeds} seeds" * (0 < count < seeds))

    rows = [
        [group.label, *(column[at] for column in further.values())]
        + [cell(group, metric, counts["seeds"][at]) for metric in metrics]
        for at, group in enumerate(groups)
    ]
    return Table(["group", *further, *map(words, metrics)], _with_places(rows), f"Final values. {numbers.method}")


def differences_table(numbers: Numbers) -> Table:
    """Return a row for each pair of groups, and a column for each metric."""
    rows, metrics = [], numbers.metrics
    for one, other in numbers.pairs if metrics else ():
        found = [numbers.differences[one, other, metric] for metric in metrics]
        bases = [f"{it.seeds} {'paired' if it.paired else 'unpaired'}" if it.seeds else "" for it in found]
        usual = max(zip((it.seeds for it in found), bases, strict=True))[1]
        cells = [Cell(it.estimate, basis * (basis != usual)) for it, basis in zip(found, bases, strict=True)]
        rows.append([one.label, contrast(one, other), usual, *cells])
    caption = (
        f"Differences: the first group's {numbers.statistic_name} less the second's, with its 95% interval. "
        "A paired one uses only the seeds that both have. No interval allows for the number of comparisons."
    )
    return Table(["group", "against", "seeds", *map(words, metrics)], _with_places(rows), caption)


def settings_tables(numbers: Numbers) -> tuple[Table, Table]:
    """Return the settings in which the groups differ, and those that all runs share."""
    groups = numbers.groups
    pooled = list({name: None for group in groups for name in group.pooled})
    varying = [name for name in dict.fromkeys([*differing(groups), *pooled]) if name not in (NAME, CONTROL)]
    rows = [
        [g.label, *(shown(g.columns[name]) if name in g.columns else "pooled" * (name in g.pooled) for name in varying)]
        for g in groups
    ]
    shared = [
        [
            name,
            next(shown(group.columns[name]) for group in groups if name in group.columns)
            + " (where it applies)" * (None in levels(groups, name)),
        ]
        for name in column_names(groups)
        if name not in (*varying, NAME, CONTROL)
    ]
    return Table(["group", *varying], rows if varying else [], ""), Table(["setting", "value"], shared, "")


def final_records(numbers: Numbers) -> list[dict[str, Any]]:
    """Return a record for each group and metric. The settings that differ follow the numbers."""
    settings = list(dict.fromkeys([*(n for group in numbers.groups for n in group.parts), *differing(numbers.groups)]))
    records = []
    for group in numbers.groups:
        for metric in numbers.metrics:
            record = {"group": group.label, "metric": metric, **_ends(numbers.finals[group, metric], numbers)}
            record |= {"seeds": len(finals_of(group, metric)), "runs": len(group.runs), "failed": group.n_failed}
            record |= {"lacking": lacking(group, metric), "pooled_over": " ".join(group.pooled)}
            records.append(record | {n + "_setting" * (n in record): group.columns.get(n) for n in settings})
    return records


def difference_records(numbers: Numbers) -> list[dict[str, Any]]:
    """Return a record for each pair of groups and metric."""
    metrics = numbers.metrics
    return [
        {"group": one.label, "against": other.label, "metric": metric, **_ends(found.estimate, numbers)}
        | {"seeds": found.seeds, "paired": found.paired}
        for (one, other, metric), found in numbers.differences.items()
        if metric in metrics
    ]


def curve_records(numbers: Numbers) -> list[dict[str, Any]]:
    """Return a record for each point of each curve."""
    return [
        {"group": group.label, "metric": metric, **point}
        for group in numbers.groups
        for metric in numbers.metrics
        for point in numbers.curve(group, metric).to_dict("records")
    ]


def run_records(numbers: Numbers) -> list[dict[str, Any]]:
    """Return a record for each run, finished or not, with its final values."""
    records, metrics = [], numbers.metrics
    for group in numbers.groups:
        for entry in group.entries:
            record = {"group": group.label, "seed": entry.seed, "finished": bool(entry.run), "run": entry.origin}
            values = entry.run.metrics if entry.run else {}
            records.append(record | {m + "_metric" * (m in record): values.get(m, math.nan) for m in metrics})
    return records


def _ends(estimate: Estimate, numbers: Numbers) -> dict[str, Any]:
    return {"statistic": numbers.statistic, "value": estimate.value, "low": estimate.low, "high": estimate.high}
