"""Covariance functions of one input, which combine with `+` and `*`.

Lengths, periods and offsets are in the units of x, frequencies in cycles per unit of x, and variances in
the units of y squared.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import override

from netcomm_env.core.arrays import Array
from netcomm_env.core.options import checked
from pattern_env.gp.inputs import as_vector


class Kernel(ABC):
    """An immutable covariance function. Subclasses define `between`."""

    def __call__(self, x: ArrayLike, other: ArrayLike | None = None) -> Array:
        """Return the covariances of `x` (n,) with `other` (m,), or with itself, shape (n, m)."""
        rows = as_vector("x", x)
        columns = rows if other is None else as_vector("other", other)
        return self.between(rows[:, None], columns[None, :])

    @abstractmethod
    def between(self, first: Array, second: Array) -> Array:
        """Return the covariance of each element of `first` with that of `second`; the two broadcast."""

    def __add__(self, other: "Kernel") -> "Kernel":
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel") -> "Kernel":
        return Product(self, other) if isinstance(other, Kernel) else NotImplemented

    @property
    def parts(self) -> tuple["Kernel", ...]:
        """The base kernels that this one is made of, from left to right."""
        return (self,)

    def _require_positive(self, *names: str) -> None:
        for name in names:
            value = checked(name, getattr(self, name), float)
            if value <= 0:
                raise ValueError(f"{name} must be above 0, not {value:g}")
            object.__setattr__(self, name, value)


@dataclass(frozen=True)
class _Pair(Kernel):
    left: Kernel
    right: Kernel

    @property
    @override
    def parts(self) -> tuple[Kernel, ...]:
        return self.left.parts + self.right.parts


class Sum(_Pair):
    """`left + right`: the sum of two independent functions."""

    @override
    def between(self, first: Array, second: Array) -> Array:
        return np.asarray(self.left.between(first, second) + self.right.between(first, second))


class Product(_Pair):
    """`left * right`: one function modulated by the other."""

    @override
    def between(self, first: Array, second: Array) -> Array:
        return np.asarray(self.left.between(first, second) * self.right.between(first, second))


@dataclass(frozen=True)
class Linear(Kernel):
    """Straight lines that cross the mean at `offset`, with slopes of the given `variance`."""

    offset: float = 0.5
    variance: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", checked("offset", self.offset, float))
        self._require_positive("variance")

    @override
    def between(self, first: Array, second: Array) -> Array:
        return np.asarray(self.variance * ((first - self.offset) * (second - self.offset)))


class Stationary(Kernel):
    """A kernel that depends only on the lag, the distance between two inputs."""

    @override
    def between(self, first: Array, second: Array) -> Array:
        return self.at_lags(np.abs(first - second))

    @abstractmethod
    def at_lags(self, lags: Array) -> Array:
        """Return the covariance at each of `lags`, which are not negative."""

    @abstractmethod
    def elasticities(self, lags: Array) -> list[Array]:
        """Return d log(covariance) / d log(parameter) at `lags`, for each parameter of the shape, in order."""


@dataclass(frozen=True)
class RBF(Stationary):
    """Smooth functions that change over about `length`."""

    length: float
    variance: float = 1.0

    def __post_init__(self) -> None:
        self._require_positive("length", "variance")

    @override
    def at_lags(self, lags: Array) -> Array:
        return np.asarray(self.variance * np.exp(-0.5 * (lags / self.length) ** 2))

    @override
    def elasticities(self, lags: Array) -> list[Array]:
        return [(lags / self.length) ** 2]


@dataclass(frozen=True)
class Periodic(Stationary):
    """Functions that repeat every `period`. The smaller the `width` (no unit), the more detail in a cycle."""

    period: float
    width: float
    variance: float = 1.0

    def __post_init__(self) -> None:
        self._require_positive("period", "width", "variance")

    @override
    def at_lags(self, lags: Array) -> Array:
        return np.asarray(self.variance * np.exp(-2 / self.width**2 * np.sin(np.pi / self.period * lags) ** 2))

    @override
    def elasticities(self, lags: Array) -> list[Array]:
        phase = np.pi / self.period * lags
        return [2 / self.width**2 * phase * np.sin(2 * phase), 4 / self.width**2 * np.sin(phase) ** 2]


# A Matérn kernel of half-integer order is p(r) exp(-r). Coefficients of p, highest power first.
_MATERN_POLYNOMIALS = {0.5: (1.0,), 1.5: (1.0, 1.0), 2.5: (1 / 3, 1.0, 1.0)}


@dataclass(frozen=True)
class Matern(Stationary):
    """Functions that change over about `length`, from rough (`nu` 0.5) through 1.5 and 2.5 to smooth (inf)."""

    nu: float
    length: float
    variance: float = 1.0

    def __post_init__(self) -> None:
        if self.nu not in (*_MATERN_POLYNOMIALS, math.inf):
            raise ValueError(f"nu must be 0.5, 1.5, 2.5 or inf, not {self.nu!r}")
        self._require_positive("length", "variance")

    @override
    def at_lags(self, lags: Array) -> Array:
        if self.nu == math.inf:
            return RBF(self.length, self.variance).at_lags(lags)
        r = self._scaled(lags)
        return np.asarray(self.variance * np.polyval(_MATERN_POLYNOMIALS[self.nu], r) * np.exp(-r))

    @override
    def elasticities(self, lags: Array) -> list[Array]:
        if self.nu == math.inf:
            return RBF(self.length).elasticities(lags)
        r, polynomial = self._scaled(lags), _MATERN_POLYNOMIALS[self.nu]
        return [r * (1 - np.polyval(np.polyder(polynomial), r) / np.polyval(polynomial, r))]

    def _scaled(self, lags: Array) -> Array:
        return math.sqrt(2 * self.nu) / self.length * lags


@dataclass(frozen=True, init=False)
class SpectralMixture(Stationary):
    """Functions whose spectrum is a mixture of Gaussians. The sum of two mixtures is a mixture.

    Each component has a weight (its variance), a mean frequency, and a bandwidth (its standard deviation in
    frequency).
    """

    weights: tuple[float, ...]
    frequencies: tuple[float, ...]
    bandwidths: tuple[float, ...]

    def __init__(self, weights: ArrayLike, frequencies: ArrayLike, bandwidths: ArrayLike) -> None:
        for name, given in {"weights": weights, "frequencies": frequencies, "bandwidths": bandwidths}.items():
            values = tuple(as_vector(name, given).tolist())
            if not values or min(values) < 0:
                raise ValueError(f"{name} must be one or more numbers of at least 0, not {list(values)}")
            object.__setattr__(self, name, values)
            if len(values) != len(self.weights):
                raise ValueError(f"weights and {name} must be equally many, not {len(self.weights)} and {len(values)}")
        if not any(self.weights):
            raise ValueError("weights must not all be 0")

    def __add__(self, other: Kernel) -> Kernel:
        if not isinstance(other, SpectralMixture):
            return super().__add__(other)
        return SpectralMixture(
            self.weights + other.weights, self.frequencies + other.frequencies, self.bandwidths + other.bandwidths
        )

    @override
    def at_lags(self, lags: Array) -> Array:
        return np.asarray(sum(envelope * np.cos(phase) for envelope, phase, _ in self._components(lags)))

    @override
    def elasticities(self, lags: Array) -> list[Array]:
        components = self._components(lags)
        total = sum(envelope * np.cos(phase) for envelope, phase, _ in components)
        total = np.where(total == 0, 1.0, total)  # Far lags underflow, and their slopes with them.
        by_frequency = [-envelope * phase * np.sin(phase) / total for envelope, phase, _ in components]
        return by_frequency + [-envelope * np.cos(phase) * decay / total for envelope, phase, decay in components]

    def _components(self, lags: Array) -> list[tuple[Array, Array, Array]]:
        angles = 2 * np.pi * lags
        decays = [(bandwidth * angles) ** 2 for bandwidth in self.bandwidths]
        return [
            (weight * np.exp(-0.5 * decay), frequency * angles, decay)
            for weight, frequency, decay in zip(self.weights, self.frequencies, decays, strict=True)
        ]
