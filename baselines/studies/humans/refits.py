"""This project's own fits to the stimuli, and the predictors that follow from them."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from netcomm_env.core.arrays import Array
from pattern_env import gp, rewards
from pattern_env.humans import HumanData

MATERN = {"matern12": "1/2", "matern32": "3/2", "matern52": "5/2", "matern-inf": "∞"}
"""The Matérn models, with their ν."""

Fits = Mapping[str, gp.Fit]


def fit_models(series: Array) -> Fits:
    """Return the fits of the grammar and of its rivals to one stimulus (n_points,), by name."""
    x = np.linspace(0, 1, len(series))
    return gp.fit_grammar(x, series) | {model: gp.fit(model, x, series) for model in ("spectral", *MATERN)}


def best(fits: Fits, models: Iterable[str]) -> gp.Fit:
    """Return the likeliest of `models`."""
    return max((fits[model] for model in models), key=lambda fit: fit.log_likelihood)


def pattern_predictors(all_fits: Sequence[Fits]) -> pd.DataFrame:
    """Return a row for each stimulus: log likelihoods in nats, and two measures of each component's presence."""
    rows = []
    for fits in all_fits:
        grammar = {name: fits[name] for name in gp.GRAMMAR}
        row = {name: fits[name].log_likelihood for name in (*gp.COMPONENTS, "spectral", *MATERN)}
        row["grammar"] = best(fits, grammar).log_likelihood
        total = sum(fit.log_likelihood for fit in grammar.values())
        for component, probability in gp.component_probabilities(grammar, penalty="bic").items():
            lesioned = [name for name in grammar if component not in name]
            row[f"without_{component}"] = best(fits, lesioned).log_likelihood
            row[f"posterior_{component}"] = probability
            row[f"ratio_{component}"] = 1 - sum(fits[name].log_likelihood for name in lesioned) / total
        rows.append(row)
    return pd.DataFrame(rows)


def drawing_densities(data: HumanData, all_fits: Sequence[Fits], reward: str, models: Sequence[str]) -> Array:
    """Return each drawing's `likelihood` or `posterior` reward (n,), under the best of `models` for its pattern."""
    processes = [best(fits, models).process for fits in all_fits]
    rounds = zip(data.drawings.pattern, data.drawings.dots(), strict=True)
    return np.array([rewards.score(reward, data.series[row], *dots, kernel=processes[row]) for row, dots in rounds])
