"""Which words go with each class of pattern, and with each component?"""

from collections.abc import Sequence

import pandas as pd

from baselines.studies.humans.claims import Claim, Claims, Finding, addition, paired
from baselines.studies.humans.inference import fit_mixed, standardised
from baselines.studies.humans.models import COMPONENT_NAMES
from baselines.studies.humans.tables import CLASSES, COUNTINGS, Tables

COMPONENT_WORDS = {"P": ("peak", "time", "wave"), "L": ("linear", "straight", "steady")}
"""All that the paper names of its ten words for each component."""

_WORD_SETS = {
    "abstract": (("mountain", "repeat", "valley"), 1, "figure 2a"),
    "concrete": (("starts", "bottom", "top"), -1, "figure 2b"),
    "P": (COMPONENT_WORDS["P"], 1, "t(30) = 4.14, BF > 100, for ten words"),
    "L": (COMPONENT_WORDS["L"], 1, "t(30) = 3.92, BF = 63.3, for ten words"),
}
"""Words, the sign of their use for compositional less spectral patterns, and the paper's figures."""
_PAPER_SLOPES = {"P": "β = 0.12, BF = 4.1", "L": "β = 0.13, BF = 3.8", "R": "β = 0.13, BF = 5.2"}
_PRESENCE = ("posterior", "ratio")


def word_claims(tables: Tables) -> Claims:
    """Return the tests of words against class, and against the presence of their component."""
    claims, descriptions = {}, tables.descriptions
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
