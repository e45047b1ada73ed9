"""Runs, sorted into groups that differ by their seeds alone, and what a reader should know of those groups."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from baselines.folders import migrations
from baselines.folders.encoding import plain, readable
from baselines.folders.exact import digest
from baselines.folders.layout import Run
from baselines.planning import option_groups
from baselines.runs.options import LengthOptions, RunOptions
from baselines.runs.plan import defaults_of
from netcomm_env import Config, registry
from netcomm_env.core.options import unknown

NAME, CONTROL = "given name", "muted control"
"""The columns of a user's name for a set of runs, and of the reference's control. No option can have such a name."""
EDITION = "code version"
"""The column that keeps runs of different code apart."""
_BARE = (NAME, "label", "algo", "env", CONTROL)
"""Columns whose values speak for themselves in a label, in the order in which they lead it."""
_LONGEST_LABEL = 60
_WITHOUT_EFFECT = ("curve_points", "test_points", "check_divergence")
"""These change neither the training nor a final value."""


@dataclass(eq=False)
class Entry:
    """One run of a comparison. Without `run` it failed, or has not finished."""

    config: Mapping[str, Any]
    run: Run | None
    origin: str
    """Where it came from, for messages."""
    tags: dict[str, Any] = field(default_factory=dict)
    """Its name, and what a sweep says of it: its label, its tags and its place in the grid."""
    columns: dict[str, Any] = field(default_factory=dict)
    """Its tags and its settings. `fill_columns` sets this."""

    @property
    def seed(self) -> int:
        """The run's seed."""
        return int(self.config["seed"])


@dataclass(eq=False)
class Group:
    """The runs behind one row of a table, or one line of a figure."""

    entries: list[Entry]
    parts: dict[str, Any] = field(default_factory=dict)
    """The columns that make its label."""
    label: str = ""
    """What tells it from the other groups."""

    @cached_property
    def runs(self) -> list[Run]:
        """Those that finished."""
        return [entry.run for entry in self.entries if entry.run]

    @property
    def n_failed(self) -> int:
        """How many of its runs failed, or have not finished."""
        return len(self.entries) - len(self.runs)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The columns on which all of its runs agree."""
        return {name: value for name, value in self.entries[0].columns.items() if len(levels(self.entries, name)) == 1}

    @cached_property
    def pooled(self) -> list[str]:
        """The columns in which its runs differ. One that only some of them have counts if there is no other."""
        return differing(self.entries) or [name for name in column_names(self.entries) if name not in self.columns]


def label_of(parts: Mapping[str, Any]) -> str:
    """Return columns and their values as words."""
    return ", ".join(shown(value) if name in _BARE else f"{name} = {shown(value)}" for name, value in parts.items())


def contrast(group: Group, other: Group) -> str:
    """Return the label of `other`, less what `group` has too."""
    if other.pooled or group.parts.keys() != other.parts.keys():
        return other.label
    return label_of({name: value for name, value in other.parts.items() if value != group.parts[name]}) or other.label


def as_cell(setting: Any, longest: int = 200) -> Any:
    """Return a setting as one cell of a table."""
    value = readable(setting)
    if not isinstance(value, list | dict):
        return value
    text = json.dumps(value)
    # A graph or a set of series stands in full in the run's config.json. The checksum keeps different ones apart.
    return text if len(text) <= longest else f"{text[:40]}... #{zlib.crc32(text.encode()):08x}"


def shown(value: Any) -> str:
    """Return the value of a column as text."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def level(item: Entry | Group, name: str) -> str | None:
    """Return a column's value in a form that tells 1 from true, or None if `item` has no such column."""
    return json.dumps(item.columns[name]) if name in item.columns else None


def levels(items: Iterable[Entry | Group], name: str) -> list[str | None]:
    """Return the different values of a column."""
    return list(dict.fromkeys(level(item, name) for item in items))


def column_names(items: Iterable[Entry | Group]) -> list[str]:
    """Return every column that any of `items` has."""
    return list({name: None for item in items for name in item.columns})


def task_defaults(env: str) -> dict[str, Any]:
    """Return the default of each option that is not a learner's, as far as `env` is known to this process."""
    classes = [LengthOptions, RunOptions]
    with suppress(ValueError):
        classes += Config.option_classes(env)
    return {name: value for name, value in defaults_of(classes).items() if name != "max_cycles"}


