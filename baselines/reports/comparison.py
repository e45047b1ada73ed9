"""The numbers of a comparison: a value for each group of runs, their differences and their curves."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from baselines.folders.layout import Run, headlines_of
from baselines.reports import groups as grouping
from baselines.reports.groups import Entry, Group, level, levels, shown
from baselines.reports.intervals import FEWEST_SEEDS, STATISTICS, Estimate, difference, estimate
from netcomm_env.core.options import look_up, unknown

_MOST_HEADLINES, _MOST_NAMED = 15, 4


class Difference(NamedTuple):
    """How far one group is above another, in one metric."""

    estimate: Estimate
    seeds: int
    """The pairs of runs or, unpaired, the seeds of the group with fewer."""
    paired: bool


class Numbers:
    """All that a comparison finds. Tables, figures and pages only show it."""

    def __init__(
        self,
        entries: Sequence[Entry],
        metrics: Sequence[str] | None = None,
        *,
        by: Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        against: str | Mapping[str, Any] | None = None,
        statistic: str = "iqm",
    ) -> None:
        self.statistic, self.statistic_name = statistic, look_up("statistic", statistic, STATISTICS)
        grouping.fill_columns(entries)
        entries, self.repeats = grouping.without_repeats(selected(entries, where) if where else entries)
        if not any(entry.run for entry in entries):
            raise ValueError(f"none of the {len(entries)} runs has finished, so there is nothing to compare")
        self.groups = grouping.grouped(entries, by)
        self.metrics = _checked_metrics(self.groups, metrics)
        self.pairs = _pairs(self.groups, against)
        """Each group with the one that it is set against."""
        self._curves: dict[tuple[Group, str], pd.DataFrame] = {}

    @cached_property
    def finals(self) -> dict[tuple[Group, str], Estimate]:
        """The final value of each group and metric."""
        return {
            (group, metric): estimate(list(finals_of(group, metric).values()), self.statistic)
            for group in self.groups
            for metric in self.metrics
        }

    @cached_property
    def differences(self) -> dict[tuple[Group, Group, str], Difference]:
        """The difference of each pair in each metric."""
        return {
            (one, other, metric): _difference(finals_of(one, metric), finals_of(other, metric), self.statistic)
            for one, other in self.pairs
            for metric in self.metrics
        }

    def curve(self, group: Group, metric: str) -> pd.DataFrame:
        """Return a learning curve, with the columns `round`, `seeds`, `value`, `low` and `high`."""
        if (group, metric) not in self._curves:
            rows = [
                (at, len(values), *estimate(list(values.values()), self.statistic)[:3])
                for at, values in _points(group, metric).items()
            ]
            self._curves[group, metric] = pd.DataFrame(rows, columns=["round", "seeds", "value", "low", "high"])
        return self._curves[group, metric]

    @property
    def method(self) -> str:
        """What the values and the brackets are, in a sentence."""
        interval = "bootstrap" if self.statistic == "iqm" else "Student"
        return f"Each value is the {self.statistic_name} over seeds, with its 95% {interval} interval."

    def cautions(self) -> Iterator[str]:
        """Yield whatever could mislead a reader of the numbers."""
        groups = self.groups
        if pooled := [group for group in groups if group.pooled]:
            names = ", ".join(dict.fromkeys(name for group in pooled for name in group.pooled))
            yield (
                f"Runs that differ in {names} are pooled in {_some(pooled)}. "
                "Those that share a seed are averaged first, and count as one."
            )
        if unseen := _unlabelled(groups):
            values = {
                name: dict.fromkeys(shown(g.columns[name]) for g in groups if name in g.columns) for name in unseen
            }
            listed = [f"{name} ({_listed(list(texts), ', ')})" for name, texts in values.items()]
            yield f"The groups also differ in what their labels do not show: {_listed(listed)}."
        if lost := [f"{g.n_failed} of {len(g.entries)} in {g.label}" for g in groups if g.n_failed]:
            yield f"Runs that failed or are unfinished are left out, which may flatter the rest: {_listed(lost)}."
        if few := [group for group in groups if 0 < seed_count(group) < FEWEST_SEEDS]:
            which = "every group" if len(few) == len(groups) > 1 else _some(few)
            yield f"Too few seeds for a 95% interval in {which}: it takes {FEWEST_SEEDS}, and 10 or more are better."
        for metric in self.metrics:
            counts = {group: lacking(group, metric) for group in groups}
            if gaps := [f"{n} of {len(g.runs)} in {g.label}" for g, n in counts.items() if 0 < n < len(g.runs)]:
                yield (
                    f"Some runs have no {metric}, so their group has none, since the rest alone would mislead: "
                    f"{_listed(gaps)}. If it is the time to something that never came, raise rounds."
                )
        if stopped := [group for group in groups if any("stopped_at" in run.summary for run in group.runs)]:
            yield f"A callback stopped runs early in {_some(stopped)}. A curve ends where its first run did."
        if mixed := [group for group in groups if len({_made_by(entry) for entry in group.entries}) > 1]:
            yield f"The runs of {_some(mixed)} were made by different versions of netcomm or of its libraries."
        if self.repeats:
            yield f"Each run counts once: {self.repeats} that came a second time, or as a copy, were left out."


def selected(entries: Sequence[Entry], where: Mapping[str, Any]) -> list[Entry]:
    """Return the entries whose `columns` have these values, of which `seed` may be one."""
    grouping.check_columns(where.keys() - {"seed"}, entries)
    kept = [entry for entry in entries if grouping.matches({**entry.columns, "seed": entry.seed}, where)]
    if not kept:
        raise ValueError(f"no run has {_asked(where)}: {_offered(entries, where)}")
    return kept


def finals_of(group: Group, metric: str) -> dict[int, float]:
    """Return the final value of each seed whose runs measured the metric. It is NaN if one of them found none."""
    finals = []
    for run in group.runs:
        if metric in run.summary["metrics"]:
            finals.append((run.config["seed"], run.metrics[metric]))
        elif curve := run.curves.get(metric):  # A learner's own values have only a curve.
            finals.append((run.config["seed"], curve[-1]))
    return _by_seed(finals)


def lacking(group: Group, metric: str) -> int:
    """Return how many runs measured the metric and found no value, as for a consensus that never came."""
    return sum(not math.isfinite(run.metrics.get(metric, 0)) for run in group.runs)


def chance_of(runs: Iterable[Run], metric: str) -> float | None:
    """Return the metric's value for agents that act at random, if the runs that know it agree on it."""
    frames = [run.summary.get("key_numbers", {}) for run in runs]
    # Random agents score the same in training as in the greedy test.
    found = (frame.get(name, {}).get("chance") for frame in frames for name in (metric, f"greedy_{metric}"))
    known = [chance for chance in found if chance is not None]
    return float(known[0]) if known and np.allclose(known, known[0], atol=1e-3) else None


