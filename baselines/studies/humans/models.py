"""Does the compositional model predict which patterns are hard, and which drawings are liked?"""

from typing import NamedTuple

import pandas as pd

from baselines.reports.page import Report
from baselines.studies.humans.claims import Claim, Claims, add_claims, coefficient, contest, control
from baselines.studies.humans.inference import Mixed, fit_mixed, standardised
from baselines.studies.humans.refits import MATERN
from baselines.studies.humans.tables import COUNTINGS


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


def table_2_claims(drawings: pd.DataFrame) -> Claims:
    """Return both rows of table 2, from the stored predictors and from the refitted ones."""
    claims = {}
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


def control_claims(drawings: pd.DataFrame) -> Claims:
    """Return the controls for single components and for memorability."""
    claims = {}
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


def rival_claims(drawings: pd.DataFrame) -> Claims:
    """Return the contests of the grammar with the spectral model, its lesions and the Matérn models."""
    claims = {}
    for key, outcome in OUTCOMES.items():
        findings = {}
        for source, (own, other) in outcome.predictors.items():
            model = _alone(drawings, key, own)
            found, effect = contest(model, _alone(drawings, key, other)), model.effects[own]
            findings[source] = found.adding(f"the grammar alone {effect.with_p()}", effect_alone=effect._asdict())
        text = f"The grammar predicts {outcome.name} better than the spectral model"
        claims[f"direct/{key}"] = Claim(text, "BF > 100", findings)
    rivals = {
        f"without_{component}": (f"The grammar needs its {name} kernel", _PAPER_LESIONS[component])
        for component, name in COMPONENT_NAMES.items()
    } | {model: (f"The grammar beats the Matérn model with ν = {nu}", "BF > 100") for model, nu in MATERN.items()}
    whole = _alone(drawings, "wavelet_distance", "grammar")
    for rival, (text, paper) in rivals.items():
        r = drawings.grammar.corr(drawings[rival])
        found = contest(whole, _alone(drawings, "wavelet_distance", rival)).adding(f"r = {r:.3f}", correlation=r)
        claims[f"rival/{rival}"] = Claim(text, paper, {"refitted": found})
    return claims


def add_models(report: Report, drawings: pd.DataFrame, claims: Claims) -> None:
    """Add the sections."""

    def add(prefix: str, caption: str) -> None:
        add_claims(report, {key: claim for key, claim in claims.items() if key.startswith(prefix)}, caption)

    report.heading("Which model predicts what is hard?")
    report.text(
        "The errors are regressed on the log likelihood of the pattern, and the mean ratings on that of the drawn "
        "curve under the pattern's model. The stored predictors are the authors' own. For our own, the 14 structures "
        "of the grammar (the best counts) and a spectral mixture are fitted to each stimulus, noise included. These "
        "fits are not the authors', so a difference may come from either side. Only the spectral stimuli are noisy, so "
        f"our compositional likelihood mostly tells the class (r = {drawings.grammar.corr(drawings.as_designed):.2f}), "
        f"and it is hard to tell from the spectral likelihood (r = {drawings.grammar.corr(drawings.spectral):.2f})."
    )
    drawn = standardised(drawings, "rating", _OF_DRAWING["refitted"])
    report.text(
        "Read the refitted coefficients for ratings with care. A drawing that is wild for its kernel has an extreme "
        f"likelihood: one lies {drawn.drawn_grammar.abs().max():.0f} standard deviations from the mean. By ranks, "
        "which such drawings cannot sway, the compositional likelihood correlates with the ratings at "
        f"{drawn.drawn_grammar.corr(drawn.rating, method='spearman'):.2f} as refitted, and at "
        f"{drawn.comp.corr(drawn.rating, method='spearman'):.2f} as stored."
    )
    add(
        "table_2/",
        "Table 2: both standardised predictors in one model, with a random intercept and random slopes by drawer, "
        "fitted by REML. The paper's brackets are standard errors; ours are 95% intervals.",
    )
    add("direct/", "Each predictor alone, with a random intercept and slope by drawer.")
    add(
        "rival/",
        "The lesioned grammars and the Matérn models as predictors of wavelet distance, each alone. r is the rival's "
        "correlation with the whole grammar's likelihood: the nearer to 1, the less these data can tell them apart.",
    )
    report.heading("Controls")
    add("component/", "The effect of class on wavelet distance, with one base kernel's likelihood held fixed.")
    add(
        "memory/",
        "The effect of the compositional likelihood, with memorability held fixed: the mean wavelet distance of the "
        "drawings that other people made of the pattern from memory.",
    )


def _alone(drawings: pd.DataFrame, outcome: str, predictor: str) -> Mixed:
    return fit_mixed(standardised(drawings, outcome, [predictor]), outcome, [predictor], ["drawer"], [predictor])
