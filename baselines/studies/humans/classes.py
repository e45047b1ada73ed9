"""Do the two classes of pattern differ in how they are described, drawn and rated?"""

import itertools

import pandas as pd

from baselines.studies.humans.claims import Claim, Claims, Finding, addition, paired
from baselines.studies.humans.inference import fit_mixed, standardised
from baselines.studies.humans.tables import COUNTINGS, Tables

PAIRED = {
    "absolute_error": ("Compositional patterns are drawn with less absolute error", "t(49) = 2.43, BF = 4.1", -1),
    "wavelet_distance": (
        "Compositional patterns are drawn at a smaller wavelet distance",
        "t(49) = 3.02, BF = 11.7",
        -1,
    ),
    "dot_error": ("The raw dots are nearer to compositional patterns", "t(49) = 3.38, BF = 20.9", -1),
    "rating": ("Drawings of compositional patterns are rated higher", "39.61 against 33.31", 1),
    "lexical_diversity": (
        "Descriptions of compositional patterns are lexically more diverse",
        "t(30) = 4.22, BF > 100",
        1,
    ),
    "words": ("Descriptions are as long for both classes", "t(30) = 0.15, BF = 0.2", 0),
    "dots": ("Both classes are drawn with as many dots", "t(49) = 1.00, BF = 0.2", 0),
}
"""For each outcome: the claim, the paper's figures, and the sign of compositional less spectral."""


def class_claims(tables: Tables) -> Claims:
    """Return the paired comparisons, under both countings."""
    claims = {}
    for outcome, (text, paper, sign) in PAIRED.items():
        findings = {}
        for counting in COUNTINGS:
            table, unit = values_of(tables, outcome, counting)
            findings[counting] = paired(table, outcome, unit, counting, sign)
        claims[outcome] = Claim(text, paper, findings)
    return claims


def rating_claims(tables: Tables) -> Claims:
    """Return the mixed models of single ratings, on class and on the description's length."""
    ratings = standardised(tables.ratings, "rating", ["words"])
    groups = {item: ["rater", "drawer", item] for item in ("description", "pattern")}
    without = {item: fit_mixed(ratings, "rating", [], crossed) for item, crossed in groups.items()}

    def test(predictor: str, item: str, sign: int) -> Finding:
        return addition(fit_mixed(ratings, "rating", [predictor], groups[item]), without[item], predictor, sign)

    by_class = {counting: test(counting, "pattern", 1) for counting in COUNTINGS}
    by_length = {f"by_{item}": test("words", item, 0) for item in groups}
    return {
        "rating_mixed": Claim("Class raises ratings beyond raters, drawers and patterns", "BF = 4.6", by_class),
        "rating_length": Claim("Ratings do not depend on a description's length", "BF = 0.01", by_length),
    }


def values_of(tables: Tables, outcome: str, counting: str) -> tuple[pd.DataFrame, str]:
    """Return the table that holds `outcome`, and its column of the people who are compared with themselves."""
    if outcome == "lexical_diversity":
        texts = tables.descriptions.groupby(["describer", counting]).tokens
        joined = texts.agg(lambda parts: list(itertools.chain(*parts)))
        diversity = joined.map(lambda tokens: len(set(tokens)) / len(tokens) if tokens else float("nan"))
        return diversity.rename(outcome).reset_index(), "describer"
    others = {"rating": (tables.ratings, "rater"), "words": (tables.descriptions, "describer")}
    return others.get(outcome, (tables.drawings, "drawer"))
