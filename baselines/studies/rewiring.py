"""Do ties that follow success split a population into dialects?

Moving ties also mixes a population, whichever ties move. So each rate of moving failed ties has a control in which
as many random ties move, beside the control in which none do.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from baselines.reports.intervals import Estimate, regress
from baselines.reports.page import Report
from baselines.reports.plots import plot_curves, words
from baselines.runs.measuring import Progress
from baselines.studies.populations import CHANCE, ROUNDS_FOR_TEN
from baselines.studies.study import SizeOptions, Study
from baselines.sweeps.report import begin_report
from baselines.sweeps.results import Sweep
from netcomm_env.society.rewiring import Outcomes
from netcomm_env.society.ties import DropFailedTies

N_AGENTS, N_TIES, N_REWIRINGS = 24, 48, 288
RATES = (1, 4, 16)
"""The ties that move at each rewiring."""
FIXED, FAILED, RANDOM, DEFAULT = "fixed graph", "failed ties move", "random ties move", "drop-failed as it comes"
PRIMARY = "n_working_dialects"
SECONDARY = ["largest_dialect_share", "cross_play", "success", "modularity", "n_components"]
LEVEL = 0.05 / (2 * len(RATES))
"""For each comparison of the primary outcome: every rate has two."""


@dataclass(frozen=True)
class Counted:
    """The bundled rule, with a count of the ties that it has moved. If `blind`, all ties look equally bad to it."""

    rule: DropFailedTies
    blind: bool = False

    def __call__(self, graph: nx.Graph, rounds: Outcomes, rng: np.random.Generator) -> nx.Graph:
        """Return the next graph."""
        after = self.rule(graph, replace(rounds, scores=np.zeros(len(rounds))) if self.blind else rounds, rng)
        after.graph["moved"] = graph.graph.get("moved", 0) + sum(not graph.has_edge(*edge) for edge in after.edges)
        return after


def ties_moved(progress: Progress) -> dict[str, float]:
    """Return how many ties have moved so far."""
    assert progress.graph is not None
    return {"ties_moved": progress.graph.graph.get("moved", 0)}


def definition(options: SizeOptions) -> dict[str, Any]:
    """Return sparse random graphs on which no ties, the worst ties or random ties move."""
    rounds = (options.rounds or ROUNDS_FOR_TEN) * N_AGENTS // 10
    every = {"rewire_every": max(1, rounds // N_REWIRINGS)}
    conditions: list[dict[str, Any]] = [{"label": FIXED, "tags": {"ties": FIXED, "rate": 0}}]
    for rate in RATES:
        # With this threshold one failure is enough, so the worst ties always fill the quota and the rates match.
        rule = DropFailedTies(threshold=1.0, most=rate)
        for ties in (FAILED, RANDOM):
            tags = {"ties": ties, "rate": rate}
            conditions.append(
                {"label": f"{rate} {ties}", "tags": tags, "rewire": Counted(rule, ties == RANDOM), **every}
            )
    conditions.append({"label": DEFAULT, "tags": {"ties": DEFAULT}, "rewire": Counted(DropFailedTies()), **every})
    graph = {"env": "random-v0", "n_agents": N_AGENTS, "n_edges": N_TIES, "connected": True, "weighted": False}
    measuring = {"curve_points": 20, "test_points": 0, "callback": ties_moved}
    return {
        "name": "rewiring",
        "seeds": options.seeds or 20,
        "independent_seeds": True,
        "settings": {**graph, **measuring, "rounds": rounds, "penalty_weight": 4.0, "supervision": 0.5},
        "conditions": conditions,
    }


def differences(runs: pd.DataFrame, outcome: str, rate: int) -> list[Estimate]:
    """Return the mean with failed ties moving at this rate, less that with random ties and that on a fixed graph."""
    found = []
    for control in (f"{rate} {RANDOM}", FIXED):
        both = runs[runs.label.isin([f"{rate} {FAILED}", control])]
        found.append(regress(both.assign(treated=both.label != control), outcome, ["treated"])["treated"])
    return found


def answer(against: dict[int, list[Estimate]]) -> str:
    """Return the answer in words, given the `differences` of the primary outcome at each rate."""
    if any(math.isnan(each.p) for pair in against.values() for each in pair):
        return "There are too few runs for an answer."
    splitting = [str(rate) for rate, pair in against.items() if all(each.value > 0 and each.p < LEVEL for each in pair)]
    if not splitting:
        return "No: at no rate were there clearly more dialects than under both controls."
    if len(splitting) == len(against):
        return "Yes: at every rate there were more dialects than under both controls."
    return f"In part: there were more dialects than under both controls only at rate {' and '.join(splitting)}."


def report(sweep: Sweep, options: SizeOptions) -> Report:
    """Compare the number of dialects with both controls, at each rate."""
    page, runs = begin_report("Do ties that follow success split a population into dialects?", sweep), sweep.results
    against = {rate: differences(runs, PRIMARY, rate) for rate in RATES}
    page.text(answer(against))
    page.heading("Design")
    page.text(
        f"{N_AGENTS} agents begin on a connected random graph with {N_TIES} ties, and play the coordination game for "
        f"{runs.rounds[0]:,} rounds. The learner is dqn, with supervision 0.5 and a penalty weight of 4. At even "
        "intervals, some ties move: one end stays, and the other goes to a random stranger. The rate is how many move "
        "each time. They are either those that failed most since the last time, or random ones."
    )
    page.text(
        "The outcome that decides is the number of dialects among agents whose messages work, in frozen play at the "
        "end. Ties that follow success split a population if they leave more of them than both controls do, each "
        f"with p < {LEVEL:.4f}, which allows for {2 * len(RATES)} comparisons. All else is description, and so is the "
        "bundled rule as it comes, which moves every tie that fails more often than not, at no set rate."
    )
    page.heading("Results")
    header = ["rate", "against random ties", "against a fixed graph"]
    rows = [[rate, *(each.with_p() for each in pair)] for rate, pair in against.items()]
    page.table(header, rows, "The difference that moving failed ties makes to the number of working dialects.")
    lines = [runs[runs.ties.isin([FAILED, RANDOM])], *(runs[runs.ties == FIXED].assign(rate=rate) for rate in RATES)]
    figure = plot_curves(pd.concat(lines), "rate", [PRIMARY, "cross_play", "success", "modularity"], "ties", CHANCE)
    page.figure("outcomes", figure, "At the end. The same runs on a fixed graph stand beside each rate.")
    page.means(runs, "label", ["ties_moved", PRIMARY, *SECONDARY])
    rows = [[words(name), rate, *differences(runs, name, rate)] for name in SECONDARY for rate in RATES]
    page.table(["outcome", *header], rows, "The difference that moving failed ties makes to the other outcomes.")
    page.text(
        "This is one learner, one size and one density, and the rule keeps the number of ties. No clear difference "
        "means that none was shown at this level, not that there is none: see the intervals.",
        caution=True,
    )
    return page


REWIRING = Study(definition, report)
