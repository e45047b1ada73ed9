"""Estimates with 95% intervals: the typical value over seeds, the difference of two, and regressions.

If any value is NaN or infinite, there is no estimate. Runs seldom lack a value by chance: those that never reached
consensus are the slowest, so the rest would give a time that is too short.
"""

import math
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from netcomm_env.core.arrays import Array

STATISTICS = {"iqm": "interquartile mean", "mean": "mean"}
FEWEST_SEEDS = 5
"""The whole range of five values holds their distribution's median 94% of the time, and that of four only 88%."""
_TRIM, _RESAMPLES = 0.25, 10_000
_MOST_DRAWS, _FEWEST_RESAMPLES = 2_000_000, 1000
"""Hundreds of values are resampled less often, which bounds time and memory."""


class Estimate(NamedTuple):
    """A value with its 95% interval, and the two-sided p of its being 0. NaN where data are too few."""

    value: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan

    def __str__(self) -> str:
        return number(self.value) + ("" if math.isnan(self.low) else f" [{number(self.low)}, {number(self.high)}]")

    def with_p(self) -> str:
        """Return the estimate, its interval and its p."""
        return f"{self}, {p_text(self.p)}" if not math.isnan(self.p) else str(self)


def number(value: float) -> str:
    """Format a value to three places, or fewer if it is large."""
    if math.isnan(value):
        return "no data"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.1f}" if abs(value) >= 100 else f"{value:.3f}"


def p_text(p: float) -> str:
    """Format a p-value."""
    return f"p = {p:.3f}" if p >= 0.001 else f"p = {p:.1e}" if p > 1e-300 else "p < 1e-300"


def mean_estimate(values: Any) -> Estimate:
    """Return the mean, with Student's interval and p if there are two values or more."""
    values = np.asarray(values, float)
    if not _is_whole(values):
        return Estimate(math.nan)
    mean = float(values.mean())
    if len(values) == 1:
        return Estimate(mean)
    if np.allclose(values, mean, rtol=1e-12, atol=0):  # With no spread there is no t-test.
        return Estimate(mean, mean, mean)
    test = stats.ttest_1samp(values, 0)
    return Estimate(mean, *map(float, (*test.confidence_interval(), test.pvalue)))


def estimate(values: Any, statistic: str = "iqm") -> Estimate:
    """Return the statistic of `values`, with an interval if there are `FEWEST_SEEDS` of them."""
    values = np.sort(np.asarray(values, float))
    if not _is_whole(values):
        return Estimate(math.nan)
    value = float(values.mean() if statistic == "mean" else _iqm(values))
    if len(values) < FEWEST_SEEDS:
        return Estimate(value)
    if statistic == "mean":
        return mean_estimate(values)
    tail = _tail(len(values) - 1)
    low, high = np.quantile(_resampled_weights(len(values)) @ values, [tail, 1 - tail]).tolist()
    return Estimate(value, min(low, value), max(high, value))  # Rounding must not put the value outside.


def difference(first: Array, second: Array, statistic: str = "iqm", *, paired: bool) -> Estimate:
    """Return the statistic of `first` less that of `second`. If `paired`, values at one index share a seed."""
    if paired and statistic == "mean":
        return estimate(first - second, statistic)
    value = estimate(first, statistic).value - estimate(second, statistic).value
    if math.isnan(value) or min(len(first), len(second)) < FEWEST_SEEDS:
        return Estimate(value)
    if not (np.ptp(first) or np.ptp(second)):
        return Estimate(value, value, value)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Of one side with no spread, as at a ceiling.
        welch = stats.ttest_ind(first, second, equal_var=False)
    if statistic == "mean":
        return Estimate(value, *map(float, welch.confidence_interval()))
    ends = stats.bootstrap(
        (first, second),
        lambda one, other, axis: _iqm(one) - _iqm(other),
        n_resamples=_resamples(max(len(first), len(second))),
        paired=paired,
        confidence_level=1 - 2 * _tail(len(first) - 1 if paired else welch.df),
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(value, *map(float, ends))


def regress(table: pd.DataFrame, outcome: str, predictors: Sequence[str]) -> dict[str, Estimate]:
    """Return each predictor's coefficient in a linear regression with robust (HC3) errors."""
    from statsmodels.regression.linear_model import OLS  # It is slow to import, and few reports need it.

    data = table[[outcome, *predictors]].astype(float)
    varying = [name for name in predictors if data[name].nunique() > 1]
    design = np.column_stack([np.ones(len(data)), data[varying]])
    found = dict.fromkeys(predictors, Estimate(math.nan))
    if not np.isfinite(data.to_numpy()).all():
        return found
    if len(data) <= design.shape[1] + 1 or np.linalg.matrix_rank(design) < design.shape[1]:
        return found
    if data[outcome].nunique() == 1:
        return found | dict.fromkeys(varying, Estimate(0.0, 0.0, 0.0, 1.0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A point with all the leverage has no HC3 error: NaN.
        fit = OLS(data[outcome].to_numpy(), design).fit(cov_type="HC3", use_t=True)
        rows = np.column_stack([fit.params, fit.conf_int(), fit.pvalues])[1:].tolist()
    return found | {name: Estimate(*row) for name, row in zip(varying, rows, strict=True)}


def verdict(estimate: Estimate, sign: int, level: float = 0.05) -> str:
    """Judge the claim that an effect has this `sign`; 0 claims that there is none."""
    if math.isnan(estimate.p):
        return "too little data"
    found = estimate.p < level
    if sign == 0:
        return "contradicted" if found else "replicates"
    return "not found" if not found else "replicates" if estimate.value * sign > 0 else "contradicted"


def _is_whole(values: Array) -> bool:
    return bool(len(values) and np.isfinite(values).all())


def _iqm(values: Array) -> Any:
    """Return the mean of the last axis without its lowest and highest quarter, each rounded down."""
    return stats.trim_mean(values, _TRIM, axis=-1)


def _resamples(count: int) -> int:
    return int(np.clip(_MOST_DRAWS // count, _FEWEST_RESAMPLES, _RESAMPLES))


@lru_cache(maxsize=256)
def _tail(freedom: float) -> float:
    """Return the share of resamples to leave out on each side, for these degrees of freedom.

    The plain 2.5% is too narrow for few values, as a normal interval is where Student's is due. So it is widened by
    just that much.
    """
    return float(stats.norm.cdf(stats.t.ppf(0.025, freedom)))


@lru_cache(maxsize=16)
def _resampled_weights(count: int) -> Array:
    """Return the weight of each sorted value in each resample's interquartile mean: shape (resamples, count).

    A report has an interval at every point of every curve. This way each costs one product, and not SciPy's sort.
    """
    cut, resamples = int(_TRIM * count), _resamples(count)
    kept = np.sort(np.random.default_rng(0).integers(count, size=(resamples, count)))[:, cut : count - cut]
    weights = np.zeros((resamples, count))
    np.add.at(weights, (np.arange(resamples)[:, None], kept), 1 / kept.shape[1])
    return weights
