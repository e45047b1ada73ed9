import dataclasses
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import trapezoid
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from statsmodels.datasets import co2

from pattern_env.gp import (
    GRAMMAR,
    RBF,
    Fit,
    GaussianProcess,
    Linear,
    Matern,
    Periodic,
    SpectralMixture,
    component_probabilities,
    fit,
    fit_grammar,
    structure_posterior,
)
from pattern_env.gp.models import MODELS, OFFSET
from pattern_env.gp.objective import Objective

pytestmark = pytest.mark.filterwarnings("error")

X = np.linspace(0, 1, 100)
# scikit-learn's linear kernel has no offset, so it is given inputs less this one.
CROSSING = 0.3
BASES = {
    "L": (Linear(CROSSING, 2.0), 2.0 * sk.DotProduct(0.0, "fixed")),
    "P": (Periodic(0.35, 0.9, 0.7), 0.7 * sk.ExpSineSquared(0.9, 0.35)),
    "R": (RBF(0.08, 1.3), 1.3 * sk.RBF(0.08)),
}


def composed(structure, side=0):
    terms = [[BASES[base][side] for base in term] for term in structure.split("+")]
    first, *others = (math.prod(term[1:], start=term[0]) for term in terms)
    return sum(others, start=first)


def draw(kernel, x=X, seed=0):
    return GaussianProcess(kernel, 0.02).sample(x, np.random.default_rng(seed))[0]


PEERS = {name: (composed(name), composed(name, 1)) for name in GRAMMAR} | {
    f"matern {nu}": (Matern(nu, 0.2, 1.5), 1.5 * sk.Matern(0.2, nu=nu)) for nu in (0.5, 1.5, 2.5, math.inf)
}
# At frequency 0, a spectral component is a radial basis function.
PEERS["spectral"] = SpectralMixture([2.0], [0.0], [1.5]), 2.0 * sk.RBF(1 / (2 * np.pi * 1.5))


@pytest.mark.parametrize("name", PEERS)
def test_likelihood_and_posterior_match_scikit_learn(name):
    kernel, peer_kernel = PEERS[name]
    x, at = np.random.default_rng(1).random(60), np.linspace(-0.2, 1.2, 45)
    y = draw(kernel, x)
    process = GaussianProcess(kernel, 0.05, mean=3.0)
    peer = GaussianProcessRegressor(peer_kernel, alpha=0.05**2, optimizer=None).fit(x[:, None] - CROSSING, y)
    mean, sd = peer.predict(at[:, None] - CROSSING, return_std=True)
    assert process.log_likelihood(x, y + 3) == pytest.approx(peer.log_marginal_likelihood_value_, abs=1e-6)
    np.testing.assert_allclose(process.posterior(x, y + 3, at), [mean + 3, sd**2], rtol=0, atol=1e-6)


def test_a_spectral_mixture_is_the_fourier_transform_of_its_gaussians():
    frequencies = np.linspace(-25, 25, 5001)
    spectrum = 0.5 * norm.pdf(frequencies, 1.0, 0.6) + 2.0 * norm.pdf(frequencies, 3.5, 2.0)
    expected = trapezoid(spectrum * np.cos(2 * np.pi * X[:, None] * frequencies), frequencies)
    kernel = SpectralMixture([0.5], [1.0], [0.6]) + SpectralMixture([2.0], [3.5], [2.0])
    assert kernel == SpectralMixture([0.5, 2.0], [1.0, 3.5], [0.6, 2.0])
    np.testing.assert_allclose(kernel(X, [0.0])[:, 0], expected, atol=1e-9)


