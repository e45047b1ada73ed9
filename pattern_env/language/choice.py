"""Chooses what to say within a budget of words, by imagining what a listener would draw."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from pattern_env.language.drawer import draw
from pattern_env.language.features import OUTLINE_POINTS, Features
from pattern_env.language.structure import FLAT
from pattern_env.language.wording import FIT_DETAILS, Detail, sentences

WORD_COST = 3e-4
"""A word is worth saying if it lowers the drawing's error, which is 1 for an unrelated curve, by this much."""


class _Draft(NamedTuple):
    details: frozenset[Detail]
    text: str
    length: int


def best_text(features: Features, max_words: int) -> str:
    """Return the overview, and then the places and landmarks that help a drawing most, in `max_words`."""

    def draft(details: frozenset[Detail]) -> _Draft:
        text = sentences(features, details)
        return _Draft(details, text, len(text.split()))

    @cache
    def cost(option: _Draft) -> float:
        return _error(features, option.text) + WORD_COST * option.length

    def best_change(current: _Draft, options: list[_Draft]) -> _Draft:
        return min(options, key=lambda option: (cost(option) - cost(current)) / abs(option.length - current.length))

    def with_fit(current: _Draft, details: Iterable[Detail], limit: int) -> _Draft:
        for detail in details:
            if (longer := draft(current.details | {detail})).length <= limit:
                current = longer
        return current

    # Repetition comes first. The rest of the fit leaves most of the words to landmarks, and takes what they leave.
    core = with_fit(with_fit(draft(frozenset()), ["cycles"], max_words), FIT_DETAILS, max_words // 3)
    possible: list[Detail] = ["first", "last", *features.landmarks]
    extras = [detail for detail in possible if core.length < draft(core.details | {detail}).length <= max_words]

    # A peak alone may mislead until the dips beside it are given, so start from everything and cut.
    current = draft(core.details.union(extras))
    drafts = [current]
    while shorter := [draft(current.details - {detail}) for detail in extras if detail in current.details]:
        drafts.append(current := best_change(current, shorter))

    # The last cut may have left room for something brief.
    current = min((option for option in drafts if option.length <= max_words), key=cost)
    while True:
        options = [draft(current.details | {detail}) for detail in extras]
        if not (
            better := [option for option in options if option.length <= max_words and cost(option) < cost(current)]
        ):
            return with_fit(current, FIT_DETAILS, max_words).text
        current = best_change(current, better)


def _error(features: Features, text: str) -> float:
    """Return the drawing's squared error, relative to that of unrelated curves. A flat line is no safe guess."""
    drawn, outline = draw(text, OUTLINE_POINTS), features.outline
    unrelated = drawn.var() + outline.var() + (drawn.mean() - outline.mean()) ** 2
    return float(np.mean((drawn - outline) ** 2) / (unrelated + (5 * FLAT) ** 2))
