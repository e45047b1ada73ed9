"""Fitting models to a series by maximising the marginal likelihood."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from netcomm_env.core.options import checked, look_up
from pattern_env.gp.inputs import as_series
from pattern_env.gp.models import GRAMMAR, MODELS, Model
from pattern_env.gp.process import GaussianProcess
from pattern_env.gp.search import Search

MIN_POINTS = 5
MAX_POINTS = 1000
"""The longest series that can be fitted: time grows with the cube of the length."""

RESTARTS = 2

_thread_pools = cache(ThreadpoolController)  # Finding the pools takes milliseconds.


@dataclass(frozen=True)
class Fit:
    """A model at the best parameters found for a series."""

    model: str
    process: GaussianProcess
    """In the data's units, with the data's mean and the fitted noise."""
    log_likelihood: float
    """Of the series under `process`, in nats."""
    n_parameters: int
    """How many numbers were fitted, the noise included."""
    n_points: int


def fit(model: str, x: ArrayLike, y: ArrayLike, *, restarts: int = RESTARTS, seed: int = 0) -> Fit:
    """Fit `model` to `y` (n,) at `x` (n,), in any units and order, for n from 5 to 1,000.

    `model` is a name in `GRAMMAR`, "spectral", "matern12", "matern32", "matern52" or "matern-inf". The
    likelihood is climbed from 1 + `restarts` starts that `seed` chooses, and from a few that the data suggest.
    """
    return _fit_all([look_up("model", model, MODELS)], x, y, restarts, seed)[model]


def fit_grammar(
    x: ArrayLike, y: ArrayLike, *, structures: Iterable[str] = GRAMMAR, restarts: int = RESTARTS, seed: int = 0
) -> dict[str, Fit]:
    """Return what `fit` gives for each of `structures`, by name, in less time than separate calls take."""
    names = [structures] if isinstance(structures, str) else list(structures)
    if not names:
        raise ValueError("structures is empty: name at least one of GRAMMAR")
    grammar = {name: MODELS[name] for name in GRAMMAR}
    return _fit_all([look_up("structure", name, grammar) for name in names], x, y, restarts, seed)


def _fit_all(models: list[Model], x: ArrayLike, y: ArrayLike, restarts: int, seed: int) -> dict[str, Fit]:
    x, y = as_series(x, y, min_points=MIN_POINTS)
    if len(x) > MAX_POINTS:
        raise ValueError(f"too many points: can fit at most {MAX_POINTS:,}, not {len(x):,}; average or thin them")
    for name, values in {"x": x, "y": y}.items():
        if np.ptp(values) <= 1e-14 * np.abs(values).max():
            raise ValueError(f"{name} is constant, so there is no pattern to fit")
    restarts, seed = checked("restarts", restarts, int, low=0), checked("seed", seed, int, low=0)
    start, span, mean, sd = x.min(), np.ptp(x), y.mean(), y.std()
    search = Search((x - start) / span, (y - mean) / sd, restarts, seed)

    def in_data_units(model: Model) -> Fit:
        values = search.best(model.name).values.tolist()
        process = GaussianProcess(model.kernel(values, start, span, sd**2), sd * math.sqrt(values[-1]), mean)
        return Fit(model.name, process, process.log_likelihood(x, y), len(values), len(x))

    # The matrices are small: more threads gain nothing, and on a busy machine they cost severalfold.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return {model.name: in_data_units(model) for model in models}
