"""Which structure, and which components, a series has."""

import math
from collections.abc import Mapping
from typing import Literal

from scipy.special import softmax

from netcomm_env.core.options import checked
from pattern_env.gp.fitting import Fit
from pattern_env.gp.models import COMPONENTS, FREQUENCY, GRAMMAR, MODELS, PERIOD

Penalty = Literal["search", "bic", "none"]


def structure_posterior(fits: Mapping[str, Fit], *, penalty: Penalty = "search") -> dict[str, float]:
    """Return the probability of each of `fits` to one series, under a uniform prior.

    It is proportional to the maximised marginal likelihood, less a `penalty`. "bic" takes log(points) / 2 nats for
    each parameter. "search" takes log(points) more for each period, since a fit tries about as many periods as there
    are points, and one of them fits noise well by luck. "none" is the paper's way: a structure then never loses to one
    that it contains, so a straight line is called periodic.
    """
    if not fits:
        raise ValueError("fits is empty: pass the result of fit_grammar")
    checked("penalty", penalty, Penalty)
    evidence = [fit.log_likelihood - _charge(fit, penalty) * math.log(fit.n_points) for fit in fits.values()]
    return dict(zip(fits, softmax(evidence).tolist(), strict=True))


def component_probabilities(fits: Mapping[str, Fit], *, penalty: Penalty = "search") -> dict[str, float]:
    """Return, for each of L, P and R, the `structure_posterior` of the structures that contain it."""
    posterior = structure_posterior(fits, penalty=penalty)
    structures = {name: fit.model for name, fit in fits.items() if fit.model in GRAMMAR}
    return {
        component: min(math.fsum(posterior[name] for name in structures if component in structures[name]), 1.0)
        for component in COMPONENTS
    }


def _charge(fit: Fit, penalty: Penalty) -> float:
    """Return the penalty in units of log(points)."""
    periods = sum(parameter in (PERIOD, FREQUENCY) for parameter in MODELS[fit.model].parameters)
    return {"none": 0, "bic": fit.n_parameters / 2, "search": fit.n_parameters / 2 + periods}[penalty]
