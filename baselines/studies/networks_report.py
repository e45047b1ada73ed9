"""The report on the first paper: each claim beside what was measured, under both estimators."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from baselines.reports.comparison import chance_of
from baselines.reports.intervals import mean_estimate, regress
from baselines.reports.page import Report, Verdict
from baselines.reports.plots import plot_curves, words
from baselines.sweeps.report import begin_report
from baselines.sweeps.results import Sweep

LEVEL = 0.001
"""The paper's own threshold."""
CONSISTENCIES = ["speaking_consistency", "listening_consistency"]
DIVERGENCES = ["between_agent_divergence", "within_agent_divergence", "signaling_divergence"]
ACTIONS = ["action_predictability"]

TOPOLOGIES = ["random", "clique", "small-world", "ring"]
FIGURE_2 = {
    "reward": ([0.67, 0.64, 0.70, 0.72], 0.035),
    "speaking_consistency": ([0.884, 0.733, 0.925, 0.933], 0.015),
    "listening_consistency": ([0.873, 0.697, 0.917, 0.923], 0.015),
    "between_agent_divergence": ([0.06, 0.06, 0.11, 0.13], 0.05),
    "within_agent_divergence": ([0.11, 0.10, 0.31, 0.40], 0.06),
    "signaling_divergence": ([0.12, 0.07, 0.27, 0.33], 0.05),
    "action_predictability": ([0.13, 0.17, 0.09, 0.08], 0.04),
    "message_predictability": ([0.16, 0.17, 0.24, 0.27], 0.04),
}
"""Read from the paper's figure 2 for `TOPOLOGIES`, averaged over supervision, with a tolerance for each."""


class Claim(NamedTuple):
    """That in a regression of each of `metrics` on `predictors`, the first predictor has this `sign`."""

    text: str
    metrics: list[str]
    predictors: list[str]
    sign: int


CLAIMS = {
    "exp1": [
        Claim(
            "Rings and small worlds are more consistent than the rest", CONSISTENCIES, ["is_local", "supervision"], 1
        ),
        Claim("The clique is less consistent than the rest", CONSISTENCIES, ["is_clique", "supervision"], -1),
        Claim("Consistency does not vary with supervision", CONSISTENCIES, ["supervision", "is_local", "is_clique"], 0),
        Claim("Rings and small worlds keep dialects", DIVERGENCES, ["is_local", "supervision"], 1),
        Claim("Supervision makes codes more alike", DIVERGENCES, ["supervision", "is_local", "is_clique"], -1),
        Claim("Rings and small worlds vary their actions more", ACTIONS, ["is_local", "supervision"], -1),
        Claim("The ring earns more than the rest", ["reward"], ["is_ring", "supervision"], 1),
    ],
    "exp2": [Claim("A higher degree lowers consistency", CONSISTENCIES, ["mean_degree", "supervision"], -1)],
    "exp3": [
        Claim("Shortcuts make codes more alike", DIVERGENCES, ["shortcut_probability", "supervision"], -1),
        Claim("Supervision makes codes more alike", DIVERGENCES, ["supervision", "shortcut_probability"], -1),
    ],
}


def networks_report(sweep: Sweep, options: Any) -> Report:
    """Report on whichever of the three experiments the sweep holds, and write `regressions.csv`."""
    report, table = begin_report("Communication learning in different social networks", sweep), sweep.results
    first = sweep.rows[0]
    report.text(
        f"The experiments of Dubova, Moskvichev and Goldstone (2020), with the learner {first['algo']}, a penalty "
        f"weight of {first['penalty_weight']:g} and {first['rounds']:,} rounds a run. The published estimator is what "
        "the authors' analysis computes, and the paper estimator is what their text defines. Each claim is tested "
        f"by linear regression with robust (HC3) errors, at the paper's threshold of p < {LEVEL}. A claim of no "
        "effect counts as replicated when no effect is found, which is weaker evidence."
    )
    table = table.assign(
        is_local=table.label.isin(["ring", "small-world"]),
        is_clique=table.label == "clique",
        is_ring=table.label == "ring",
    )
    chance = chance_of([sweep.read_run(first["run"])], "reward")
    sections: dict[str, Any] = {
        "exp1": ("Experiment 1: topology", partial(_add_topologies, chance=chance)),
        "exp2": ("Experiment 2: degree", _add_degrees),
        "exp3": ("Experiment 3: shortcuts", _add_shortcuts),
    }
    published = table.assign(**{metric: table[f"published_{metric}"] for metric in FIGURE_2})
    both = pd.concat([published.assign(estimator="published"), table.assign(estimator="paper")], ignore_index=True)
    regressions = []
    for experiment, runs in both.groupby("experiment"):
        title, add_figures = sections[experiment]
        report.heading(title)
        regressions += [{"experiment": experiment, **row} for row in _add_claims(report, runs, CLAIMS[experiment])]
        add_figures(report, runs)
    report.csv("regressions", regressions)
    return report


