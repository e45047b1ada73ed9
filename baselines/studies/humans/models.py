"""Does the compositional model predict which patterns are hard, and which drawings are liked?"""

from typing import NamedTuple

import pandas as pd

from baselines.studies.humans.claims import Claim, Claims, Finding, coefficient, contest, control
from baselines.studies.humans.inference import Mixed, fit_mixed, standardised
from baselines.studies.humans.refits import MATERN
from baselines.studies.humans.tables import COUNTINGS, Tables


class Outcome(NamedTuple):
    """A column of the paper's table 2."""

    name: str
    sign: int
    """Of a predictor that goes with better communication."""
    predictors: dict[str, tuple[str, str]]
    """The compositional and the spectral log likelihood, stored and refitted."""
    paper: tuple[str, str, str]
    """The paper's two coefficients, and its Bayes factor with memorability held fixed."""


_OF_PATTERN = {"stored": ("nlc", "nls"), "refitted": ("grammar", "spectral")}
_OF_DRAWING = {"stored": ("comp", "spec"), "refitted": ("drawn_grammar", "drawn_spectral")}
OUTCOMES = {
    "absolute_error": Outcome("absolute error", -1, _OF_PATTERN, ("-1.39 (0.54)", "-0.83 (0.53)", "BF = 8.9")),
    "wavelet_distance": Outcome("wavelet distance", -1, _OF_PATTERN, ("-0.19 (0.06)", "-0.08 (0.06)", "BF = 8.3")),
    "rating": Outcome("ratings", 1, _OF_DRAWING, ("6.73 (2.12)", "-4.03 (3.15)", "BF > 100")),
}
COMPONENT_NAMES = {"P": "periodic", "R": "RBF", "L": "linear"}
_PAPER_CONTROLS = {"P": "BF = 20.7", "R": "BF = 28.9", "L": "BF = 15.6"}
_PAPER_LESIONS = {"P": "BF = 25.7", "R": "BF > 100", "L": "BF = 48.2"}


def table_2_claims(tables: Tables) -> Claims:
    """Return both rows of table 2, from the stored predictors and from the refitted ones."""
    claims, drawings = {}, tables.drawings
    for key, outcome in OUTCOMES.items():
        compositional, spectral = {}, {}
        for source, pair in outcome.predictors.items():
            model = fit_mixed(standardised(drawings, key, pair), key, pair, ["drawer"], pair, reml=True)
            compositional[source] = coefficient(model, pair[0], outcome.sign)
            spectral[source] = coefficient(model, pair[1], 0)
        claims[f"table_2/compositional/{key}"] = Claim(
            f"Compositional likelihood predicts {outcome.name}", outcome.paper[0], compositional
        )
        claims[f"table_2/spectral/{key}"] = Claim(
            f"Spectral likelihood does not predict {outcome.name}", outcome.paper[1], spectral
        )
    return claims


def control_claims(tables: Tables) -> Claims:
    """Return the controls for single components and for memorability."""
    claims, drawings = {}, tables.drawings
    for component, name in COMPONENT_NAMES.items():
        table = standardised(drawings, "wavelet_distance", [component])
        findings = {counting: control(table, "wavelet_distance", counting, component, -1) for counting in COUNTINGS}
        claims[f"component/{component}"] = Claim(
            f"Class predicts wavelet distance beyond the {name} kernel", _PAPER_CONTROLS[component], findings
        )
    for key, outcome in OUTCOMES.items():
        findings = {}
        for source, (predictor, _) in outcome.predictors.items():
            table = standardised(drawings, key, [predictor, "memory_error"])
            findings[source] = control(table, key, predictor, "memory_error", outcome.sign)
        claims[f"memory/{key}"] = Claim(
            f"Compositional likelihood predicts {outcome.name} beyond memorability", outcome.paper[2], findings
        )
    return claims


def rival_claims(tables: Tables) -> Claims:
    """Return the contests of the grammar with the spectral model, its lesions and the Matérn models."""
    claims, drawings = {}, tables.drawings
    for key, outcome in OUTCOMES.items():
        findings = {}
        for source, (own, other) in outcome.predictors.items():
            model = _alone(drawings, key, own)
            found, effect = contest(model, _alone(drawings, key, other)), model.effects[own]
            detail = f"{found.detail}; the grammar alone {effect.with_p()}"
            findings[source] = Finding(found.verdict, detail, found.values | {"effect_alone": effect._asdict()})
        text = f"The grammar predicts {outcome.name} better than the spectral model"
        claims[f"direct/{key}"] = Claim(text, "BF > 100", findings)
    rivals = {
        f"without_{component}": (f"The grammar needs its {name} kernel", _PAPER_LESIONS[component])
        for component, name in COMPONENT_NAMES.items()
    } | {model: (f"The grammar beats the Matérn model with ν = {nu}", "BF > 100") for model, nu in MATERN.items()}
    whole = _alone(drawings, "wavelet_distance", "grammar")
    for rival, (text, paper) in rivals.items():
        found = contest(whole, _alone(drawings, "wavelet_distance", rival))
        claims[f"rival/{rival}"] = Claim(text, paper, {"refitted": found})
    return claims


def _alone(drawings: pd.DataFrame, outcome: str, predictor: str) -> Mixed:
    return fit_mixed(standardised(drawings, outcome, [predictor]), outcome, [predictor], ["drawer"], [predictor])
