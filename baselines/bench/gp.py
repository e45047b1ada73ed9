"""Benchmark of fitting the grammar, against scikit-learn."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from threadpoolctl import threadpool_limits

from baselines.bench.timing import Row
from netcomm_env.core.arrays import Array
from pattern_env.gp import GRAMMAR, RBF, GaussianProcess, Linear, Periodic, SpectralMixture, fit_grammar, models
from pattern_env.gp.fitting import RESTARTS
from pattern_env.gp.search import CLIMB_OPTIONS

_X = np.linspace(0, 1, 100)


def fitting() -> Iterator[Row]:
    """Time the 14 fits to each of three patterns, and compare the likelihoods that they reach."""
    patterns = _patterns()
    seconds, ours = _measure(lambda y: [fit.log_likelihood for fit in fit_grammar(_X, y).values()], patterns)
    peer_seconds, peer = _measure(_peer_likelihoods, patterns)
    costs = f"{seconds:.2f} s a pattern", f"scikit-learn, {peer_seconds:.2f} s a pattern"
    yield Row("grammar fit, speed", *costs, peer_seconds / seconds, 3)
    # The ratio of likelihoods for each point, which unlike that of their logs does not depend on the units.
    ratio = float(np.exp((ours - peer) / len(_X)))
    yield Row("grammar fit, likelihood a point", f"mean log {ours:.1f}", f"scikit-learn, mean log {peer:.1f}", ratio, 1)


def _patterns() -> list[Array]:
    """Return standardised draws from kernels like those of the game."""
    line, cycle, bumps = Linear(0.3, 6.0), Periodic(0.35, 0.9), RBF(0.08)
    kernels = [line + cycle, line * cycle + bumps, SpectralMixture([1, 1], [1, 3], [0.8, 1.5])]
    rng = np.random.default_rng(0)
    draws = [GaussianProcess(kernel, noise_sd=0.03).sample(_X, rng)[0] for kernel in kernels]
    return [(draw - draw.mean()) / draw.std() for draw in draws]


def _measure(likelihoods: Callable[[Array], list[float]], patterns: list[Array]) -> tuple[float, float]:
    """Return the CPU time for a pattern, and the mean log likelihood over patterns and structures."""
    with threadpool_limits(1):
        start = time.process_time()
        reached = [likelihoods(pattern) for pattern in patterns]
        return (time.process_time() - start) / len(patterns), float(np.mean(reached))


def _peer_likelihoods(y: Array) -> list[float]:
    """Return the best log likelihood that scikit-learn finds for each structure.

    It gets the same kernels, bounds, tolerance and number of random starts, drawn from the same ranges.
    """
    rng = np.random.default_rng(0)

    def climb(structure: str) -> float:
        peer = GaussianProcessRegressor(_peer_kernel(structure, rng), optimizer=_peer_optimizer)
        return float(peer.fit(_X[:, None], y).log_marginal_likelihood_value_)

    with warnings.catch_warnings(action="ignore"):  # It warns of every parameter that ends at a bound.
        return [max(climb(structure) for _ in range(1 + RESTARTS)) for structure in GRAMMAR]


def _peer_optimizer(cost: Callable[[Array], Any], start: Array, bounds: Array) -> tuple[Array, float]:
    result = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=CLIMB_OPTIONS)
    return result.x, result.fun


def _peer_kernel(structure: str, rng: np.random.Generator) -> Any:
    def start(parameter: models.Parameter) -> float:
        return float(parameter.draw(rng, 1)[0])

    bases = {
        "L": _OffsetLinear(math.exp(start(models.OFFSET))),
        "P": kernels.ExpSineSquared(
            start(models.WIDTH), start(models.PERIOD), models.WIDTH.bounds, (2 * _X[1], models.PERIOD.bounds[1])
        ),
        "R": kernels.RBF(start(models.LENGTH), models.LENGTH.bounds),
    }
    terms = (
        math.prod(
            (bases[base] for base in term), start=kernels.ConstantKernel(start(models.VARIANCE), models.VARIANCE.bounds)
        )
        for term in structure.split("+")
    )
    return sum(terms, start=kernels.WhiteKernel(start(models.NOISE), models.NOISE.bounds))


class _OffsetLinear(kernels.Kernel):  # type: ignore[misc]
    """The paper's linear kernel for scikit-learn, whose own has no offset to fit."""

    # scikit-learn searches over the logs of parameters.
    hyperparameter_exp_offset = kernels.Hyperparameter("exp_offset", "numeric", np.exp(models.OFFSET.bounds))

    def __init__(self, exp_offset: float) -> None:
        self.exp_offset = exp_offset

    def __call__(self, x: Array, other: None = None, eval_gradient: bool = False) -> Any:
        arm = x - math.log(self.exp_offset)
        return (arm * arm.T, -(arm + arm.T)[..., None]) if eval_gradient else arm * arm.T

    def diag(self, x: Array) -> Array:
        return np.asarray(self(x).diagonal())

    def is_stationary(self) -> bool:
        return False
