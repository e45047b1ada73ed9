"""The search for a model's best parameters, in standard units.

The likelihood has many peaks, above all in the period. So many guesses are scored cheaply, and only the best are
climbed. Guesses come from the periodogram, a sweep of periods, the best fits of simpler structures, and chance.
"""

import zlib
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from netcomm_env.core.arrays import Array
from pattern_env.gp.models import (
    FREQUENCY,
    GRAMMAR,
    LENGTH,
    MODELS,
    NOISE,
    OFFSET,
    PERIOD,
    VARIANCE,
    WIDTH,
    Model,
    Parameter,
)
from pattern_env.gp.objective import Objective

CLIMB_OPTIONS = {"ftol": 1e-6, "maxfun": 300, "maxcor": 20}
_GUESSES_PER_CLIMB = 12
_SPECTRAL_PEAKS = 3
_SWEPT_PERIODS = np.geomspace(1 / 8, PERIOD.bounds[1], 60)
_SWEPT_WIDTH = 0.8
# The values at which a component has the least effect on a structure.
_NEUTRAL = {
    VARIANCE: VARIANCE.bounds[0],
    OFFSET: OFFSET.bounds[0],
    LENGTH: LENGTH.bounds[1],
    PERIOD: PERIOD.bounds[1],
    WIDTH: WIDTH.bounds[1],
}


class Peak(NamedTuple):
    """A local maximum of the likelihood, with a value for each of the model's parameters."""

    log_likelihood: float
    values: Array