def _points(group: Group, metric: str) -> dict[int, dict[int, float]]:
    """Return a curve's values by round and seed, at the rounds where all runs have one, so that none drops out."""
    runs = [run for run in group.runs if metric in run.curves]
    curves = [dict(zip(map(int, run.curves["round"]), run.curves[metric], strict=False)) for run in runs]
    known = [{at for at, value in curve.items() if math.isfinite(value)} for curve in curves]
    shared = sorted(set.intersection(*known)) if known else []
    seeds = [run.config["seed"] for run in runs]
    return {at: _by_seed(zip(seeds, (curve[at] for curve in curves), strict=True)) for at in shared}


def _by_seed(values: Iterable[tuple[int, float]]) -> dict[int, float]:
    """Average the pooled runs of each seed. They share first weights and draws, so they count as one sample."""
    found = defaultdict(list)
    for seed, value in values:
        found[seed].append(value)
    return {seed: sum(found[seed]) / len(found[seed]) for seed in sorted(found)}


def seed_count(group: Group) -> int:
    """Return how many seeds have a finished run."""
    return len({run.config["seed"] for run in group.runs})


def lengths_unsaid(groups: Sequence[Group]) -> bool:
    """Return whether the groups trained for different numbers of rounds, and some label does not give its own."""
    return "rounds" in grouping.differing(groups) and not all("rounds" in group.parts for group in groups)


def _made_by(entry: Entry) -> str:
    return str([entry.config["format_version"], entry.config.get("versions")])


def _unlabelled(groups: Sequence[Group]) -> list[str]:
    """Return the settings that differ between groups whose labels do not say so."""
    unnamed = [group for group in groups if not {grouping.NAME, "label"} & group.parts.keys()]
    # Two learners' options are not the same thing, even under one name.
    alike = [[group for group in unnamed if level(group, "algo") == algo] for algo in levels(unnamed, "algo")]
    names = [name for part in alike for name in grouping.differing(part)]
    names += [name for name in grouping.differing(unnamed) if grouping.is_of_task(name, unnamed)]
    names = [name for name in names if not any(name in group.parts for group in unnamed)]
    return list(dict.fromkeys(names + ["rounds"] * lengths_unsaid(groups)))