def is_of_task(name: str, groups: Iterable[Group]) -> bool:
    """Return whether a column is no learner's option. Of a game that is not imported here, any may be the game's."""
    envs = {entry.config["env"] for group in groups for entry in group.entries}
    return name in ("env", "algo") or any(env not in registry.entries() or name in task_defaults(env) for env in envs)


def _defaults(env: str, algo: str) -> dict[str, Any]:
    defaults = task_defaults(env)
    if ":" not in algo:  # A folder never causes an import.
        with suppress(ValueError):
            defaults |= defaults_of(option_groups(env, algo)["learner"])
    return dict(plain(defaults, as_setting=True))


def fill_columns(entries: Sequence[Entry]) -> None:
    """Fill in each entry's columns. An option that is newer than a run had its default there."""
    defaults = {kind: _defaults(*kind) for kind in {(entry.config["env"], entry.config["algo"]) for entry in entries}}
    for entry in entries:
        config = entry.config
        settings = {"algo": config["algo"], "env": config["env"], **config["settings"]}
        settings |= {k: v for k, v in defaults[config["env"], config["algo"]].items() if k not in settings}
        tags = {name: value for name, value in entry.tags.items() if name not in settings}
        settings = {k: v for k, v in settings.items() if k not in _WITHOUT_EFFECT or k in entry.tags}
        entry.columns = {name: as_cell(value, _LONGEST_LABEL) for name, value in (tags | settings).items()}
    _name_files(entries)
    for name in {name for entry in entries for name in entry.config.get("exact", {})}:
        _mark_lookalikes(entries, name)
    _mark_editions(entries)


def _name_files(entries: Sequence[Entry]) -> None:
    """Show a graph, say, by the name of its file in a sweep's grid, unless that name has stood for another too."""
    meanings = defaultdict(set)
    for entry in entries:
        for name, tag in ((name, readable(tag)) for name, tag in entry.tags.items()):
            if isinstance(tag, str) and isinstance(entry.config["settings"].get(name), dict | list):
                meanings[name, tag].add(entry.columns[name])
    files = {(name, *values): tag for (name, tag), values in meanings.items() if len(values) == 1}
    for entry in entries if files else ():
        entry.columns = {name: files.get((name, value), value) for name, value in entry.columns.items()}


def _mark_lookalikes(entries: Sequence[Entry], name: str) -> None:
    """Add a digest to values that read alike but are not, as two lambdas do."""
    alike = defaultdict(list)
    for entry in entries:
        if migrations.has_types(entry.config) and name in entry.columns and name in {"algo", *entry.config["settings"]}:
            alike[level(entry, name)].append((entry, digest(entry.config.get("exact", {}).get(name))))
    for marked in alike.values():
        for entry, mark in marked if len({mark for _, mark in marked}) > 1 else ():
            entry.columns[name] = f"{entry.columns[name]} #{mark[:6]}"


def _mark_editions(entries: Sequence[Entry]) -> None:
    """Add a column to runs of code that differs under one name, or that only some runs of a setting have recorded."""
    codes = [entry.config.get("code", {}) for entry in entries]
    settings = [json.dumps(entry.columns, sort_keys=True) for entry in entries]
    digests, has_code = defaultdict(set), defaultdict(set)
    for code, setting in zip(codes, settings, strict=True):
        has_code[setting].add(bool(code))
        for name, mark in code.items():
            digests[name].add(mark)
    for entry, code, setting in zip(entries, codes, settings, strict=True):
        if edited := {name: mark for name, mark in code.items() if len(digests[name]) > 1}:
            entry.columns[EDITION] = f"#{digest(edited)[:6]}"
        elif len(has_code[setting]) > 1:
            entry.columns[EDITION] = f"#{digest(code)[:6]}" if code else f"format {entry.config['format_version']}"


def check_columns(names: Iterable[str], items: Iterable[Entry | Group]) -> None:
    """Refuse the name of a column that no run has."""
    known = column_names(items)
    for name in names:
        if name not in known:
            raise ValueError(unknown("setting", name, known))


