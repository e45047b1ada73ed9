"""The figures behind what a reader should know before trusting the results."""

from typing import Any

from scipy import stats

from baselines.studies.humans.models import OUTCOMES
from baselines.studies.humans.tables import COUNTINGS, Tables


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
    }
