"""Do the two classes of pattern differ in how they are described, drawn and rated?"""

import itertools

import pandas as pd

from baselines.reports.page import Report
from baselines.reports.plots import COLOURS, panels, plot_means
from baselines.studies.humans.claims import Claim, Claims, Finding, add_claims, addition, paired
from baselines.studies.humans.inference import fit_mixed, standardised
from baselines.studies.humans.tables import CLASSES, COUNTINGS, Tables

_PAIRED = {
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
    for outcome, (text, paper, sign) in _PAIRED.items():
        findings = {}
        for counting in COUNTINGS:
            table, unit = _source(tables, outcome, counting)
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


def add_classes(report: Report, tables: Tables, claims: Claims) -> None:
    """Add the section."""
    report.heading("Compositional against spectral patterns")
    report.text(
        "Pattern 20 is the first compositional stimulus, but the authors' table of ratings labels it spectral, and "
        "their main figures follow from counting it so (those for dots follow from the design). Each "
        "comparison is therefore made both ways."
    )
    add_claims(
        report,
        {name: claims[name] for name in _PAIRED},
        "Means for compositional against spectral patterns, and paired t-tests of the first less the second, over "
        "drawers, raters or describers. The paper gives t without a sign. Lexical diversity is different words over "
        "all words, with a describer's texts of a class joined.",
    )
    figure, cells = panels(len(_PAIRED), 4, (2.7, 2.5))
    for axes, outcome in zip(cells, _PAIRED, strict=True):
        table, unit = _source(tables, outcome, "as_designed")
        means = table.groupby(["as_designed", unit])[outcome].mean().dropna()
        series = {name: ([name] * len(means[kind]), means[kind]) for kind, name in CLASSES.items()}
        plot_means(axes, series, "", outcome.replace("_", " "), legend=False)
    caption = "The paper's figures 2c and 4, with pattern 20 as compositional: means over people, with 95% intervals."
    report.figure("classes", figure, caption)

    caption = (
        "Mixed models of single ratings, with crossed random intercepts for raters, drawers and patterns. The paper's "
        "model has random effects of class as well. The effect is in rating points."
    )
    add_claims(report, {"rating_mixed": claims["rating_mixed"]}, caption)
    caption = (
        "Rating points for a standard deviation of length. Length belongs to a description, so the first model is the "
        "better test: the second treats all the drawings made from one description as separate evidence."
    )
    add_claims(report, {"rating_length": claims["rating_length"]}, caption)
    figure, (axes,) = panels(1, size=(5.5, 3.2))
    described = tables.drawings.groupby(["as_designed", "describer", "pattern"])[["words", "rating"]].mean()
    for colour, (kind, name) in zip(COLOURS, CLASSES.items(), strict=False):
        axes.scatter(described.words[kind], described.rating[kind], s=18, color=colour, label=name)
    axes.set(xlabel="words in the description", ylabel="mean rating")
    axes.legend(frameon=False, fontsize=8)
    report.figure("ratings-by-length", figure, "Each dot is one of the descriptions that drawers were given.")


def _source(tables: Tables, outcome: str, counting: str) -> tuple[pd.DataFrame, str]:
    """Return the table that holds `outcome`, and its column of the people who are compared with themselves."""
    if outcome == "lexical_diversity":
        texts = tables.descriptions.groupby(["describer", counting]).tokens
        joined = texts.agg(lambda parts: list(itertools.chain(*parts)))
        diversity = joined.map(lambda tokens: len(set(tokens)) / len(tokens) if tokens else float("nan"))
        return diversity.rename(outcome).reset_index(), "describer"
    others = {"rating": (tables.ratings, "rater"), "words": (tables.descriptions, "describer")}
    return others.get(outcome, (tables.drawings, "drawer"))
