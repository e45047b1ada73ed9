"""The page on the human data: each claim beside its tests, and what limits them."""

from typing import Any

from baselines.reports.intervals import p_text
from baselines.reports.page import Report, Verdict
from baselines.reports.plots import panels, plot_means, words
from baselines.studies.humans.claims import EVIDENCE, Claim, Claims
from baselines.studies.humans.classes import PAIRED, values_of
from baselines.studies.humans.english import REWARDS
from baselines.studies.humans.tables import CLASSES, Tables
from pattern_env.humans import SOURCE

_VARIANTS = {
    "as_analysed": "pattern 20 as spectral",
    "as_designed": "pattern 20 as compositional",
    "stored": "stored predictors",
    "refitted": "our own fits",
    "posterior": "posterior probability",
    "ratio": "the paper's ratio",
    "by_description": "descriptions as the items",
    "by_pattern": "patterns as the items",
}
"""The ways in which a claim is tested, with their headings."""
_PLAYERS = {
    "blind": "blind",
    "drawer_on_people": "scripted drawer, people's words",
    "people": "people",
    "memory": "people, from memory",
    "english_pair": "English pair",
    "copy": "copy",
}
_METHODS = {
    "paired": "Means for compositional against spectral patterns, and paired t-tests of the first less the second, "
    "over drawers, raters or describers. The paper gives t without a sign. Lexical diversity is different words over "
    "all words, with a describer's texts of a class joined.",
    "rating_mixed": "Mixed models of single ratings, with crossed random intercepts for raters, drawers and patterns. "
    "The paper's model has random effects of class as well. The effect is in rating points.",
    "rating_length": "Rating points for a standard deviation of length. Length belongs to a description, so the first "
    "model is the better test: the second treats all the drawings made from one description as separate evidence.",
    "words": "The share of descriptions that have one of the words, with or without a final s. The paper gives the "
    "first six words as examples, with no test, so this asks more of them than the paper does.",
    "presence": "How much more present a component is in our fits, in standard deviations, when one of its words is "
    "used, with a random intercept by describer. Presence is the posterior probability with a BIC penalty, or the "
    "paper's ratio of the summed log likelihoods of the structures that have the component to those of all.",
    "table_2": "Table 2: both standardised predictors in one model, with a random intercept and random slopes by "
    "drawer, fitted by REML. The paper's brackets are standard errors. Read the refitted coefficients for ratings "
    "with care, since a drawing that is wild for its kernel has an extreme likelihood.",
    "direct": "Each predictor alone, with a random intercept and slope by drawer.",
    "rival": "The lesioned grammars and the Matérn models as predictors of wavelet distance, each alone.",
    "component": "The effect of class on wavelet distance, with one base kernel's likelihood held fixed.",
    "memory": "The effect of the compositional likelihood, with memorability held fixed: the mean wavelet distance of "
    "the drawings that other people made of the pattern from memory.",
}
"""The caption of each table of claims, by the start of their keys."""


def humans_report(summary: dict[str, Any], tables: Tables, claims: Claims) -> Report:
    """Return the page that shows `summary`."""
    report, counts = Report("Communicating compositional patterns"), summary["data"]
    report.text(
        f"The analyses of Schulz, Quiroga and Gershman, repeated on the data that they published at {SOURCE}: "
        f"{counts['descriptions']:,} descriptions, {counts['drawings']:,} drawings and {counts['ratings']:,} ratings, "
        "all the work of their participants. The errors are computed afresh, and differ from the authors' by at most "
        f"{counts['largest_gap_from_stored_errors']:.0e}. The paper's non-compositional patterns are called spectral."
    )
    report.heading("What does not replicate")
    rows = [[claim.text, found] for claim in claims.values() if (found := _verdicts(claim)) != "replicates"]
    report.text(
        f"Of {len(claims)} claims, {len(claims) - len(rows)} replicate in every way that they are tested here. The "
        f"{len(rows)} below fail at least one test, or cannot be tested. It is the authors' open data that makes such "
        "a check possible. Our fits and our Bayes factors are not theirs, and an effect that is not found is not "
        "thereby absent."
    )
    report.table(["the paper's claim", "what was found"], rows)
    _add_cautions(report, summary["cautions"])
    _add_claims(report, tables, claims)
    _add_rewards(report, summary["rewards"], summary["english"])
    return report


def _verdicts(claim: Claim) -> str:
    """Return the one verdict of all a claim's tests, or else each of them."""
    tests = {_VARIANTS[name]: found.verdict for name, found in claim.findings.items()}
    if len(verdicts := set(tests.values())) == 1:
        return verdicts.pop()
    return "; ".join(f"{variant}: {word}" for variant, word in tests.items())