def test_kernels_are_immutable_values():
    kernel = composed("LP+R") + SpectralMixture(np.ones(2), [1, 2], [1, 1])
    assert {pickle.loads(pickle.dumps(kernel))} == {kernel}
    assert RBF(1) + RBF(2) != RBF(1) * RBF(2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        kernel.parts[0].offset = 0
    with pytest.raises(TypeError):
        kernel + 1


def test_samples_have_the_mean_and_covariance_of_the_process():
    x, kernel = X[::20], composed("L+P")
    samples = GaussianProcess(kernel, 0.5, mean=2.0).sample(x, np.random.default_rng(0), 50_000)
    np.testing.assert_allclose(samples.mean(0), 2.0, atol=0.02)
    np.testing.assert_allclose(np.cov(samples.T), kernel(x) + 0.25 * np.eye(5), atol=0.03)


@given(st.floats(-1, 2), st.floats(0.02, 2), st.floats(0.1, 10), st.floats(0.005, 10))
def test_singular_covariances_are_factorised(offset, period, width, length):
    line, cycle, bumps = Linear(offset), Periodic(period, width), RBF(length)
    for kernel in (line, cycle, bumps, line * cycle + bumps, line * cycle * bumps):
        factor, covariance = GaussianProcess(kernel, 0.0).factor(X), kernel(X)
        np.testing.assert_allclose(factor @ factor.T, covariance, rtol=0, atol=1e-7 * covariance.max())


@pytest.mark.parametrize("x", [X[::3], np.random.default_rng(0).random(30)], ids=["even", "uneven"])
@pytest.mark.parametrize("name", MODELS)
def test_gradients_match_finite_differences(name, x):
    model, y, rng = MODELS[name], draw(composed("L+P+R"), x), np.random.default_rng(2)
    values = np.concatenate([parameter.draw(rng, 1) for parameter in model.parameters])
    values[-1] = 0.05

    def moved(position, step):
        *changed, noise = np.where(
            np.arange(len(values)) == position,
            values + step if model.parameters[position] is OFFSET else values * math.exp(step),
            values,
        )
        return GaussianProcess(model.kernel([*changed, noise], 0, 1, 1), math.sqrt(noise)).log_likelihood(x, y)

    log_likelihood, gradient = Objective(x, y).with_gradient(model, values)
    assert log_likelihood == pytest.approx(moved(0, 0), abs=1e-8)
    differences = [(moved(position, 1e-6) - moved(position, -1e-6)) / 2e-6 for position in range(len(values))]
    np.testing.assert_allclose(gradient, differences, rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module")
def mauna_loa():
    monthly = co2.load_pandas().data["co2"].resample("MS").mean().dropna()
    return (monthly.index.year + (monthly.index.month - 0.5) / 12).to_numpy(), monthly.to_numpy()


@pytest.mark.slow
def test_mauna_loa_has_a_rising_line_and_a_yearly_cycle(mauna_loa):
    years, ppm = mauna_loa
    process = fit("L+P", years, ppm).process
    assert process.kernel.parts[1].period == pytest.approx(1, abs=0.005)
    (early, late), _ = process.posterior(years, ppm, [1960, 2000])
    assert (late - early) / 40 == pytest.approx(np.polyfit(years, ppm, 1)[0], rel=0.02)


@pytest.mark.slow
def test_the_grammar_finds_the_parts_of_mauna_loa_unprompted(mauna_loa):
    fits = fit_grammar(*(column[-180:] for column in mauna_loa))
    posterior, present = structure_posterior(fits), component_probabilities(fits)
    best = fits[max(posterior, key=posterior.get)]
    assert best.model == "L+P+R"
    assert best.process.kernel.parts[1].period == pytest.approx(1, abs=0.005)
    assert min(present["L"], present["P"]) > 0.99


@pytest.fixture(scope="module")
def trend_and_cycle():
    y = draw(Periodic(0.35, 0.9)) + 3 * X
    return y, fit_grammar(X, y)


@pytest.mark.slow
def test_a_sum_fits_at_least_as_well_as_its_parts(trend_and_cycle):
    _, fits = trend_and_cycle
    assert tuple(fits) == GRAMMAR
    for whole, part in [
        ("L+P+R", "L+P"),
        ("L+P+R", "P+R"),
        ("L+P", "P"),
        ("LP+R", "LP"),
        ("L+PR", "PR"),
        ("LR+P", "P"),
    ]:
        assert fits[whole].log_likelihood > fits[part].log_likelihood - 1e-3


def test_only_the_penalty_makes_an_idle_component_unlikely(trend_and_cycle):
    _, fits = trend_and_cycle
    posterior = structure_posterior(fits)
    assert max(posterior, key=posterior.get) == "L+P"
    assert component_probabilities(fits)["R"] < 0.5 < component_probabilities(fits, penalty="none")["R"]


@pytest.mark.slow
def test_a_straight_line_is_linear_and_nothing_else():
    x = np.linspace(0, 1, 60)
    present = component_probabilities(fit_grammar(x, 3 * x + np.random.default_rng(0).normal(0, 0.05, 60)))
    assert present["L"] > 0.9 and max(present["P"], present["R"]) < 0.5


def test_the_noise_is_recovered(trend_and_cycle):
    _, fits = trend_and_cycle
    assert fits["L+P"].process.noise_sd == pytest.approx(0.02, rel=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_cycle_is_found_under_large_bumps(seed):
    y = draw(Periodic(0.33, 0.8, 0.15) + RBF(0.08), seed=seed)
    assert fit("P+R", X, y, restarts=0).process.kernel.parts[0].period == pytest.approx(0.33, abs=0.02)


def test_a_fit_does_not_depend_on_what_else_is_fitted(trend_and_cycle):
    y, fits = trend_and_cycle
    assert fit("LP", X, y) == fits["LP"]
    assert fit_grammar(X, y, structures=["R", "L"]) == {"R": fits["R"], "L": fits["L"]}


def test_posteriors_of_known_likelihoods():
    process = GaussianProcess(RBF(1), 1)
    fits = {"L": Fit("L", process, 5000.0, 3, 100), "L+P": Fit("L+P", process, 5000 + math.log(3), 5, 100)}
    assert structure_posterior(fits, penalty="none") == pytest.approx({"L": 0.25, "L+P": 0.75})
    assert component_probabilities(fits, penalty="none") == pytest.approx({"L": 1, "P": 0.75, "R": 0})
    assert structure_posterior(fits, penalty="bic")["L+P"] == pytest.approx(0.03 / 1.03)
    assert structure_posterior(fits)["L+P"] == pytest.approx(0.0003 / 1.0003)


@pytest.mark.parametrize(
    ("model", "kernel"),
    [(name, composed(name)) for name in ("L", "P", "R", "P+R", "LP", "PR", "L+P+R")]
    + [("spectral", SpectralMixture([1, 1], [1, 4], [0.6, 1])), ("matern12", Matern(0.5, 0.2))]
    + [("matern32", Matern(1.5, 0.2)), ("matern52", Matern(2.5, 0.2)), ("matern-inf", RBF(0.1))],
)
def test_a_fit_is_as_likely_as_the_kernel_that_drew_the_data(model, kernel):
    y = draw(kernel)
    assert fit(model, X, y).log_likelihood >= GaussianProcess(kernel, 0.02, y.mean()).log_likelihood(X, y)


def test_a_fit_is_in_the_units_of_the_data():
    y, order = draw(composed("LP")), np.random.default_rng(0).permutation(100)
    plain, scaled = fit("LP", X, y), fit("LP", (1990 + 20 * X)[order], (500 + 1e4 * y)[order])
    assert scaled.log_likelihood == pytest.approx(plain.log_likelihood - 100 * math.log(1e4), abs=0.01)
    assert scaled.process.mean == pytest.approx(500 + 1e4 * y.mean())
    assert scaled.process.noise_sd == pytest.approx(1e4 * plain.process.noise_sd, rel=0.01)
    np.testing.assert_allclose(scaled.process.kernel(1990 + 20 * X) / 1e8, plain.process.kernel(X), atol=1e-3)
    assert scaled.process.kernel.parts[1].period == pytest.approx(20 * 0.35, abs=0.1)


@pytest.mark.parametrize(
    ("x", "y"),
    [(X[:5], [0, 1, 0, 2, 1]), (X[::5], X[::5]), (X[::5], X[::5] > 0.5), ([0, 0, 0, 1, 1, 1], [1, 2, 3, 4, 5, 7])],
    ids=["five points", "exact line", "step", "repeated x"],
)
def test_awkward_series_are_fitted(x, y):
    for result in [*fit_grammar(x, y, restarts=0).values(), fit("spectral", x, y)]:
        white_noise = norm.logpdf(y, np.mean(y), np.std(y)).sum()
        assert result.log_likelihood > white_noise - 0.1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fit("R", X, np.where(X > 0.5, np.nan, X)), "y has NaN or infinity at position 50"),
        (lambda: fit("R", X, np.full(100, 0.1)), "y is constant"),
        (lambda: fit("R", np.zeros(100), X), "x is constant"),
        (lambda: fit("R", X[:4], X[:4]), "too few points"),
        (lambda: fit("R", np.arange(1001), np.arange(1001)), "at most 1,000"),
        (lambda: fit("R", X, X[1:]), "same length, not 100 and 99"),
        (lambda: fit("R", X[:, None], X), "x must be one-dimensional"),
        (lambda: fit("R", X, ["high"] * 100), "y must be numbers"),
        (lambda: fit("spectrum", X, X), "did you mean 'spectral'"),
        (lambda: fit("R", X, X, restarts=-1), "restarts must be at least 0"),
        (lambda: fit_grammar(X, X, structures=["spectral"]), "unknown structure"),
        (lambda: fit_grammar(X, X, structures=[]), "structures is empty"),
        (lambda: structure_posterior({}), "fits is empty"),
        (lambda: RBF(0), "length must be above 0"),
        (lambda: Periodic(math.nan, 1), "period must be a finite number"),
        (lambda: Matern(2, 1), "nu must be"),
        (lambda: SpectralMixture([1, 1], [1], [1, 1]), "equally many"),
        (lambda: GaussianProcess(RBF(1), -1), "noise_sd must be at least 0"),
        (lambda: GaussianProcess(RBF(1), 1).posterior(X, X, [math.inf]), "at has NaN or infinity"),
    ],
)
def test_bad_input_is_refused_in_one_line(call, cause):
    with pytest.raises(ValueError, match=cause) as error:
        call()
    assert "\n" not in str(error.value)
