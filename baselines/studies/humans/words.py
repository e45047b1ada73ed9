"""Which words go with each class of pattern, and with each component?"""

from collections.abc import Sequence

import pandas as pd

from baselines.reports.page import Report
from baselines.reports.plots import COLOURS, literal, panels
from baselines.studies.humans.claims import Claim, Claims, Finding, add_claims, addition, paired
from baselines.studies.humans.inference import fit_mixed, standardised
from baselines.studies.humans.models import COMPONENT_NAMES
from baselines.studies.humans.tables import CLASSES, COUNTINGS

COMPONENT_WORDS = {"P": ("peak", "time", "wave"), "L": ("linear", "straight", "steady")}
"""All that the paper names of its ten words for each component."""
PAPER_COMPONENT_WORDS = 30

_WORD_SETS = {
    "abstract": (("mountain", "repeat", "valley"), 1, "figure 2a"),
    "concrete": (("starts", "bottom", "top"), -1, "figure 2b"),
    "P": (COMPONENT_WORDS["P"], 1, "t(30) = 4.14, BF > 100, for ten words"),
    "L": (COMPONENT_WORDS["L"], 1, "t(30) = 3.92, BF = 63.3, for ten words"),
}
"""Words, the sign of their use for compositional less spectral patterns, and the paper's figures."""
_PAPER_SLOPES = {"P": "β = 0.12, BF = 4.1", "L": "β = 0.13, BF = 3.8", "R": "β = 0.13, BF = 5.2"}
_PRESENCE = ("posterior", "ratio")
_RARE, _SHOWN = 2, 12


def marking_words(descriptions: pd.DataFrame) -> dict[str, dict[str, list[int]]]:
    """Return for each class the commonest words used over twice for it and not for the other, with both counts."""
    uses = descriptions.explode("tokens", ignore_index=True)
    counts = pd.crosstab(uses.tokens, uses.as_designed)
    marks = {}
    for kind, name in CLASSES.items():
        own = counts[(counts[kind] > _RARE) & (counts[1 - kind] <= _RARE)].nlargest(_SHOWN, kind)
        marks[name] = {word: [int(row[kind]), int(row[1 - kind])] for word, row in own.iterrows()}
    return marks


def word_claims(descriptions: pd.DataFrame) -> Claims:
    """Return the tests of words against class, and against the presence of their component."""
    claims = {}
    for key, (words, sign, paper) in _WORD_SETS.items():
        table = descriptions.assign(used=_uses_any(descriptions, words))
        findings = {counting: paired(table, "used", "describer", counting, sign) for counting in COUNTINGS}
        text = f"These words mark {CLASSES[int(sign > 0)]} patterns: {', '.join(words)}"
        claims[f"words/{key}"] = Claim(text, paper, findings)
    for component, name in COMPONENT_NAMES.items():
        findings = {measure: _against_presence(descriptions, component, measure) for measure in _PRESENCE}
        text = f"Words for the {name} component go with its presence"
        claims[f"presence/{component}"] = Claim(text, _PAPER_SLOPES[component], findings)
    return claims


def add_words(report: Report, marks: dict[str, dict[str, list[int]]], claims: Claims) -> None:
    """Add the section."""
    report.heading("Words")
    figure, cells = panels(len(marks), size=(4.6, 3.4))
    for index, (axes, (name, counts)) in enumerate(zip(cells, marks.items(), strict=True)):
        places = range(len(counts))
        for side, (label, colour) in enumerate([(name, COLOURS[index]), ("the other class", COLOURS[-1])]):
            uses = [pair[side] for pair in counts.values()]
            axes.barh([place + 0.4 * side - 0.2 for place in places], uses, 0.4, color=colour, label=label)
        axes.set_yticks(places, map(literal, counts))
        axes.invert_yaxis()
        axes.set(xlabel="uses")
        axes.locator_params("x", integer=True)
        axes.legend(frameon=False, fontsize=8, loc="lower right")
    caption = (
        "The paper's figures 2a and 2b: the commonest words that were used more than twice for one class and at most "
        "twice for the other, with pattern 20 as compositional. One describer's habit can put a word here."
    )
    report.figure("words", figure, caption)
    add_claims(
        report,
        {key: claim for key, claim in claims.items() if key.startswith("words/")},
        "The share of descriptions that have at least one of the words, with or without a final s, for compositional "
        "against spectral patterns. The paper gives the first six words as examples, with no test, so this asks "
        "more of them than the paper does.",
    )
    add_claims(
        report,
        {key: claim for key, claim in claims.items() if key.startswith("presence/")},
        "How much more present a component is, in standard deviations, when one of its words is used, with a random "
        "intercept by describer. Presence comes from our own fits: the posterior probability with a BIC penalty, or "
        "the paper's ratio of the summed log likelihoods of the structures that have the component to those of all.",
    )


def _uses_any(descriptions: pd.DataFrame, words: Sequence[str]) -> list[float]:
    stems = {word.removesuffix("s") for word in words}
    return [float(any(token.removesuffix("s") in stems for token in tokens)) for tokens in descriptions.tokens]


def _against_presence(descriptions: pd.DataFrame, component: str, measure: str) -> Finding:
    if component not in COMPONENT_WORDS:
        return Finding("cannot be tested", "the paper names none of its words", {})
    outcome = f"{measure}_{component}"
    table = standardised(descriptions, outcome, [outcome])
    table = table.assign(used=_uses_any(table, COMPONENT_WORDS[component]))
    model, without = (fit_mixed(table, outcome, fixed, ["describer"]) for fixed in (["used"], []))
    return addition(model, without, "used", 1)