def _add_cautions(report: Report, cautions: dict[str, Any]) -> None:
    order, p_values = cautions["stored_order"], cautions["p_by_pattern"]
    listed = "; ".join(f"{', '.join(map(p_text, p.values()))} with {_VARIANTS[name]}" for name, p in p_values.items())
    report.heading("Three cautions")
    for text in (
        f"Table 2 rests on the stored predictors. For {order['sign_follows_parity']} of the {order['patterns']} "
        "patterns that were drawn, the stored likelihood nlc is positive if the pattern's number is odd and negative "
        f"if it is even. Its correlation is {order['correlation_with_class']:.2f} with the class and "
        f"{order['correlation_with_refit']:.2f} with our own fit. This suggests that the column was put in the wrong "
        "order, an easy slip that only the authors could confirm.",
        "The paired tests generalise to other people, not to other patterns. With patterns rather than drawers as the "
        f"unit, the effect of class on absolute error, wavelet distance and ratings has {listed}. So few patterns "
        "could hide a real effect.",
        "The descriptions of single components are missing from the published data. The analysis of component words "
        "therefore has only the 6 of 30 words that the paper names, and is a weaker test than the paper's.",
    ):
        report.text(text, caution=True)


def _add_claims(report: Report, tables: Tables, claims: Claims) -> None:
    report.heading("Every claim, with its tests")
    report.text(
        "An effect replicates if it has the paper's sign at p < 0.05, with no correction for the number of tests. A "
        "claim of no effect counts as replicated when no effect is found, which is weaker evidence. One model beats "
        f"another at a Bayes factor (BF) of {EVIDENCE:g}. JZS is that of a two-sided t-test, with the paper's prior "
        "scale of √2/2. BIC is an approximation, which charges more for a predictor than the paper's bridge sampling "
        "tends to. Brackets are 95% intervals, which in mixed models are Wald's and take the variances as known. The "
        "judges' ratings of the descriptions and the distance between additive models are not repeated."
    )
    report.text(
        "Pattern 20 is the first compositional stimulus, but the authors' table of ratings labels it spectral, and "
        "their main figures follow from counting it so. Each comparison of the classes is therefore made both ways."
    )
    drawings = tables.drawings
    report.text(
        "Errors are regressed on the log likelihood of the pattern, and ratings on that of the drawing under the "
        "pattern's model. For our own fits, the best of the grammar's 14 structures and a spectral mixture are fitted "
        "to each stimulus, noise included. Only the spectral stimuli are noisy, so our compositional likelihood mostly "
        f"tells the class (r = {drawings.grammar.corr(drawings.as_designed):.2f}), and it is hard to tell from the "
        f"spectral likelihood (r = {drawings.grammar.corr(drawings.spectral):.2f})."
    )
    figure, cells = panels(len(PAIRED), 4, (2.7, 2.5))
    for axes, outcome in zip(cells, PAIRED, strict=True):
        table, unit = values_of(tables, outcome, "as_designed")
        means = table.groupby(["as_designed", unit])[outcome].mean().dropna().reset_index()
        plot_means(axes, {"": (means.as_designed, means[outcome])}, "", words(outcome))
        axes.set(xlim=(-0.5, 1.5), xticks=[*CLASSES], xticklabels=[*CLASSES.values()])
    report.figure("classes", figure, "The paper's figures 2c and 4, with pattern 20 as compositional.")
    kinds = {key: "paired" if key in PAIRED else key.partition("/")[0] for key in claims}
    for kind, caption in _METHODS.items():
        chosen = [claim for key, claim in claims.items() if kinds[key] == kind]
        variants = list(chosen[0].findings)
        rows = [[each.text, each.paper, *(Verdict(*each.findings[name][:2]) for name in variants)] for each in chosen]
        report.table(["the paper's claim", "the paper's figures", *map(_VARIANTS.__getitem__, variants)], rows, caption)


def _add_rewards(report: Report, agreement: dict[str, Any], english: dict[str, Any]) -> None:
    report.heading("The rewards against people's ratings")
    report.table(
        ["reward", "Spearman with the mean rating", "with the number of dots held fixed"],
        [[name, value, agreement["dots_held_fixed"][name]] for name, value in agreement["spearman"].items()],
        f"Over the {agreement['drawings']} rated drawings, the noise in the ratings allows a correlation of about "
        f"{agreement['noise_ceiling']:.2f}, and the number of dots alone reaches {agreement['dots_alone']:.2f}. The "
        "form of the perceptual reward was chosen on these same ratings, which flatters it.",
    )
    report.heading("People, and the English pair")
    beaten = " and ".join(f"{english[reward]['blind_beats_people']:.0%} under {reward}" for reward in REWARDS)
    report.text(
        'Claim "better than people" from none of these scores. Of people\'s drawings, the blind drawing, made with no '
        f"message at all, beats {beaten}. People described from memory and placed as few dots as they liked, which "
        "both rewards charge for; the scripted pair sees the numbers, shares a fixed language and places every dot.",
        caution=True,
    )
    report.table(
        ["drawn by", *REWARDS],
        [[label, *(float(english[reward][name]["score"]) for reward in REWARDS)] for name, label in _PLAYERS.items()],
        f"Mean scores over the {english['shared_patterns']} patterns that people drew. The scripted describer writes "
        f"{english['mean_words']:.1f} words on average. Blind is the one drawing found to score best on these stimuli, "
        "and copy is each pattern's own heights at the dots.",
    )
