import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from pattern_env.curves import dots_to_curve, wavelet_distance
from pattern_env.gp import RBF, GaussianProcess
from pattern_env.patterns import from_series, test_set, training_set
from pattern_env.rewards import NAMES, gp_matrices, prepare, score
from pattern_env.rewards.perceptual import displacements

X, EVEN = np.linspace(0, 1, 100), np.linspace(0, 1, 21)
PATTERN = 0.5 + 0.3 * np.sin(9 * X) * X
DOTS_X = np.array([0.1, 0.3, 0.32, 0.5, 0.7, 0.9])
DOTS_Y = np.array([0.5, 0.6, 0.5, 0.3, 0.5, 0.8])
BOUNDED = ["gp", "perceptual"]

unit = st.floats(0, 1)
any_pattern = st.integers(0, 199)


@cache
def scorer(name):
    return prepare(name, test_set(count=200), 21)


def copies(values):
    return np.array([np.interp(EVEN, X, row) for row in values])


def sklearn_smooth(x, y):
    """Return the smoothed curve and the share of variance explained."""
    model = GaussianProcessRegressor(kernels.Matern(0.03, nu=1.5), alpha=0.2**2, optimizer=None)
    mean, sd = model.fit(x[:, None], y - y.mean()).predict(X[:, None], return_std=True)
    return mean + y.mean(), 1 - np.mean(sd**2)


def lin(a, b):
    return 2 * np.cov(a, b, bias=True)[0, 1] / (a.var() + b.var() + (a.mean() - b.mean()) ** 2)


def test_gp_follows_its_definition():
    (curve, explained), (target, _) = sklearn_smooth(DOTS_X, DOTS_Y), sklearn_smooth(X, PATTERN)
    shape = lin(curve, target)
    assert shape > 0.3
    assert score("gp", PATTERN, DOTS_X, DOTS_Y) == pytest.approx(shape * explained / sklearn_smooth(EVEN, EVEN)[1])
    assert score("gp", PATTERN, DOTS_X, DOTS_Y, n_dots=3) == pytest.approx(shape)
    assert score("gp", PATTERN, DOTS_X, 1 - DOTS_Y) == 0


def test_perceptual_follows_its_definition():
    (curve, explained), (target, full) = sklearn_smooth(DOTS_X, DOTS_Y), sklearn_smooth(X, PATTERN)
    shape = max(
        lin(curve, np.interp(np.maximum.accumulate(np.clip(X + u, 0, 1)), X, target)) * np.exp(-np.mean(u**2) / 0.18)
        for u in displacements(X)
    )
    assert score("perceptual", PATTERN, DOTS_X, DOTS_Y) == pytest.approx(shape**2 * explained / full)
    assert score("perceptual", PATTERN, X, PATTERN) == pytest.approx(1)


def test_the_warps_are_draws_from_their_gp_and_never_change():
    shifts = displacements(np.linspace(0, 1, 11))
    assert shifts.shape == (257, 11)
    assert not shifts[0].any()
    np.testing.assert_array_equal(shifts[1:129], -shifts[129:])
    np.testing.assert_allclose(np.cov(shifts[1:].T), RBF(0.3, 0.01)(np.linspace(0, 1, 11)), atol=0.004)
    np.testing.assert_allclose(displacements(np.linspace(0, 1, 101))[:, ::10], shifts, atol=1e-12)
    # SplitMix64's first output from state 0 is 0xE220A8397B1DCDAF, which is 1.1917 on the normal scale.
    assert shifts[1, 0] == pytest.approx(0.11917, abs=1e-5)


@pytest.mark.parametrize("name", BOUNDED)
def test_dots_that_share_an_x_are_averaged(name):
    doubled = score(name, PATTERN, [*DOTS_X, *DOTS_X], [*(DOTS_Y + 0.1), *(DOTS_Y - 0.1)])
    assert doubled == pytest.approx(score(name, PATTERN, DOTS_X, DOTS_Y))