def matches(columns: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Return whether each wanted column has that value, or one from that list."""

    def fits(value: Any, choice: Any) -> bool:
        choice = as_cell(plain(choice, as_setting=True), _LONGEST_LABEL)
        return bool(value == choice or shown(value) == shown(choice))

    return all(
        name in columns
        and any(fits(columns[name], one) for one in [choice, *(choice if isinstance(choice, list | tuple) else [])])
        for name, choice in wanted.items()
    )


def without_repeats(entries: Sequence[Entry]) -> tuple[list[Entry], int]:
    """Return the entries with each run once, and how many were repeats. A sweep's own account of a run is kept."""
    kept: dict[int, Entry] = {}
    alike: dict[str, list[Entry]] = defaultdict(list)
    for index, entry in sorted(enumerate(entries), key=lambda pair: (not pair[1].run, -len(_own_tags(pair[1])))):
        settings = {name: value for name, value in entry.columns.items() if name not in _own_tags(entry)}
        others = alike[json.dumps([settings, entry.seed], sort_keys=True)]
        for other in others:
            if _own_tags(entry).items() <= _own_tags(other).items() and _same_result(entry.run, other.run):
                break
            if _own_tags(entry) == _own_tags(other):
                raise ValueError(
                    f"{other.origin} and {entry.origin} have the same settings and seed, but other results, as after "
                    "a change of code: leave one out, or give each a name, as in before=FOLDER after=FOLDER"
                )
        else:
            others.append(entry)
            kept[index] = entry
    return [kept[index] for index in sorted(kept)], len(entries) - len(kept)


def _own_tags(entry: Entry) -> dict[str, Any]:
    """Return the tags that are not settings."""
    settings = {"env", "algo", *entry.config["settings"]} - {*_WITHOUT_EFFECT}
    return {name: entry.columns[name] for name in entry.tags if name not in settings}


def _same_result(one: Run | None, other: Run | None) -> bool:
    if one is None or other is None:
        return True
    names = sorted(one.metrics.keys() & other.metrics.keys())  # A later release may measure more.
    first, second = ([metrics[name] for name in names] for metrics in (one.metrics, other.metrics))
    return np.allclose(first, second, rtol=1e-9, equal_nan=True)


def grouped(entries: Sequence[Entry], by: Sequence[str] | None = None) -> list[Group]:
    """Return a labelled group for each set of settings or, with `by`, for each value of those columns."""
    names = column_names(entries)
    check_columns(by or (), entries)
    keys = names if by is None else list(dict.fromkeys([NAME, *by, CONTROL, EDITION]))
    members = defaultdict(list)
    for entry in entries:
        members[tuple(level(entry, name) for name in keys)].append(entry)
    groups = [Group(part) for part in members.values()]
    tags = [name for entry in entries for name in entry.tags]
    telling = _telling_columns(groups, [*_BARE, *tags, *names]) if by is None else keys
    families = defaultdict(list)
    for group in groups:
        families[level(group, NAME), level(group, "label") if by is None else None].append(group)
    for family, relatives in families.items():
        # A name or a label stands for all that its runs share.
        needed = [
            name for name in telling if not any(family) or name in (NAME, "label") or len(levels(relatives, name)) > 1
        ]
        for group in relatives:
            group.parts = {name: group.columns[name] for name in needed if name in group.columns}
            if not group.parts and by is None:
                group.parts = {name: group.columns[name] for name in ("algo", "env")}
    seen = Counter[str]()
    for group in groups:
        label = (label_of(group.parts) or "all runs") + " (pooled)" * bool(group.pooled)
        seen[label] += 1
        group.label = label + f" ({seen[label]})" * (seen[label] > 1)
    return groups


def _telling_columns(groups: Sequence[Group], order: Iterable[str]) -> list[str]:
    """Return enough columns to tell the groups apart, and any option of the game in which unnamed ones differ."""
    unnamed = [group for group in groups if NAME not in group.columns and "label" not in group.columns]
    always = {name for name in differing(unnamed) if name != "rounds" and is_of_task(name, unnamed)}
    telling: list[str] = []
    keys: list[tuple[str | None, ...]] = [()] * len(groups)
    for name in dict.fromkeys(order):
        finer = [(*key, level(group, name)) for key, group in zip(keys, groups, strict=True)]
        leads = name in (NAME, "label") or (name == "algo" and len(unnamed) < len(groups))
        if leads or name in always or len(set(finer)) > len(set(keys)):
            telling.append(name)
            keys = finer
    return telling


def differing(items: Sequence[Entry] | Sequence[Group]) -> list[str]:
    """Return the columns that have different values among the `items` that have them."""
    return [name for name in column_names(items) if len({*levels(items, name)} - {None}) > 1]