def _listed(texts: Sequence[str], separator: str = "; ") -> str:
    more = [f"and {len(texts) - _MOST_NAMED:,} more"] * (len(texts) > _MOST_NAMED + 1)
    return separator.join([*texts[:_MOST_NAMED], *more] if more else texts)


def _some(groups: Sequence[Group]) -> str:
    return _listed([f"“{group.label}”" for group in groups], ", ")


def _asked(wanted: Mapping[str, Any]) -> str:
    return " and ".join(f"{name} = {shown(value)}" for name, value in wanted.items())


def _offered(items: Sequence[Entry] | Sequence[Group], wanted: Mapping[str, Any]) -> str:
    values = {name: {shown(item.columns[name]): None for item in items if name in item.columns} for name in wanted}
    return (
        "; ".join(f"{name} is {_listed(list(texts), ', ')}" for name, texts in values.items() if texts) or "see seeds"
    )


def _checked_metrics(groups: Sequence[Group], metrics: Sequence[str] | None) -> list[str]:
    """Return the chosen metrics, or else those that the runs' games put forward."""
    runs = [run for group in groups for run in group.runs]
    if metrics is None:
        names = {name: None for run in runs for name in headlines_of(run)}
        valued = {name for run in runs for name, value in run.metrics.items() if math.isfinite(value)}
        return [name for name in names if name in valued][:_MOST_HEADLINES]
    known = {name: None for run in runs for name in (*run.summary["metrics"], *run.curves) if name != "round"}
    for name in metrics:
        if name not in known:
            raise ValueError(unknown("metric", name, known))
    if not metrics:
        raise ValueError("metrics is empty: name at least one, or leave it out")
    return list(dict.fromkeys(metrics))


def _pairs(groups: Sequence[Group], against: str | Mapping[str, Any] | None) -> list[tuple[Group, Group]]:
    """Pair each group with the baseline that is otherwise like it, or with the only baseline."""
    if isinstance(against, str):
        labels = {group.label: group for group in groups}
        columns = [name for group in groups for name, value in group.parts.items() if value == against]
        if against in labels or not columns:
            base = look_up("group", against, labels)
            return [(group, base) for group in groups if group is not base]
        against = {columns[0]: against}  # A part of several labels, such as a learner's name.
    wanted = dict(list(groups[0].parts.items())[:1]) if against is None else against
    grouping.check_columns(wanted, groups)
    bases = [group for group in groups if grouping.matches(group.columns, wanted)]
    if against is not None and len(bases) in (0, len(groups)):
        raise ValueError(
            f"against must pick some of the groups, and {'all have' if bases else 'none has'} {_asked(wanted)}: "
            + _offered(groups, wanted)
        )
    if len(bases) == 1:
        return [(group, bases[0]) for group in groups if group is not bases[0]]
    rest = {group: {name: level(group, name) for name in group.parts if name not in wanted} for group in groups}
    by_rest: dict[frozenset[Any], list[Group]] = {}
    for base in bases:
        by_rest.setdefault(frozenset(rest[base].items()), []).append(base)

    def counterparts(group: Group) -> list[Group]:
        if (key := frozenset(rest[group].items())) in by_rest:
            return by_rest[key]
        # An option that only one of the two learners has does not keep them apart.
        return [base for base in bases if all(rest[base].get(name, v) == v for name, v in rest[group].items())]

    others = set(groups) - set(bases)
    return [(group, base) for group in groups if group in others for base in counterparts(group)]


def _difference(first: Mapping[int, float], second: Mapping[int, float], statistic: str) -> Difference:
    """Pair by seed, unless so few seeds are shared that pairing would cost the interval, or most of the runs."""
    shared, fewer = sorted(first.keys() & second.keys()), min(len(first), len(second))
    paired = len(shared) > 0 and (len(shared) == fewer or len(shared) >= max(FEWEST_SEEDS, fewer / 2))
    if not np.isfinite([*first.values(), *second.values()]).all():  # Also where pairing would leave that seed out.
        return Difference(Estimate(math.nan), 0, paired)
    one, other = (np.array([side[seed] for seed in (shared if paired else side)]) for side in (first, second))
    return Difference(difference(one, other, statistic, paired=paired), len(shared) if paired else fewer, paired)
