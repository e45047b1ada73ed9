"""The second paper's question, put to agents: are compositional patterns easier to communicate?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import zscore

from baselines.reports.intervals import estimate, mean_estimate, regress
from baselines.reports.page import Report, Verdict
from baselines.reports.plots import plot_curves
from baselines.studies.study import SizeOptions, Study
from baselines.sweeps.report import begin_report
from baselines.sweeps.results import Sweep
from netcomm_env.core.arrays import Array
from netcomm_env.core.options import option
from pattern_env import gp
from pattern_env.config import Config
from pattern_env.references import blind_drawing, scores_of
from pattern_env.supply import Supply

BUDGETS = [1, 2, 3, 4, 6]
_PATTERNS = {"matched": True, "n_patterns": 8192}
_BUDGET = "message_length_setting"  # Plain `message_length` is the metric.
_CLASSES = ("compositional", "spectral")


@dataclass(frozen=True)
class PatternStudyOptions(SizeOptions):
    """Fitting the two models costs about a second a pattern."""

    fitted: int = option(160, "Test patterns whose likelihoods are fitted.", low=8, high=1024)


def definition(options: PatternStudyOptions) -> dict[str, Any]:
    """Return the sweep: one pair learns both classes, at each length of message."""
    return {
        "name": "patterns",
        "env": "pattern-v0",
        "algo": "gumbel",
        "seeds": options.seeds or 5,
        "independent_seeds": True,
        "keep": ["log"],
        "settings": {**_PATTERNS, "rounds": options.rounds or 600_000, "curve_points": 5},
        "grid": {"message_length": BUDGETS},
    }


def report_on(sweep: Sweep, options: PatternStudyOptions) -> Report:
    """Compare the classes, and regress each pattern's score on its likelihood under both models."""
    report, runs = begin_report("Are compositional patterns easier for agents to communicate?", sweep), sweep.results
    report.text(
        "A describer and a drawer learn, by Gumbel-Softmax, on compositional and spectral patterns that are matched "
        "on spectral entropy and wavelet distance. They are tested on unseen matched patterns, with 8 tokens to "
        "choose from. A class can be easier to guess with no message at all, so the classes are compared by the "
        "share of the gap between their own blind and copy scores that the pair closes."
    )
    config = Config.of("pattern-v0", **_PATTERNS)
    testing = Supply(config, "test")
    count = len(testing.patterns)
    drawing = blind_drawing(config.game, Supply(config, "train"))
    patterns = pd.DataFrame({
        "compositional": testing.patterns.kinds,
        "blind": scores_of(config.game, testing, np.arange(count), np.tile(drawing, (count, 1))),
    })  # fmt: skip
    scores = {
        budget: np.mean([_by_pattern(sweep.read_run(name).log()) for name in part.run], axis=0)
        for budget, part in runs.groupby(_BUDGET)
    }
    _add_classes(report, runs, patterns, scores)
    _add_likelihoods(report, testing.patterns.values[: options.fitted], patterns, scores)
    return report


def _by_pattern(log: dict[str, Array]) -> Array:
    return np.asarray(log["score"][np.argsort(log["index"])])


def _add_classes(report: Report, runs: pd.DataFrame, patterns: pd.DataFrame, scores: dict[int, Array]) -> None:
    report.heading("The two classes")
    names = ["score", "gap_closed"]
    parts = [runs.assign(kind=kind, **{name: runs[f"{name}_{kind}"] for name in names}) for kind in _CLASSES]
    floors = {name: 0 if "gap" in name else runs.blind_reward.mean() for name in names}  # With no message.
    figure = plot_curves(pd.concat(parts).rename(columns={_BUDGET: "tokens"}), "tokens", names, "kind", floors)
    blind = ", ".join(f"{runs[f'blind_reward_{kind}'].mean():.3f} for {kind} patterns" for kind in _CLASSES)
    report.figure("classes", figure, f"Test scores by the length of the message. The blind score is {blind}.")
    rows = []
    for budget, part in runs.groupby(_BUDGET):
        over_seeds = mean_estimate(part.gap_closed_compositional - part.gap_closed_spectral)
        table = patterns.assign(score=scores[budget])
        over_patterns = regress(table, "score", ["compositional", "blind"])["compositional"]
        shares = [estimate(part[f"gap_closed_{kind}"], "mean") for kind in _CLASSES]
        rows.append([budget, *shares, Verdict.on(over_seeds, 1), Verdict.on(over_patterns, 1)])
    report.table(
        ["tokens", *_CLASSES, "difference, over seeds", "difference in score, over patterns"],
        rows,
        "The claim is that compositional patterns are easier, at p < 0.05. All seeds share one test set, so the last "
        "column takes patterns as the unit: it regresses each one's mean score on its class and its blind score.",
    )


def _add_likelihoods(report: Report, values: Array, patterns: pd.DataFrame, scores: dict[int, Array]) -> None:
    report.heading("Does compositional likelihood predict which patterns are hard?")
    x = np.linspace(0, 1, values.shape[1])
    grammar = [max(fit.log_likelihood for fit in gp.fit_grammar(x, y).values()) for y in values]
    spectral = [gp.fit("spectral", x, y).log_likelihood for y in values]
    fitted = patterns[: len(values)].assign(grammar=zscore(grammar), mixture=zscore(spectral))
    rows = []
    for budget, score in scores.items():
        table = fitted.assign(score=score[: len(values)])
        alone = regress(table, "score", ["grammar", "blind"])["grammar"]
        together = regress(table, "score", ["grammar", "mixture", "blind"])
        rows.append([budget, Verdict.on(alone, 1), Verdict.on(together["grammar"], 1), together["mixture"].with_p()])
    report.table(
        ["tokens", "compositional, alone", "compositional, beside spectral", "spectral, beside compositional"],
        rows,
        f"The change in a pattern's mean score for one standard deviation of log likelihood, on {len(values)} test "
        "patterns, with the blind score held fixed and robust errors. The claim is that it is positive for the "
        f"compositional model. The two likelihoods correlate at {np.corrcoef(grammar, spectral)[0, 1]:.2f}.",
    )


PATTERNS = Study(definition, report_on, PatternStudyOptions)
