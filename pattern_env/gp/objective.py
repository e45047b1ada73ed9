"""The log marginal likelihood as a function of a model's parameters, with its gradient.

Every term is a function of the lag, times at most one linear kernel. Evenly spaced points have only n distinct
lags, so kernels and their derivatives are evaluated n times rather than n².
"""

import math
from typing import NamedTuple, cast

import numpy as np
from scipy.linalg import lapack

from netcomm_env.core.arrays import Array
from pattern_env.gp.kernels import Kernel, Linear, Stationary
from pattern_env.gp.models import Model
from pattern_env.gp.process import cholesky, log_density


class _Term(NamedTuple):
    linear: Linear | None
    stationary: list[Stationary]
    by_lag: Array
    """The product of the stationary factors at each distinct lag."""


class Objective:
    """The likelihood of `y` (n,) at `x` (n,), both in standard units, under any model."""

    def __init__(self, x: Array, y: Array) -> None:
        self.x, self.y = x, y
        lags = np.abs(x[:, None] - x).ravel()
        _, first, index = np.unique(lags.round(13), return_index=True, return_inverse=True)
        self._lags, self._lag_index = lags[first], index.reshape(len(x), len(x))

    def rescaled(self, model: Model, values: Array) -> tuple[float, float]:
        """Return the best log likelihood that multiplying all variances by one number gives, and that number."""
        factor = self._factor(self._terms(model, values), values[-1])
        whitened, _ = lapack.dtrtrs(factor, self.y, lower=True)
        count, scale = len(whitened), float(whitened @ whitened) / len(whitened)
        return log_density(factor, count) - count / 2 * math.log(scale), scale

    def with_gradient(self, model: Model, values: Array) -> tuple[float, Array]:
        """Return the log likelihood and its derivative by the log of each value (by an offset itself)."""
        terms = self._terms(model, values)
        factor = self._factor(terms, values[-1])
        solved, _ = lapack.dpotrs(factor, self.y, lower=True)
        log_likelihood = log_density(factor, self.y @ solved)

        # The derivative by a parameter is the sum of `weights` times the covariance's derivative. That is
        # symmetric, so twice the one triangle of the inverse that LAPACK gives can stand in for both.
        weights = np.outer(solved / 2, solved)
        triangle = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
        weights -= triangle
        weights.flat[:: len(solved) + 1] += triangle.diagonal() / 2

        plain = self._sum_by_lag(weights) if any(term.linear is None for term in terms) else None
        gradient = []
        for linear, stationary, by_lag in terms:
            if linear is None:
                weighted = plain * by_lag
                gradient.append(weighted.sum())
            else:
                arm = self.x - linear.offset
                scaled = (
                    weights * (linear.variance * by_lag).take(self._lag_index)
                    if stationary
                    else weights * linear.variance
                )
                pull = scaled @ arm
                gradient += [arm @ pull, -pull.sum() - (arm @ scaled).sum()]
                if stationary:
                    weighted = self._sum_by_lag(scaled * np.outer(arm, arm))
            gradient += [weighted @ slope for kernel in stationary for slope in kernel.elasticities(self._lags)]
        return log_likelihood, np.array([*gradient, values[-1] * weights.trace()])

    def _terms(self, model: Model, values: Array) -> list[_Term]:
        return [self._term(factors) for factors in model.factors(values.tolist())]

    def _term(self, factors: list[Kernel]) -> _Term:
        linear = factors[0] if isinstance(factors[0], Linear) else None
        stationary = cast(list[Stationary], factors if linear is None else factors[1:])
        by_lag = math.prod((kernel.at_lags(self._lags) for kernel in stationary), start=np.ones(len(self._lags)))
        # Products of tiny numbers are denormal, which slows the factorisation severalfold.
        by_lag[np.abs(by_lag) < 1e-30] = 0.0
        return _Term(linear, stationary, by_lag)

    def _factor(self, terms: list[_Term], noise: float) -> Array:
        by_lag = sum((term.by_lag for term in terms if term.linear is None), np.zeros(len(self._lags)))
        covariance = by_lag.take(self._lag_index)
        for term in terms:
            if term.linear is not None:
                lines = term.linear.between(self.x[:, None], self.x)
                covariance += lines * term.by_lag.take(self._lag_index) if term.stationary else lines
        covariance.flat[:: len(covariance) + 1] += noise
        return cholesky(covariance)

    def _sum_by_lag(self, matrix: Array) -> Array:
        return np.bincount(self._lag_index.ravel(), matrix.ravel())
