"""Mixed models and Bayes factors."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import integrate, stats
from statsmodels.base._penalties import PSD
from statsmodels.regression.mixed_linear_model import MixedLM

from baselines.reports.intervals import Estimate

PRIOR_SCALE = math.sqrt(2) / 2
"""Of the Cauchy prior on effect size, as in the paper."""
_BARRIER = 1e-3
"""Keeps random effects off exact singularity, where the likelihood is rounding error. It costs under 0.1 nats."""


class Mixed(NamedTuple):
    """A fitted linear mixed model."""

    effects: dict[str, Estimate]
    """The fixed effects, with Wald intervals, and the `Intercept`."""
    bic: float
    """Up to a constant that models with the same random effects share. NaN under REML."""
    converged: bool


def jzs_bayes_factor(t: float, count: int) -> float:
    """Return the Bayes factor for an effect in a t-test of `count` pairs (Rouder and others, 2009)."""

    def likelihood_ratio(g: float) -> float:
        spread = math.sqrt(1 + count * g)
        return float(np.exp(stats.t.logpdf(t / spread, count - 1) - stats.t.logpdf(t, count - 1))) / spread

    # A Cauchy prior is a normal one whose variance g is inverse gamma.
    prior = stats.invgamma(0.5, scale=PRIOR_SCALE**2 / 2)
    return float(integrate.quad(lambda g: likelihood_ratio(g) * prior.pdf(g), 0, np.inf, epsrel=1e-4)[0])


def bic_bayes_factor(model: Mixed, rival: Mixed) -> float:
    """Return the BIC approximation to the Bayes factor for `model` over `rival`."""
    return float(np.exp(np.clip((rival.bic - model.bic) / 2, -700, 700)))


def standardised(table: pd.DataFrame, outcome: str, predictors: Sequence[str]) -> pd.DataFrame:
    """Return the complete rows of `table`, with each of `predictors` at mean 0 and sd 1."""
    rows = table.dropna(subset=[outcome, *predictors])
    return rows.assign(**{name: (rows[name] - rows[name].mean()) / (rows[name].std() or 1) for name in predictors})


def fit_mixed(
    table: pd.DataFrame,
    outcome: str,
    fixed: Sequence[str],
    groups: Sequence[str],
    slopes: Sequence[str] = (),
    *,
    reml: bool = False,
) -> Mixed:
    """Regress `outcome` on `fixed`, with a random intercept for each of `groups`.

    One group may also have random `slopes`, correlated with its intercept. Several groups are crossed.
    """
    names = ["Intercept", *fixed]
    if len(groups) == 1:
        design, random = (np.column_stack([np.ones(len(table)), table[list(part)]]) for part in (fixed, slopes))
        model, barrier = MixedLM(table[outcome].to_numpy(float), design, table[groups[0]], random), PSD(_BARRIER)
    else:
        formula, crossed = f"{outcome} ~ {' + '.join(['1', *fixed])}", {group: f"0 + C({group})" for group in groups}
        model = MixedLM.from_formula(formula, table, groups=np.zeros(len(table)), re_formula="0", vc_formula=crossed)
        barrier = None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # `converged` carries what matters of them.
        try:
            # Many variances here are 0 at the optimum, and statsmodels' gradient methods stall short of it.
            fit = model.fit(reml=reml, method="powell", ftol=1e-5, cov_pen=barrier)
            # For the same reason the whole Hessian gives no errors. As in lme4, the variances are taken as known.
            curvature = model.hessian(fit.params_object)[0][: len(names), : len(names)]
            errors = np.sqrt(np.linalg.inv(-curvature).diagonal())
        except np.linalg.LinAlgError:
            return Mixed(dict.fromkeys(names, Estimate(math.nan)), math.nan, converged=False)
    values, margins = np.asarray(fit.fe_params), stats.norm.ppf(0.975) * errors
    rows = np.column_stack([values, values - margins, values + margins, 2 * stats.norm.sf(np.abs(values) / errors)])
    effects = {name: Estimate(*row) for name, row in zip(names, rows.tolist(), strict=True)}
    bic = math.nan if reml else len(names) * math.log(len(table)) - 2 * float(fit.llf)
    return Mixed(effects, bic, bool(fit.converged and math.isfinite(fit.llf) and np.isfinite(rows).all()))
