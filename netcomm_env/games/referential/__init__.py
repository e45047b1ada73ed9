"""A speaker names an object, and a listener picks it from among others (Lewis, 1969; Li and Bowling, 2019)."""

from netcomm_env.games.referential.game import Referential
from netcomm_env.registry import register

__all__ = ["Referential"]

register("referential", Referential)
