"""From a sweep's definition to its checked list of runs."""

import hashlib
import itertools
import json
import math
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from baselines.catalog import find_learner
from baselines.folders import layout
from baselines.folders.encoding import outward, plain
from baselines.folders.files import DamagedFile
from baselines.folders.outlines import ARRAYS, outlined
from baselines.folders.private import scrubbed, shareable
from baselines.planning import default_algo_of, make_plan, option_groups
from baselines.restoring import stored_options
from baselines.runs.plan import Plan
from baselines.sweeps.results import RUNS, read_index
from baselines.training import checked_keep
from netcomm_env import registry
from netcomm_env.core.options import checked, unknown
from netcomm_env.society.topology import TOPOLOGIES

LENGTHS = ("rounds", "max_cycles")
MAX_RUNS = 100_000
MAX_FILE_BYTES = 10 * 2**20
_KEYS = "name env algo seeds independent_seeds keep resume metrics settings grid conditions".split()  # noqa: SIM905
_Begun = Mapping[str, list[tuple[Path, dict[str, Any]]]]
"""By `cell_of`: the folder and the record of one run of each setting that an earlier release began."""


@dataclass(frozen=True)
class Job:
    """One run of a sweep."""

    folder: str
    """Its name follows from its settings, so a larger sweep finds the runs of a smaller one."""
    plan: Plan
    columns: dict[str, Any]
    """What tells it from the other runs: its condition's label and tags, and its place in the grid."""


@dataclass(frozen=True)
class Definition:
    """A checked sweep."""

    name: str
    keep: frozenset[str]
    jobs: list[Job]
    resume: bool = False
    """Whether a folder's shorter runs are to be extended."""
    metrics: tuple[str, ...] = ()
    """Those that its report shows, if not the game's own choice."""


def read_definition(source: str | os.PathLike[str] | Mapping[str, Any], out: Path | None = None) -> Definition:
    """Check a TOML file, or a mapping of the same shape. Every run is planned before any starts.

    Settings that an earlier release began in the folder `out` keep the defaults that they had.
    """
    begun = _earlier_runs(out)
    if isinstance(source, Mapping):
        return _checked(source, Path(), "sweep", begun)
    path = Path(source)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB, the limit for a sweep file")
    try:
        return _checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent, path.stem, begun)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _checked(source: Mapping[str, Any], home: Path, default_name: str, begun: _Begun) -> Definition:
    for key in source:
        if key not in _KEYS:
            raise ValueError(f"{unknown('key', key, _KEYS)}; options go under [settings] or [grid]")
    settings, grid = dict(_table(source, "settings")), dict(_table(source, "grid"))
    for key in ("env", "algo"):
        if key in source:
            if key in settings or key in grid:
                raise ValueError(f"{key} is given twice: keep one")
            (grid if isinstance(source[key], list | tuple) else settings)[key] = source[key]
    for key, values in grid.items():
        if not isinstance(values, list | tuple | range) and not hasattr(values, "tolist"):
            raise ValueError(f"{key} under [grid] must be a list of values: a single one goes under [settings]")
        if not len(values):
            raise ValueError(f"{key} under [grid] has no values")
        if key in settings:
            raise ValueError(f"{key} is under both [settings] and [grid]: keep one")
    conditions = source.get("conditions", [{}])
    if (
        not isinstance(conditions, list | tuple)
        or not conditions
        or not all(isinstance(c, Mapping) for c in conditions)
    ):
        raise ValueError("conditions must be a list of tables, each written [[conditions]]")

    seeds = [_seeds(condition.get("seeds", source.get("seeds", 1))) for condition in conditions]
    if (count := math.prod(map(len, grid.values())) * sum(map(len, seeds))) > MAX_RUNS:
        raise ValueError(f"the sweep has {count:,} runs, and the limit is {MAX_RUNS:,}")
    independent = checked("independent_seeds", source.get("independent_seeds", False), bool)
    jobs: dict[str, Job] = {}
    settings_of: dict[str, str] = {}
    for number, (condition, its_seeds) in enumerate(zip(conditions, seeds, strict=True), start=1):
        label = condition.get("label", f"condition {number}") if "conditions" in source else None
        for job in _jobs(settings, grid, condition, label, its_seeds, independent, home, begun):
            if jobs.setdefault(job.folder, job) is not job:
                raise ValueError(
                    f"two runs are the same ({job.columns}, seed {job.plan.seed}): remove the repeat, or if they "
                    "only look alike, as a list and a tuple do, make each a condition"
                )
            setting = job.folder.rpartition("-seed")[0]
            if settings_of.setdefault(json.dumps(job.columns, sort_keys=True), setting) != setting:
                raise ValueError(f"different settings would be averaged as {job.columns}: give each its own label")
    name = scrubbed(checked("name", source.get("name", default_name), str))
    resume = checked("resume", source.get("resume", False), bool)
    metrics = source.get("metrics", ())
    metrics = checked("metrics", [metrics] if isinstance(metrics, str) else metrics, tuple[str, ...])
    return Definition(name, checked_keep(source.get("keep", ())), list(jobs.values()), resume, metrics)


