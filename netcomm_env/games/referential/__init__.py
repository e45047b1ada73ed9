"""A speaker names an object, and a listener picks it from among others (Lewis, 1969; Li and Bowling, 2019)."""

from netcomm_env.games.referential.corpus import write_corpus
from netcomm_env.games.referential.game import Referential
from netcomm_env.games.referential.metrics import above_chance, evaluate, languages
from netcomm_env.registry import register

__all__ = ["Referential", "above_chance", "evaluate", "languages", "write_corpus"]

register("referential", Referential)
