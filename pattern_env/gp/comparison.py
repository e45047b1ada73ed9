"""Which structure, and which components, a series has."""

import math
from collections.abc import Mapping
from typing import Literal

from scipy.special import softmax

from netcomm_env.core.options import checked
from pattern_env.gp.fitting import Fit
from pattern_env.gp.models import COMPONENTS, GRAMMAR

Penalty = Literal["none", "bic"]


def structure_posterior(fits: Mapping[str, Fit], *, penalty: Penalty = "none") -> dict[str, float]:
    """Return the probability of each of `fits` to one series, under a uniform prior.

    By default it is proportional to the maximised marginal likelihood, as in the paper. That charges nothing for
    parameters, so a structure never loses to one that it contains: L+P+R at least ties with L+P. To name one best
    structure use `penalty="bic"`, which takes log(points) / 2 from the log likelihood for each parameter.
    """
    if not fits:
        raise ValueError("fits is empty: pass the result of fit_grammar")
    charge = 0.5 if checked("penalty", penalty, Penalty) == "bic" else 0.0
    evidence = [fit.log_likelihood - charge * fit.n_parameters * math.log(fit.n_points) for fit in fits.values()]
    return dict(zip(fits, softmax(evidence).tolist(), strict=True))


def component_probabilities(fits: Mapping[str, Fit], *, penalty: Penalty = "none") -> dict[str, float]:
    """Return, for each of L, P and R, the `structure_posterior` of the structures that contain it."""
    posterior = structure_posterior(fits, penalty=penalty)
    structures = {name: fit.model for name, fit in fits.items() if fit.model in GRAMMAR}
    return {
        component: min(math.fsum(posterior[name] for name in structures if component in structures[name]), 1.0)
        for component in COMPONENTS
    }