def _jobs(
    settings: Mapping[str, Any],
    grid: Mapping[str, Any],
    condition: Mapping[str, Any],
    label: str | None,
    seeds: range | tuple[int, ...],
    independent: bool,
    home: Path,
    begun: _Begun,
) -> Iterator[Job]:
    own = {key: value for key, value in condition.items() if key not in ("label", "tags", "seeds")}
    if twice := sorted(set(own) & set(grid)):
        raise ValueError(f"{twice[0]} is both in {label!r} and under [grid]: keep one")
    tags = _table(condition, "tags")
    seen: set[str] = set()
    for values in itertools.product(*grid.values()):
        place = dict(zip(grid, values, strict=True))
        given = {**settings, **own, **place}
        columns = {**({} if label is None else {"label": label}), **tags, **place}
        columns = shareable(plain(outlined(columns), as_setting=True))
        plan = _plan(given, label, home, _earlier_run(begun.get(cell_of(columns), []), given, label, tags))
        if taken := sorted(set(tags) & {*plan.record["settings"], "env", "algo", "seed", "label", "run"}):
            raise ValueError(f"the tag {taken[0]!r} is already a column of the results: rename it")
        columns |= {key: getattr(plan, key) for key in ("env", "algo") if key in place}
        identity = _identity(plan.record, given, label, tags)
        # Seeds follow from the names of objects, which an edit leaves alone, unless two cells would then share them.
        cell = plain(place, as_setting=True) if _digest(place) in seen else place
        seen.add(_digest(place))
        for seed in seeds:
            # Runs that share a seed share graphs and first weights, so they are not independent samples.
            own_seed = int(_digest([plan.algo, plan.env, label, cell, seed]), 16) % 2**31 if independent else seed
            name = re.sub(r"[^\w.-]", "-", f"{plan.env}-{plan.algo[-40:]}-{identity}-seed{own_seed}")
            yield Job(name, plan.with_seed(own_seed), columns)


def cell_of(columns: Mapping[str, Any]) -> str:
    """Return what a run's columns have in common with those of the same run at another length, or of another format."""

    def in_brief(value: Any) -> Any:
        if isinstance(value, dict):
            is_outline = ARRAYS in value
            return (
                value.get("n_edges", value.get("n_numbers"))
                if is_outline
                else {k: in_brief(v) for k, v in value.items()}
            )
        return [in_brief(part) for part in value] if isinstance(value, list) else value

    kept = {name: value for name, value in columns.items() if name not in (*LENGTHS, "env", "algo")}
    return json.dumps(in_brief(outward(kept, texts=False)), sort_keys=True)


def _identity(record: Mapping[str, Any], given: Mapping[str, Any], label: str | None, tags: Mapping[str, Any]) -> str:
    """Return the middle of a run's name, which follows from the settings that the definition gives."""
    settings = record["settings"]
    chosen = {key: settings[key] if key in settings else plain(given[key]) for key in given if key != "algo"}
    return _digest([record["algo"], chosen, label, tags])


def _earlier_runs(out: Path | None) -> _Begun:
    found, seen = defaultdict(list), set()
    with suppress(FileNotFoundError, DamagedFile):
        for name, columns in read_index(out)["runs"].items() if out and out.is_dir() else ():
            with suppress(FileNotFoundError, DamagedFile):
                if (stem := name.rpartition("-seed")[0]) not in seen:
                    stored = layout.read_config_as_written(folder := Path(out or "", RUNS, name))
                    if stored["format_version"] < layout.FORMAT_VERSION:
                        found[cell_of(columns)].append((folder, stored))
                        seen.add(stem)
    return found


def _earlier_run(
    runs: list[tuple[Path, dict[str, Any]]], given: Mapping[str, Any], label: str | None, tags: Mapping[str, Any]
) -> Path | None:
    """Return the run whose name shows that its definition gave just these settings, and left the rest to defaults."""
    for folder, stored in runs:
        lengths = [*stored.get("extended_from", []), stored["settings"]["rounds"]]
        first = {**stored, "settings": {**stored["settings"], "rounds": lengths[0]}}
        for keys in (given, {key: value for key, value in given.items() if key != "rounds"}):
            if f"-{_identity(first, keys, label, tags)}-seed" in folder.name:
                return folder
    return None


def _plan(given: Mapping[str, Any], label: str | None, home: Path, earlier: Path | None) -> Plan:
    options = dict(given)
    if "seed" in options or "seeds" in options:
        raise ValueError("write seeds above the first table, as a count or a list: seeds = 10")
    if "env" not in options:
        raise ValueError('env is missing: add a line such as env = "ring-v0" above the first table')
    try:
        env = options.pop("env")
        algo = options.pop("algo") if "algo" in options else default_algo_of(env, options)
        classes = [part for group in option_groups(env, algo).values() for part in group]
        paths = {item.name for part in classes for item in fields(part) if item.metadata.get("path")}
        options = {key: _located(key, value, paths, home) for key, value in options.items()}
        name, learner = find_learner(registry.find(env)[1].game, algo)
        if earlier and (stored := layout.read_config(earlier))["algo"] == name:
            # The defaults of a user's factory are theirs, and a change to one is a difference.
            left_out = [*options, *learner.options.names() * learner.is_users, *["rounds"] * ("max_cycles" in options)]
            options = stored_options(earlier, stored, algo, left_out) | options
        return make_plan(env, algo, 0, options)
    except (ValueError, TypeError) as error:
        raise ValueError(f"in {label!r}: {error}" if label else str(error)) from error


def _located(key: str, value: Any, paths: set[str], home: Path) -> Any:
    """Read the paths in a sweep file from that file's folder."""
    if key == "schedule" and isinstance(value, list) and all(isinstance(event, Mapping) for event in value):
        return [{name: _located(name, part, {"graph"}, home) for name, part in event.items()} for event in value]
    return home / value if key in paths and isinstance(value, str) and value not in TOPOLOGIES else value


def _table(source: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    table = source.get(key, {})
    if not isinstance(table, Mapping):
        raise ValueError(f"{key} must be a table of names and values, not {table!r}")
    return table


def _seeds(value: Any) -> range | tuple[int, ...]:
    if isinstance(value, list | tuple | range) and 0 < len(value) <= MAX_RUNS:
        return tuple(checked("seeds", value, tuple[int, ...], low=0))
    return range(checked("seeds", value, int, low=1, high=MAX_RUNS))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:10]