def _add_claims(report: Report, runs: pd.DataFrame, claims: list[Claim]) -> list[dict[str, Any]]:
    rows, regressions = [], []
    for claim in claims:
        for metric in claim.metrics:
            cells = []
            for estimator, part in runs.groupby("estimator", sort=False):
                effect = regress(part, metric, claim.predictors)[claim.predictors[0]]
                cells.append(Verdict.on(effect, claim.sign, LEVEL))
                regressions.append(
                    {"claim": claim.text, "estimator": estimator, "metric": metric, "predictor": claim.predictors[0]}
                    | {"controls": " ".join(claim.predictors[1:]), **effect._asdict(), "verdict": cells[-1].word}
                )
            rows.append([claim.text if metric == claim.metrics[0] else "", words(metric), *cells])
    header = ["the paper's claim", "metric", "published estimator", "paper estimator"]
    report.table(header, rows, "Each cell is the coefficient of the factor that the claim names.")
    return regressions


def _add_topologies(report: Report, runs: pd.DataFrame, chance: float | None) -> None:
    for estimator, part in runs.groupby("estimator", sort=False):
        figure = plot_curves(part, "supervision", [*FIGURE_2], "label", {} if chance is None else {"reward": chance})
        report.figure(f"figure-2-{estimator}", figure, f"Figure 2, under the {estimator} estimator.")
    rows, runs = [], runs[runs.estimator == "published"]
    for metric, (read, tolerance) in FIGURE_2.items():
        means = [mean_estimate(runs[runs.label == label][metric]).value for label in TOPOLOGIES]
        worst = float(np.abs(np.subtract(means, read)).max())
        word = "too little data" if np.isnan(worst) else "replicates" if worst <= tolerance else "differs"
        pairs = [f"{mean:.3f} ({theirs})" for mean, theirs in zip(means, read, strict=True)]
        rows.append([words(metric), *pairs, Verdict(word, f"furthest {worst:.3f}, tolerance {tolerance}")])
    caption = (
        "Means over supervision under the published estimator, with the values read from the paper's figure 2 in "
        "brackets. That figure comes from the scripts' learner, dqn, with a penalty weight of 4."
    )
    report.table(["metric", *TOPOLOGIES, "against the figure"], rows, caption)


def _add_degrees(report: Report, runs: pd.DataFrame) -> None:
    degrees = runs.groupby("label").mean_degree.transform("mean")
    figure = plot_curves(runs.assign(mean_degree=degrees), "mean_degree", CONSISTENCIES, "estimator")
    report.figure("figure-3", figure, "Figure 3, against the graphs' true mean degree, over all supervision rates.")
    runs = runs[runs.estimator == "published"]
    met = runs.mean_degree / (runs.n_agents - 1)
    runs = runs.assign(among_neighbours=(runs.speaking_consistency - (1 - met)) / met)
    rest = regress(runs, "among_neighbours", ["mean_degree", "supervision"])["mean_degree"]
    report.text(
        "The two estimators can disagree here for a simple reason. The published one averages over all pairs of "
        "agents, and counts a pair that never played as perfectly consistent; sparser graphs have more such pairs. "
        f"With only the pairs that are neighbours, its slope of speaking consistency on degree is {rest.with_p()}."
    )


def _add_shortcuts(report: Report, runs: pd.DataFrame) -> None:
    lines = runs.estimator + np.where(runs.supervision < 0.5, ", supervision 0 to 0.4", ", supervision 0.5 to 0.9")
    figure = plot_curves(runs.assign(estimator=lines), "shortcut_probability", DIVERGENCES, "estimator")
    report.figure("figure-4", figure, "Figure 4, for low and for high supervision.")
