"""Patterns in everyday English: a describer that fits the grammar, and a drawer that reads only the text.

Each clause is measured on the series itself, in heights of the canvas, and is left out if it is false.

- "rises" and "falls": the least-squares line moves by more than 0.15, and the first and last thirds agree. It does so
  "gently" below 0.425, and "in one step" if two levels fit better than a slope.
- "in a straight line": the series stays within 0.08 of one. It is "flat" if its whole range is at most 0.1.
- "smoothly" and "jaggedly": points are typically within 0.015, or beyond 0.025, of midway between their neighbours.
- A count of hills leaves out any with under half the prominence of the median one. "ripples", "small hills", "hills"
  and "big hills" are nearest to 0.08, 0.22, 0.45 and 0.75 tall. They "grow" or "die down" by a factor of 1.4.
- "peaks" and "dips" are turns with a prominence of at least 0.05. Places are rounded to 11 phrases, and heights to 9.

A description keeps the landmarks that most improve its drawing, so it is not complete, nor a test of significance.
`draw` skips words that it does not know, follows no negation, and draws a flat line if it understands nothing.
"""

from pattern_env.language.describer import MAX_WORDS, Description, describe, explain
from pattern_env.language.drawer import draw
from pattern_env.language.reading import MAX_CHARACTERS

__all__ = ["MAX_CHARACTERS", "MAX_WORDS", "Description", "describe", "draw", "explain"]
