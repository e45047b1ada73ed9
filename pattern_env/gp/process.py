"""Sampling from, conditioning and scoring a Gaussian process."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, solve_triangular

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from pattern_env.gp.inputs import as_series, as_vector
from pattern_env.gp.kernels import Kernel

_JITTERS = (1e-12, 1e-10, 1e-8, 1e-6)


def cholesky(covariance: Array) -> Array:
    """Return the lower Cholesky factor of `covariance` (n, n).

    Smooth kernels without noise are singular to rounding. Only then, the diagonal gains the least of 1e-12,
    1e-10, 1e-8 and 1e-6 times its mean that helps.
    """
    # The transpose is the same matrix in LAPACK's memory order.
    factor, failed = lapack.dpotrf(covariance.T, lower=True)
    for jitter in _JITTERS:
        if not failed:
            break
        scale = covariance.diagonal().mean() or 1.0
        factor, failed = lapack.dpotrf(covariance + jitter * scale * np.eye(len(covariance)), lower=True)
    if failed:
        raise ValueError("the kernel's covariance is not positive definite: check the kernel, or raise noise_sd")
    return np.asarray(factor)


def log_density(factor: Array, squared_distance: float) -> float:
    """Return a Gaussian's log density in nats, from its Cholesky `factor` and a squared Mahalanobis distance."""
    return float(-0.5 * (squared_distance + len(factor) * math.log(2 * math.pi)) - np.log(factor.diagonal()).sum())


@dataclass(frozen=True)
class GaussianProcess:
    """Functions with a constant `mean` and the covariance `kernel`, seen through noise of sd `noise_sd`."""

    kernel: Kernel
    noise_sd: float
    mean: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise ValueError(f"kernel must be a Kernel, such as RBF(0.1), not {self.kernel!r}")
        object.__setattr__(self, "noise_sd", checked("noise_sd", self.noise_sd, float, low=0))
        object.__setattr__(self, "mean", checked("mean", self.mean, float))

    def factor(self, x: ArrayLike) -> Array:
        """Return the lower Cholesky factor (n, n) of the covariance of noisy observations at `x` (n,)."""
        covariance = self.kernel(x)
        return cholesky(covariance + self.noise_sd**2 * np.eye(len(covariance)))

    def sample(self, x: ArrayLike, rng: np.random.Generator, count: int = 1) -> Array:
        """Return `count` draws at `x` (n,), noise included, shape (count, n)."""
        factor = self.factor(x)
        normals = rng.standard_normal((checked("count", count, int, low=0), len(factor)))
        return np.asarray(self.mean + normals @ factor.T)

    def posterior(self, x: ArrayLike, y: ArrayLike, at: ArrayLike) -> tuple[Array, Array]:
        """Return the mean and variance of the noise-free function at `at` (m,), each (m,), given `y` at `x`."""
        x, y = as_series(x, y)
        at = as_vector("at", at)
        solved = solve_triangular(self.factor(x), np.column_stack([y - self.mean, self.kernel(x, at)]), lower=True)
        whitened, cross = solved[:, 0], solved[:, 1:]
        return self.mean + whitened @ cross, np.maximum(self.kernel.between(at, at) - (cross**2).sum(0), 0.0)

    def log_likelihood(self, x: ArrayLike, y: ArrayLike) -> float:
        """Return the log marginal likelihood, in nats, of `y` (n,) at `x` (n,)."""
        x, y = as_series(x, y)
        factor = self.factor(x)
        whitened = solve_triangular(factor, y - self.mean, lower=True)
        return log_density(factor, whitened @ whitened)
