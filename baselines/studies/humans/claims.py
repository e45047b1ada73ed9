"""The paper's claims, and the ways of testing one."""

import math
from typing import Any, NamedTuple

import pandas as pd

from baselines.reports.intervals import mean_estimate, number, p_text, verdict
from baselines.studies.humans.inference import Mixed, bic_bayes_factor, fit_mixed, jzs_bayes_factor

EVIDENCE = 3.0
"""The Bayes factor at which one model counts as better than another."""
UNCONVERGED = "did not converge"


class Finding(NamedTuple):
    """One test of a claim."""

    verdict: str
    detail: str
    values: dict[str, Any]


class Claim(NamedTuple):
    """What the paper says, the figures that it gives, and a finding for each way in which it is tested."""

    text: str
    paper: str
    findings: dict[str, Finding]

    def summary(self) -> dict[str, Any]:
        """Return the claim as it is stored."""
        findings = {name: {"verdict": found.verdict, **found.values} for name, found in self.findings.items()}
        return {"claim": self.text, "paper": self.paper, **findings}


Claims = dict[str, Claim]


def paired(table: pd.DataFrame, outcome: str, unit: str, counting: str, sign: int) -> Finding:
    """Test by a paired t-test over `unit` that `outcome` is higher (`sign` 1) for compositional patterns."""
    pairs = table.groupby([unit, counting])[outcome].mean().unstack().reindex(columns=[0, 1]).dropna()
    gaps = pairs[1] - pairs[0]
    effect, means = mean_estimate(gaps), table.groupby(counting)[outcome].mean().reindex([0, 1])
    values = {"compositional": means[1], "spectral": means[0], "difference": effect._asdict()}
    detail = f"{number(means[1])} against {number(means[0])}"
    if not math.isnan(effect.p):
        d = effect.value / gaps.std()
        t = d * math.sqrt(len(gaps))
        factor = jzs_bayes_factor(t, len(gaps))
        values |= {"t": t, "df": len(gaps) - 1, "d": d, "bayes_factor": factor, "bayes_factor_method": "JZS"}
        detail += f"; t({len(gaps) - 1}) = {t:.2f}, {p_text(effect.p)}, JZS {factor_text(factor)}"
    return Finding(verdict(effect, sign), detail, values)


def coefficient(model: Mixed, predictor: str, sign: int) -> Finding:
    """Test that a fixed effect has this `sign`."""
    effect = model.effects[predictor]
    word = verdict(effect, sign) if model.converged else UNCONVERGED
    return Finding(word, effect.with_p(), {"effect": effect._asdict(), "converged": model.converged})


def addition(model: Mixed, without: Mixed, predictor: str, sign: int) -> Finding:
    """Test as `coefficient` does, and give the Bayes factor over the model `without` the predictor."""
    found = coefficient(model._replace(converged=model.converged and without.converged), predictor, sign)
    factor = bic_bayes_factor(model, without)
    values = found.values | {"bayes_factor": factor, "bayes_factor_method": "BIC"}
    return Finding(found.verdict, f"{found.detail}, BIC {factor_text(factor)}", values)


def control(table: pd.DataFrame, outcome: str, predictor: str, held: str, sign: int) -> Finding:
    """Test `predictor` with `held` held fixed. As in the paper, both models let both slopes vary by drawer."""
    both = [held, predictor]
    model, without = (fit_mixed(table, outcome, fixed, ["drawer"], both) for fixed in (both, [held]))
    return addition(model, without, predictor, sign)


def contest(model: Mixed, rival: Mixed) -> Finding:
    """Test that `model` fits better than a `rival` of the same size."""
    factor, converged = bic_bayes_factor(model, rival), model.converged and rival.converged
    word = "replicates" if factor >= EVIDENCE else "contradicted" if factor <= 1 / EVIDENCE else "not found"
    values = {"bayes_factor": factor, "bayes_factor_method": "BIC", "converged": converged}
    return Finding(word if converged else UNCONVERGED, f"BIC {factor_text(factor)}", values)


def factor_text(factor: float) -> str:
    """Format a Bayes factor."""
    return "BF > 1000" if factor > 1000 else "BF < 0.001" if factor < 0.001 else f"BF = {factor:.3g}"