class Search:
    """Finds and remembers each model's best parameters for one series. No result depends on the order of asking."""

    def __init__(self, x: Array, y: Array, restarts: int, seed: int) -> None:
        self._objective, self._restarts, self._seed = Objective(x, y), restarts, seed
        self._spacing = max(float(np.median(np.diff(np.unique(x)))), PERIOD.bounds[0] / 2)
        self._peaks: dict[str, Peak] = {}

    def best(self, name: str) -> Peak:
        """Return the highest peak found for the model `name`."""
        if name not in self._peaks:
            self._peaks[name] = self._search(MODELS[name])
        return self._peaks[name]

    def _search(self, model: Model) -> Peak:
        rng = np.random.default_rng([self._seed, zlib.crc32(model.name.encode())])
        simpler = _simpler_structures(model.name)
        peaks = []
        for restart in range(1 + self._restarts):
            guesses = self._guesses(model, rng)
            if restart == 0 and simpler:
                for row, guess in enumerate(guesses):
                    self._inherit(model, guess, simpler[row % len(simpler)])
            peaks.append(self._climb(model, self._most_likely(model, guesses)))
        if PERIOD in model.parameters:
            peaks.append(self._climb(model, self._most_likely(model, self._sweep(model, simpler))))
            peaks.append(self._climb(model, self._most_likely(model, _shorter_cycles(model, _highest(peaks).values))))
        for name in simpler:
            if self.best(name).log_likelihood > _highest(peaks).log_likelihood:
                peaks.append(self._climb(model, self._most_likely(model, self._embedded(model, name)[None])))
        return _highest(peaks)

    def _guesses(self, model: Model, rng: np.random.Generator) -> Array:
        columns = []
        for parameter in model.parameters:
            column = parameter.draw(rng, _GUESSES_PER_CLIMB)
            if parameter in (PERIOD, FREQUENCY):
                hints = rng.permutation(self._periods)[: _GUESSES_PER_CLIMB // 2] ** parameter.x_power
                column[rng.permutation(len(column))[: len(hints)]] = hints
            columns.append(column.clip(*self._bounds(parameter)))
        return np.column_stack(columns)

    def _sweep(self, model: Model, simpler: list[str]) -> Array:
        """Return guesses that differ only in the period. They find cycles that slow changes hide in a periodogram."""
        values = np.array([np.mean(parameter.typical) for parameter in model.parameters])
        for name in simpler:
            if "P" not in name:
                self._inherit(model, values, name)
        # Fitted without P, a length shrinks to follow the cycles. Longer, it leaves them for P to explain.
        values[[parameter is LENGTH for parameter in model.parameters]] *= 2
        values[model.parameters.index(WIDTH)] = _SWEPT_WIDTH
        guesses = np.tile(values, (len(_SWEPT_PERIODS), 1))
        guesses[:, model.parameters.index(PERIOD)] = _SWEPT_PERIODS.clip(*self._bounds(PERIOD))
        return guesses

    @cached_property
    def _periods(self) -> Array:
        """The periods of the periodogram's highest peaks, and twice those, since a harmonic may be the strongest."""
        x, y = self._objective.x, self._objective.y
        basis = np.vander(x, 3)
        detrended = y - basis @ np.linalg.lstsq(basis, y)[0]
        frequencies = np.arange(1, max(0.5 / self._spacing, 2), 0.05)
        power = np.array([abs(np.exp(2j * np.pi * frequency * x) @ detrended) for frequency in frequencies])
        padded = np.pad(power, 1)
        peaks = np.flatnonzero((power >= padded[:-2]) & (power >= padded[2:]))
        periods = 1 / frequencies[peaks[np.argsort(-power[peaks])[:_SPECTRAL_PEAKS]]]
        return np.concatenate([periods, 2 * periods])

    def _inherit(self, model: Model, values: Array, simpler: str) -> None:
        """Overwrite those of `values` that the best fit of the structure `simpler` has too."""
        known = dict(zip(_labels(simpler), self.best(simpler).values, strict=True))
        for position, label in enumerate(_labels(model.name)):
            shared = [value for (name, term), value in known.items() if name == label[0] and term <= label[1]]
            if shared:
                values[position] = max(shared)

    def _embedded(self, model: Model, simpler: str) -> Array:
        """Return the values with which `model` comes closest to the best fit of `simpler`."""
        values = np.array([_NEUTRAL.get(parameter, 1.0) for parameter in model.parameters])
        self._inherit(model, values, simpler)
        if "L" in model.name and "L" not in simpler:
            # A far offset makes a linear factor nearly constant, but large.
            values[0] /= (0.5 - _NEUTRAL[OFFSET]) ** 2
        return values

    def _most_likely(self, model: Model, guesses: Array) -> Array:
        log_likelihoods, scales = np.transpose([self._objective.rescaled(model, guess) for guess in guesses])
        best = np.argmax(log_likelihoods)
        is_variance = [parameter in (VARIANCE, NOISE) for parameter in model.parameters]
        return np.asarray(guesses[best] * np.where(is_variance, scales[best], 1.0))

    def _bounds(self, parameter: Parameter) -> tuple[float, float]:
        # Cycles shorter than two steps are aliases of longer ones.
        shortest = min(2 * self._spacing, 0.5)
        low, high = parameter.bounds
        return (shortest if parameter is PERIOD else low, 1 / shortest if parameter is FREQUENCY else high)

    def _climb(self, model: Model, start: Array) -> Peak:
        bounds = np.transpose([self._bounds(parameter) for parameter in model.parameters])
        start = start.clip(*bounds)
        logged = np.array([parameter is not OFFSET for parameter in model.parameters])
        # Steps are measured so that the likelihood is about equally steep in every direction. Otherwise the first
        # step leaps to another period.
        steps = np.array([_step(parameter, value) for parameter, value in zip(model.parameters, start, strict=True)])
        count = len(self._objective.x)

        def to_point(values: Array) -> Array:
            return np.asarray(np.log(values, out=values.copy(), where=logged) / steps)

        def to_values(point: Array) -> Array:
            values = point * steps
            return np.asarray(np.exp(values, out=values, where=logged))

        def cost(point: Array) -> tuple[float, Array]:
            log_likelihood, gradient = self._objective.with_gradient(model, to_values(point))
            return -log_likelihood / count, -gradient * steps / count

        result = minimize(
            cost,
            to_point(start),
            jac=True,
            method="L-BFGS-B",
            bounds=to_point(bounds).T,
            options=CLIMB_OPTIONS,
        )
        return Peak(-result.fun * count, to_values(result.x))


def _highest(peaks: list[Peak]) -> Peak:
    return max(peaks, key=lambda peak: peak.log_likelihood)


def _shorter_cycles(model: Model, values: Array) -> Array:
    """Return guesses with a half, a third and a quarter of the period: any multiple of the true one is a peak."""
    powers = np.array([{PERIOD: -1.0, WIDTH: 1.0}.get(parameter, 0.0) for parameter in model.parameters])
    return np.asarray(values * np.array([[2], [3], [4]]) ** powers)


def _step(parameter: Parameter, value: float) -> float:
    if parameter is PERIOD:
        return value / 10
    if parameter is FREQUENCY:
        return min(1 / value, 1.0)
    return 2.0 if parameter in (VARIANCE, NOISE) else 0.5


def _simpler_structures(name: str) -> list[str]:
    """Return the structures that are left when one component is taken out of `name`."""
    if name not in GRAMMAR:
        return []
    smaller = ("+".join(sorted(filter(None, name.replace(base, "").split("+")))) for base in name.replace("+", ""))
    return [structure for structure in smaller if structure]


def _labels(structure: str) -> list[tuple[str, frozenset[str]]]:
    """Return the name of each parameter of `structure`, with the components of the term if it is a variance."""
    terms = iter(structure.split("+"))
    return [
        (parameter.name, frozenset(next(terms) if parameter is VARIANCE else ""))
        for parameter in MODELS[structure].parameters
    ]
