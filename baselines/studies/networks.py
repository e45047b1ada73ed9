"""The first paper's three experiments, as sweep definitions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from baselines.runs.measuring import Progress
from baselines.studies.networks_report import networks_report
from baselines.studies.study import SizeOptions, Study
from netcomm_env import metrics
from netcomm_env.core.options import option

PUBLISHED = {"penalty_weight": 4.0, "fresh_noise": True}
"""Where the scripts behind the figures depart from the defaults."""
TENTHS = [step / 10 for step in range(10)]
Conditions = dict[str, dict[str, Any]]
_RANDOM: dict[str, Any] = {"env": "random-v0", "connected": False}  # The paper's graphs may be in pieces.


@dataclass(frozen=True)
class PaperOptions(SizeOptions):
    """The paper's text and its scripts differ in the learner, the penalty and the random graphs."""

    as_written: bool = option(False, "Follow the paper's text, not the scripts behind its figures.")


def published_estimates(progress: Progress) -> dict[str, float]:
    """Return, at the end of a run, its metrics as the paper's scripts compute them: `published_<key>`."""
    found = metrics.evaluate(progress.log, estimator="published", n_agents=10) if progress.final else {}
    return {f"published_{name}": value for name, value in found.items()}


def _topologies(as_written: bool) -> Conditions:
    return {
        "random": _RANDOM | ({"edge_probability": 0.2} if as_written else {"n_edges": 20}),
        "clique": {"env": "clique-v0"},
        "small-world": {"env": "small-world-v0"},
        "ring": {"env": "ring-v0"},
    }


def _degrees(as_written: bool) -> Conditions:
    if as_written:
        return {f"p = {p}": _RANDOM | {"edge_probability": p} for p in TENTHS[2:]}
    # The scripts ask for up to 90 edges of the 45 that there are, and get the clique.
    return {f"m = {m}": _RANDOM | {"n_edges": min(m, math.comb(10, 2))} for m in range(20, 100, 10)}


def _shortcuts(as_written: bool) -> Conditions:
    return {f"shortcuts = {p}": {"env": "small-world-v0", "shortcut_probability": p} for p in TENTHS}


_EXPERIMENTS: dict[str, tuple[Callable[[bool], Conditions], int]] = {
    "exp1": (_topologies, 10),
    "exp2": (_degrees, 5),
    "exp3": (_shortcuts, 5),
}


def definition(experiments: list[str], options: PaperOptions) -> dict[str, Any]:
    """Return the sweep of these experiments."""
    conditions = []
    for experiment in experiments:
        graphs, seeds = _EXPERIMENTS[experiment]
        for label, graph in graphs(options.as_written).items():
            conditions.append(
                {"label": label, "tags": {"experiment": experiment}, "seeds": options.seeds or seeds, **graph}
            )
    return {
        "name": " ".join(experiments),
        "algo": "dqn-two-head" if options.as_written else "dqn",
        "independent_seeds": True,
        "settings": {
            "rounds": options.rounds or 120_000,
            "callback": "baselines.studies.networks:published_estimates",
            **({} if options.as_written else PUBLISHED),
        },
        "grid": {"supervision": TENTHS},
        "conditions": conditions,
    }


EXP1, EXP2, EXP3, NETWORKS = (
    Study(partial(definition, experiments), networks_report, PaperOptions)
    for experiments in (["exp1"], ["exp2"], ["exp3"], list(_EXPERIMENTS))
)
