"""Patterns in everyday English: a describer that fits the grammar, and a drawer that reads only the text."""

from pattern_env.language.describer import MAX_WORDS, Description, describe, explain
from pattern_env.language.drawer import draw
from pattern_env.language.reading import MAX_CHARACTERS

__all__ = ["MAX_CHARACTERS", "MAX_WORDS", "Description", "describe", "draw", "explain"]
