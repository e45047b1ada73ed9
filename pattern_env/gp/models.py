"""The models that can be fitted: the grammar and its rivals, as sums of products with free parameters.

Parameters are in standard units, in which x spans 0 to 1 and y has variance 1.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array
from pattern_env.gp.kernels import RBF, Kernel, Linear, Matern, Periodic, SpectralMixture

COMPONENTS = ("L", "P", "R")
"""The base kernels: linear, periodic and radial basis."""

GRAMMAR = ("L", "P", "R", "L+P", "L+R", "P+R", "LP", "LR", "PR", "L+P+R", "L+PR", "LP+R", "LR+P", "LPR")
"""The 14 structures. Letters side by side are multiplied."""

SPECTRAL_COMPONENTS = 4


class Parameter(NamedTuple):
    """A number that a fit chooses."""

    name: str
    bounds: tuple[float, float]
    typical: tuple[float, float]
    """The range in which searches start."""
    x_power: int = 0
    """The power of the unit of x in the parameter's unit."""

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Return `count` typical values: uniform for an offset, otherwise log-uniform."""
        (low, high), uniform = self.typical, rng.random(count)
        return np.asarray(low + (high - low) * uniform if self is OFFSET else low * (high / low) ** uniform)


NOISE = Parameter("noise", (1e-6, 2.0), (1e-4, 0.1))
VARIANCE = Parameter("variance", (1e-10, 1e3), (0.05, 2.0))
OFFSET = Parameter("offset", (-10.0, 11.0), (-0.2, 1.2), 1)
LENGTH = Parameter("length", (1e-3, 1e3), (0.03, 0.5), 1)
# A cycle that never repeats would be any smooth curve, and P could pass for R.
PERIOD = Parameter("period", (1e-3, 2 / 3), (0.1, 0.6), 1)
WIDTH = Parameter("width", (0.1, 1e3), (0.6, 2.0))
FREQUENCY = Parameter("frequency", (1e-2, 1e3), (0.3, 8.0), -1)
BANDWIDTH = Parameter("bandwidth", (1e-3, 1e2), (0.3, 3.0), -1)


class Factor(NamedTuple):
    """A base kernel with free parameters. `build` takes their values, then the variance."""

    parameters: tuple[Parameter, ...]
    build: Callable[..., Kernel]


@dataclass(frozen=True)
class Model:
    """A sum of terms, each a product of factors with one variance. A linear factor comes first in its term."""

    name: str
    terms: tuple[tuple[Factor, ...], ...]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """For each term its variance and then its factors' parameters; last, the variance of the noise."""
        shapes = ([parameter for factor in term for parameter in factor.parameters] for term in self.terms)
        return (*(parameter for shape in shapes for parameter in (VARIANCE, *shape)), NOISE)

    def factors(self, values: Sequence[float], x_span: float = 1.0, y_variance: float = 1.0) -> list[list[Kernel]]:
        """Return the base kernels of each term, for a value of each of `parameters`.

        `x_span` and `y_variance` convert the variances, and only those, from standard units.
        """
        remaining, terms = iter(values), []
        for term in self.terms:
            variance = next(remaining) * y_variance / (x_span**2 if term[0].build is Linear else 1.0)
            variances = [variance, *[1.0] * (len(term) - 1)]
            terms.append(
                [
                    factor.build(*islice(remaining, len(factor.parameters)), share)
                    for factor, share in zip(term, variances, strict=True)
                ]
            )
        return terms

    def kernel(self, values: Sequence[float], x_start: float, x_span: float, y_variance: float) -> Kernel:
        """Return the kernel in the data's units, for a value of each of `parameters` in standard units."""
        converted = [
            value * x_span**parameter.x_power + (x_start if parameter is OFFSET else 0.0)
            for parameter, value in zip(self.parameters, values, strict=True)
        ]
        terms = self.factors(converted, x_span, y_variance)
        return reduce(operator.add, (reduce(operator.mul, term) for term in terms))


def _wave(frequency: float, bandwidth: float, weight: float) -> Kernel:
    return SpectralMixture([weight], [frequency], [bandwidth])


_BASES = {"L": Factor((OFFSET,), Linear), "P": Factor((PERIOD, WIDTH), Periodic), "R": Factor((LENGTH,), RBF)}
_MATERN_ORDERS = {"matern12": 0.5, "matern32": 1.5, "matern52": 2.5, "matern-inf": math.inf}

MODELS = {
    model.name: model
    for model in (
        *(Model(name, tuple(tuple(_BASES[base] for base in term) for term in name.split("+"))) for name in GRAMMAR),
        Model("spectral", ((Factor((FREQUENCY, BANDWIDTH), _wave),),) * SPECTRAL_COMPONENTS),
        *(Model(name, ((Factor((LENGTH,), partial(Matern, nu)),),)) for name, nu in _MATERN_ORDERS.items()),
    )
}
"""Every model that `fit` knows, by name."""
