"""Intervals agree with SciPy's, and cover the truth as often as they claim."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from baselines.reports.intervals import difference, estimate, mean_estimate, regress

FIRST = np.array([0.71, 0.74, 0.68, 0.25, 0.77, 0.73, 0.66, 0.81, 0.70, 0.75])
SECOND = np.array([0.58, 0.64, 0.48, 0.31, 0.62, 0.66, 0.51, 0.70, 0.55, 0.57])
SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "near a ceiling": lambda rng, size: rng.beta(8, 1.5, size),
    "long tail": lambda rng, size: rng.lognormal(size=size),
    "a fifth collapse": lambda rng, size: np.where(rng.random(size) < 0.2, 0.25, 0.85) + rng.normal(0, 0.03, size),
}


def iqm(values, axis=-1):
    return stats.trim_mean(values, 0.25, axis=axis)


def scipys(samples, statistic, freedom, **options):
    level = 2 * stats.norm.cdf(stats.t.ppf(0.975, freedom)) - 1
    options |= {"confidence_level": level, "method": "percentile", "n_resamples": 10_000}
    # With the same random numbers, the ends agree to the last digits.
    return tuple(
        stats.bootstrap(samples, statistic, random_state=np.random.default_rng(0), **options).confidence_interval
    )


def test_the_interquartile_mean_agrees_with_a_hand_and_with_scipy():
    found = estimate(FIRST)
    assert found.value == pytest.approx((0.68 + 0.70 + 0.71 + 0.73 + 0.74 + 0.75) / 6) == iqm(FIRST)
    assert found[1:3] == pytest.approx(scipys([np.sort(FIRST)], iqm, 9))
    assert estimate(FIRST[::-1])[:3] == found[:3]


def test_differences_agree_with_scipy():
    def gap(one, other, axis):
        return iqm(one, axis) - iqm(other, axis)

    paired, apart = (difference(FIRST, SECOND, paired=paired) for paired in (True, False))
    welch = stats.ttest_ind(FIRST, SECOND, equal_var=False)
    assert paired.value == apart.value == pytest.approx(iqm(FIRST) - iqm(SECOND))
    assert paired[1:3] == pytest.approx(scipys([FIRST, SECOND], gap, 9, paired=True))
    assert apart[1:3] == pytest.approx(scipys([FIRST, SECOND], gap, welch.df))
    assert difference(FIRST, SECOND, "mean", paired=False)[1:3] == pytest.approx(welch.confidence_interval())
    assert difference(FIRST, SECOND, "mean", paired=True)[1:3] == pytest.approx(
        stats.ttest_rel(FIRST, SECOND).confidence_interval()
    )


@pytest.mark.parametrize("seeds", [5, 10, 20])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_interval_covers_the_truth(shape, seeds):
    rng = np.random.default_rng(seeds)
    truth = iqm(SHAPES[shape](rng, 400_000))
    found = [estimate(values) for values in SHAPES[shape](rng, (1000, seeds))]
    # The plain percentile bootstrap gives 0.90 for five seeds. This count has a standard error of 0.007.
    assert 0.92 <= np.mean([it.low <= truth <= it.high for it in found]) <= 0.985


@pytest.mark.slow
@pytest.mark.parametrize(("seeds", "paired"), [(5, True), (5, False), (10, True)])
def test_the_interval_of_a_difference_covers_the_truth(seeds, paired):
    luck, one, other = np.random.default_rng(seeds).normal(size=(3, 500, seeds))
    found = [
        difference(a, b, paired=paired) for a, b in zip(one + paired * luck + 1, other + paired * luck, strict=True)
    ]
    assert 0.92 <= np.mean([it.low <= 1 <= it.high for it in found]) <= 0.985


def test_a_bootstrap_stays_within_the_bounds_of_a_metric():
    successes = np.array([1.0, 1.0, 0.99, 0.98, 0.5])
    found = estimate(successes)
    assert 0.5 <= found.low < found.value < found.high <= 1
    assert difference(successes, 1 - successes, paired=False).high <= 1
    assert difference(np.ones(5), np.zeros(5), paired=False)[:3] == (1, 1, 1)


def test_students_interval_finds_no_difference_where_the_t_test_finds_none():
    first, second = np.array([0.51, 0.51, 0.51, 0.52, 1.0]), np.array([0.5, 0.49, 0.5, 0.5, 0.5])
    assert stats.ttest_rel(first, second).pvalue > 0.3
    assert all(difference(first, second, "mean", paired=paired).low < 0 for paired in (True, False))
    # By hand: the mean is 0.61, its standard error 0.09752, and Student's factor 2.776.
    assert estimate(first, "mean")[:3] == pytest.approx((0.61, 0.3392, 0.8808), abs=1e-4)


@pytest.mark.parametrize("count", [200, 201, 2000])
def test_an_interval_over_many_seeds_is_the_bootstraps(count):
    successes = np.repeat([0.0, 1.0], [count // 4, count - count // 4])
    bootstrapped = stats.bootstrap([successes], iqm, n_resamples=1000, method="percentile", random_state=1)
    assert estimate(successes)[1:3] == pytest.approx(tuple(bootstrapped.confidence_interval), abs=0.015)
    assert estimate(successes).low < 0.98


def test_too_few_values_have_no_interval():
    found = estimate([0.2, 0.4, 0.9])
    assert found.value == pytest.approx(0.5) and math.isnan(found.low) and math.isnan(found.high)
    assert math.isnan(difference(FIRST[:4], SECOND[:4], paired=True).low)
    assert math.isnan(estimate([]).value)


@pytest.mark.parametrize("missing", [math.nan, math.inf])
def test_no_estimate_leaves_a_value_out(missing):
    values = np.append(FIRST[1:], missing)
    found = [estimate(values), estimate(values, "mean"), mean_estimate(values)]
    found += [difference(values, SECOND, paired=paired) for paired in (True, False)]
    found += regress(pd.DataFrame({"time": values, "size": SECOND}), "time", ["size"]).values()
    assert np.isnan(found).all()