def test_the_densities_match_scikit_learn():
    curve, process = dots_to_curve(DOTS_X, DOTS_Y, X), GaussianProcess(RBF(0.1, 0.04), 0.02, 0.4)
    model = GaussianProcessRegressor(0.04 * kernels.RBF(0.1), alpha=0.02**2, optimizer=None)
    expected = model.fit(X[:, None], curve - 0.4).log_marginal_likelihood_value_
    assert score("likelihood", PATTERN, DOTS_X, DOTS_Y, kernel=process) == pytest.approx(expected)
    mean, covariance = model.fit(X[:, None], PATTERN - 0.4).predict(X[:, None], return_cov=True)
    expected = multivariate_normal(mean + 0.4, covariance + 0.01 * np.eye(100)).logpdf(curve)
    assert score("posterior", PATTERN, DOTS_X, DOTS_Y, kernel=process) == pytest.approx(expected)
    expected = GaussianProcess(process.kernel, 0.005, PATTERN.mean()).log_likelihood(X, curve)
    assert score("likelihood", PATTERN, DOTS_X, DOTS_Y, kernel=process.kernel) == pytest.approx(expected)


def test_the_distances_are_negated_and_not_rescaled():
    ramp = [0.1, 0.2, 0.3, 0.4, 0.5]
    assert score("absolute", ramp, [0.5], [0.3]) == pytest.approx(-0.6)
    assert score("wavelet", ramp, [0.5], [0.3]) == pytest.approx(-wavelet_distance(ramp, [0.3] * 5))


@pytest.mark.parametrize("name", NAMES)
def test_a_pickled_scorer_agrees_with_score(name):
    patterns = training_set().subset([*range(0, 32768, 1024), 1, 2, 3])  # Most share a kernel.
    rng = np.random.default_rng(0)
    indices = rng.integers(len(patterns), size=45)
    heights = (0.8 * copies(patterns.values[indices]) + 0.2 * rng.random((45, 21))).astype(np.float32)
    batched = pickle.loads(pickle.dumps(prepare(name, patterns, 21)))
    scores = batched.even(indices, heights)
    assert scores.dtype == np.float64
    for index, row, value in zip(indices, heights, scores, strict=True):
        single = score(name, patterns.values[index], EVEN, row, kernel=patterns.process(index))
        assert (value, batched.free(index, EVEN, row)) == pytest.approx((single, single), rel=1e-5)


@pytest.mark.slow
def test_a_users_series_is_fitted():
    patterns = from_series(PATTERN + np.random.default_rng(0).normal(0, 0.01, 100), n_points=20)
    batched = prepare("posterior", patterns, 21)
    assert batched.free(0, DOTS_X, DOTS_Y) == pytest.approx(score("posterior", patterns.values[0], DOTS_X, DOTS_Y))
    assert batched.free(0, np.linspace(0, 1, 20), patterns.values[0]) > batched.free(0, DOTS_X, DOTS_Y)


def test_gp_matrices_give_the_gp_score():
    from_dots, from_pattern = gp_matrices(100, 21)
    heights = copies([PATTERN])[0] ** 2
    assert lin(heights @ from_dots, PATTERN @ from_pattern) == pytest.approx(score("gp", PATTERN, EVEN, heights))


@pytest.mark.parametrize("name", BOUNDED)
@given(any_pattern, st.lists(st.tuples(unit, unit), min_size=1, max_size=60), st.lists(unit, min_size=21, max_size=21))
def test_any_dots_score_from_0_to_1(name, index, dots, heights):
    assert 0 <= scorer(name).free(index, *zip(*dots, strict=True)) <= 1
    assert 0 <= scorer(name).even([index], [heights])[0] <= 1


