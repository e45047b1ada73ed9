"""Three things that a reader should know before trusting the results."""

from typing import Any

from scipy import stats

from baselines.reports.intervals import number, p_text
from baselines.reports.page import Report
from baselines.reports.plots import COLOURS, panels
from baselines.studies.humans.claims import VARIANTS, Claims
from baselines.studies.humans.models import OUTCOMES
from baselines.studies.humans.tables import CLASSES, COUNTINGS, Tables
from baselines.studies.humans.words import COMPONENT_WORDS, PAPER_COMPONENT_WORDS


def by_pattern(tables: Tables) -> dict[str, dict[str, float]]:
    """Return, for each counting and outcome, the p of Student's t-test of class on the patterns' means."""
    p_values: dict[str, dict[str, float]] = {counting: {} for counting in COUNTINGS}
    for counting, found in p_values.items():
        for outcome in OUTCOMES:
            table = tables.ratings if outcome == "rating" else tables.drawings
            means = table.groupby([counting, "pattern"])[outcome].mean()
            found[outcome] = float(stats.ttest_ind(means[1], means[0]).pvalue)
    return p_values


def measure_cautions(tables: Tables) -> dict[str, Any]:
    """Return the figures behind each caution."""
    patterns = tables.drawings.groupby("pattern")[["nlc", "grammar", "as_designed"]].first()
    return {
        "stored_order": {
            "patterns": len(patterns),
            "sign_follows_parity": int(((patterns.nlc > 0) == (patterns.index % 2 == 1)).sum()),
            "correlation_with_refit": patterns.nlc.corr(patterns.grammar),
            "correlation_with_class": patterns.nlc.corr(patterns.as_designed),
        },
        "p_by_pattern": by_pattern(tables),
        "component_words": {"known": sum(map(len, COMPONENT_WORDS.values())), "in_the_paper": PAPER_COMPONENT_WORDS},
    }


def add_cautions(report: Report, tables: Tables, cautions: dict[str, Any], claims: Claims) -> None:
    """Add the section."""
    report.heading("Three cautions")
    order, words = cautions["stored_order"], cautions["component_words"]
    row = [claims[f"table_2/compositional/{outcome}"].findings for outcome in OUTCOMES]
    stored, refitted = (
        ", ".join(f"{number(found[source].values['effect']['value'])} ({found[source].verdict})" for found in row)
        for source in ("stored", "refitted")
    )
    report.text(
        "Table 2 rests on the stored predictors. Its compositional row, for absolute error, wavelet distance and "
        f"ratings, is {stored} from them, and {refitted} from a refit. "
        f"For {order['sign_follows_parity']} of the {order['patterns']} patterns that were drawn, "
        "the stored likelihood nlc is positive if the pattern's number "
        f"is odd and negative if it is even. Its correlation is {order['correlation_with_class']:.2f} with the class "
        f"and {order['correlation_with_refit']:.2f} with our own fit. This suggests that the column was put in the "
        "wrong order, an easy slip that only the authors could confirm.",
        caution=True,
    )
    p_values = cautions["p_by_pattern"]
    listed = "; ".join(f"{', '.join(map(p_text, p_values[name].values()))} with {VARIANTS[name]}" for name in COUNTINGS)
    significant = sum(p < 0.05 for found in p_values.values() for p in found.values())
    report.text(
        "The paired tests generalise to other people, not to other patterns. With patterns rather than drawers as the "
        f"unit, the effect of class is significant in {significant or 'none'} of the {len(OUTCOMES) * len(COUNTINGS)} "
        f"tests. For absolute error, wavelet distance and ratings, {listed}. So few patterns could hide a real effect.",
        caution=True,
    )
    named = "; ".join(", ".join(group) for group in COMPONENT_WORDS.values())
    report.text(
        "The descriptions of single components are missing from the published data. The analysis of component words "
        f"therefore has only the {words['known']} of {words['in_the_paper']} words that the paper names ({named}), and "
        "none for the RBF component. It is a weaker test than the paper's.",
        caution=True,
    )

    figure, cells = panels(3, size=(3.6, 3.0))
    patterns = tables.drawings.groupby(["as_designed", "pattern"])
    columns = {"nlc": "stored nlc", "grammar": "refitted log likelihood (nats)", "wavelet_distance": "wavelet distance"}
    for axes, (column, label) in zip(cells, columns.items(), strict=True):
        means = patterns[column].mean()
        for colour, (kind, name) in zip(COLOURS, CLASSES.items(), strict=False):
            numbers = means[kind].index
            fills = [colour if pattern % 2 else "white" for pattern in numbers]
            axes.scatter(numbers, means[kind], s=22, facecolors=fills, edgecolors=colour, label=name)
        axes.set(xlabel="pattern", ylabel=label)
    cells[1].legend(frameon=False, fontsize=8, loc="lower right")
    caption = (
        "Each dot is a pattern, filled if its number is odd. Left and middle: the compositional likelihood as stored "
        "and as refitted. Right: the means on which the test over patterns rests."
    )
    report.figure("cautions", figure, caption)
