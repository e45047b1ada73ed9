"""The shipped results of the bundled learners, and which of them a user's runs may be set against."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baselines.folders.layout import Run
from baselines.folders.migrations import migrated
from baselines.reports.groups import CONTROL, NAME, Entry, fill_columns, label_of, shown, task_defaults
from netcomm_env.core.options import unknown

FOLDER = Path(__file__).with_name("reference_results")
FREE = ("rounds", "curve_points", "test_points", "check_divergence", "callback")
"""Settings that may differ from the reference's: each learner has a length of its own, and the rest only measure."""


def environments() -> list[str]:
    """Return the IDs that have reference results."""
    return sorted(path.stem for path in FOLDER.glob("*.json"))


def stored(env: str) -> list[dict[str, Any]]:
    """Return a record for each learner, and one for its control: the `command`, the `seeds` and their `metrics`."""
    if env not in environments():
        raise ValueError(f"there are no reference results for the env {env}, but only for {', '.join(environments())}")
    return list(json.loads((FOLDER / f"{env}.json").read_bytes()))


def runs_of(record: Mapping[str, Any]) -> list[Run]:
    """Return the runs of a record, with their final values and their main curves."""
    runs = []
    for at, seed in enumerate(record["seeds"]):
        summary = {"metrics": {name: values[at] for name, values in record["metrics"].items()}}
        summary |= {"headlines": record["headlines"], "rounds": record["config"]["settings"]["rounds"]}
        curves = {name: np.array(rows[at], float).tolist() for name, rows in record["curves"].items()}
        runs.append(
            Run(None, migrated({**record["config"], "seed": seed}), summary, {"round": record["round"], **curves})
        )
    return runs


def entries_of(record: Mapping[str, Any]) -> list[Entry]:
    """Return the runs of a record, named as the reference."""
    name = label_of({"algo": record["config"]["algo"], **record["variant"]})
    tags = {NAME: f"{name} (reference)"} | ({CONTROL: "muted"} if record["muted"] else {})
    return [
        Entry(run.config, run, f"{record['command']} --seed {run.config['seed']}", dict(tags))
        for run in runs_of(record)
    ]


def task_differences(own: Entry, reference: Entry) -> list[str]:
    """Name the settings of the game, and of its society, in which the `columns` of two runs differ."""
    return [
        f"its {name} is {shown(own.columns.get(name))}, not {shown(reference.columns.get(name))}"
        for name in ("env", *task_defaults(reference.config["env"]))
        if name not in FREE and own.columns.get(name) != reference.columns.get(name)
    ]


def reference_for(own: Sequence[Entry], algos: Sequence[str] | None) -> tuple[list[Entry], list[str]]:
    """Return the reference runs that played the game of the runs `own`, their controls, and cautions."""
    chosen: list[Entry] = []
    cautions = []
    for env in dict.fromkeys(entry.config["env"] for entry in own):
        sets = {entries[0]: entries for entries in map(entries_of, stored(env))}
        fill_columns(list(sets))
        known = dict.fromkeys(first.config["algo"] for first in sets)
        for algo in (algo for algo in algos or () if algo not in known):
            raise ValueError(unknown(f"reference learner of {env}", algo, known))
        # Each learner that was named must fit each run. Otherwise one is enough.
        asked = [[first for first in sets if first.config["algo"] == algo] for algo in algos] if algos else [list(sets)]
        fitting = {
            name
            for entry in own
            for candidates in asked
            if entry.config["env"] == env
            for name in _fitting(entry, candidates)
        }
        chosen += [entry for first, entries in sets.items() if first.tags[NAME] in fitting for entry in entries]
        if not algos and (others := {first.tags[NAME] for first in sets} - fitting):
            cautions.append(
                f"These played the game with other settings, and are left out: {'; '.join(sorted(others))}."
            )
    return chosen, cautions


def _fitting(own: Entry, candidates: Sequence[Entry]) -> list[str]:
    """Return the names of the candidates that played the game of `own`, or refuse it by the nearest one."""
    faults = [task_differences(own, candidate) for candidate in candidates]
    if nearest := min(faults, key=len):
        raise ValueError(
            f"{own.origin} cannot be set against the reference results: {'; '.join(nearest)}. "
            "Train with their settings, or train the bundled learners with yours"
        )
    return [candidate.tags[NAME] for candidate, fault in zip(candidates, faults, strict=True) if not fault]