@pytest.mark.parametrize("name", BOUNDED)
@given(any_pattern, st.lists(unit, min_size=1, max_size=30), unit)
def test_a_flat_line_scores_exactly_0(name, index, x, height):
    assert scorer(name).free(index, x, [height] * len(x)) == 0
    assert scorer(name).even([index], np.full((1, 21), height))[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", BOUNDED)
@given(st.integers(0, 2**32))
def test_the_copy_far_outscores_drawings_that_ignore_the_pattern(name, seed):
    patterns, rng = test_set(count=200), np.random.default_rng(seed)
    normals = rng.standard_normal((200, 21, 1))
    siblings = (sibling_factors() @ normals)[..., 0]
    siblings = 0.1 + 0.8 * (siblings - siblings.min(1, keepdims=True)) / np.ptp(siblings, axis=1, keepdims=True)
    mean_pattern = np.tile(copies([patterns.values.mean(0)]), (200, 1))
    for rival in (mean_pattern, rng.random((200, 21)), siblings):
        assert scorer(name).even(np.arange(200), rival).mean() < 0.5 * copy_score(name)


@cache
def sibling_factors():
    return np.array([test_set(count=200).process(index).factor(EVEN) for index in range(200)])


@cache
def copy_score(name):
    return scorer(name).even(np.arange(200), copies(test_set(count=200).values)).mean()


def test_a_flat_line_games_the_likelihood():
    values, indices = test_set(count=200).values, np.arange(200)
    flat = scorer("likelihood").even(indices, np.tile(values.mean(1, keepdims=True), 21))
    exact = [scorer("likelihood").free(index, X, row) for index, row in enumerate(values)]
    assert np.mean(flat > exact) > 0.8


def test_a_users_reward_gets_copies_of_the_pattern_and_dots():
    def last_gap(pattern, x, y):
        pattern -= y[-1]
        x[:] = 0.5
        return -abs(pattern[-1])

    patterns = from_series(X)
    batched = prepare(last_gap, patterns, 2)
    np.testing.assert_allclose(batched.even([0, 0], [[0, 0.9], [0, 0.5]]), [0, -0.4], atol=1e-6)
    assert batched.even_x.tolist() == [0, 1]
    assert score(last_gap, X, [0.2], [0.75]) == -0.25


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: score(lambda *_: np.nan, PATTERN, [0], [0]), "returned nan for pattern 0"),
        (lambda: score(lambda *_: None, PATTERN, [0], [0]), "returned None"),
        (lambda: score(lambda *_: "1", PATTERN, [0], [0]), "type str"),
        (lambda: score(lambda pattern, *_: pattern, PATTERN, [0], [0]), "type ndarray"),
        (lambda: score("percept", PATTERN, [0], [0]), "did you mean 'perceptual'"),
        (lambda: score("gp", PATTERN, [0, 50], [0, 1]), "dot 1 .* off the canvas"),
        (lambda: score("gp", PATTERN, [0], [np.nan]), "NaN"),
        (lambda: score("gp", PATTERN, [], []), "no dots"),
        (lambda: score("gp", [0.5] * 9, [0], [0]), "pattern is constant"),
        (lambda: score("gp", [0.1, 0.2], [0], [0]), "too few points"),
        (lambda: score("gp", 10 * PATTERN, [0], [0]), "pattern spans .* off the canvas"),
        (lambda: score("gp", np.linspace(0, 1, 5001), [0], [0]), "limit of 5,000"),
        (lambda: score("likelihood", PATTERN, [0], [0], kernel="L+P"), "kernel must be"),
        (lambda: scorer("gp").even([0], np.full((1, 21), 1.5)), "off the canvas"),
        (lambda: scorer("gp").even([0], np.full((1, 21), np.nan)), "NaN"),
        (lambda: scorer("gp").even([0], np.zeros((1, 20))), r"shape \(n, 21\)"),
        (lambda: scorer("gp").even([-1], np.zeros((1, 21))), "from 0 to 199"),
        (lambda: prepare("posterior", from_series([X] * 257), 21), "limit of 256"),
        (lambda: prepare("gp", PATTERN, 21), "must be a PatternSet"),
    ],
)
def test_bad_input_names_its_cause_in_one_line(call, cause):
    with pytest.raises(ValueError, match=cause) as error:
        call()
    assert "\n" not in str(error.value)
