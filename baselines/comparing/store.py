"""`python -m baselines.comparing.store SWEEP`: make a sweep's runs the reference results of their environment."""

import json
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from baselines.comparing.reference import FOLDER, FREE
from baselines.control import MUTED
from baselines.folders.encoding import plain
from baselines.folders.files import write_whole
from baselines.folders.layout import Run
from baselines.planning import make_plan
from baselines.sweeps.results import read_sweep

_POINTS = 20
"""About how many points of a curve are kept, so that the package stays small."""


def store(runs: Iterable[Run], folder: Path = FOLDER) -> None:
    """Write a file for each environment, with a line for each set of runs that differ by their seeds alone."""
    alike: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        alike[run.config["env"]][json.dumps([run.config["algo"], run.config["settings"]])].append(run)
    for env, sets in alike.items():
        lines = [json.dumps(_record(part), separators=(",", ":")) for part in sets.values()]
        write_whole(folder / f"{env}.json", ("[\n" + ",\n".join(lines) + "\n]\n").encode())


def _record(runs: Sequence[Run]) -> dict[str, Any]:
    first = runs[0]
    config = {key: first.config[key] for key in ("format_version", "env", "algo", "settings", "exact", "versions")}
    # The results belong to whichever release ships them.
    config["versions"] = {name: version for name, version in config["versions"].items() if name != "netcomm"}
    env, algo, settings = config["env"], config["algo"], config["settings"]
    given = _given(env, algo, settings)
    flags = [word for name, value in given.items() for word in _flag(name, value)]
    headlines, rounds = first.summary["headlines"], first.curves["round"]
    kept = range(len(rounds))[:: -max(1, len(rounds) // _POINTS)][::-1]
    return {
        "command": shlex.join(["netcomm", "train", env, "--algo", algo, *flags]),
        "seeds": [run.config["seed"] for run in runs],
        "muted": MUTED.items() <= given.items(),
        "variant": {name: value for name, value in given.items() if name not in (*FREE, *MUTED)},
        "config": config,
        "headlines": headlines,
        "metrics": {name: _rounded([run.metrics.get(name) for run in runs], 5) for name in first.metrics},
        "round": [rounds[at] for at in kept],
        "curves": {
            name: [_rounded([run.curves[name][at] for at in kept], 3) for run in runs]
            for name in headlines
            if name in first.curves
        },
    }


def _given(env: str, algo: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that a command must give: those that come out otherwise if they are left out."""
    given = dict(settings)
    for name in settings:
        rest = {key: value for key, value in given.items() if key != name}
        with suppress(ValueError):  # The learner may refuse the default.
            if make_plan(env, algo, 0, rest).record["settings"][name] == settings[name]:
                given = rest
    return given


def _flag(name: str, value: Any) -> list[str]:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [f"--{name}", *map(str, value if isinstance(value, list) else [value])]


def _rounded(values: Sequence[float | None], digits: int) -> list[float | None]:
    return [None if value is None else float(f"{value:.{digits}g}") for value in plain(values)]


if __name__ == "__main__":
    for _sweep in map(read_sweep, sys.argv[1:]):
        if _sweep.missing:
            sys.exit(f"{_sweep.folder} lacks {len(_sweep.missing)} runs: finish it first")
        store(_sweep.read_run(row["run"]) for row in _sweep.rows)
