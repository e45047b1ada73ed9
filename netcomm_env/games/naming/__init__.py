"""A population agrees on one name (Baronchelli et al., 2006; Centola and Baronchelli, 2015)."""

from netcomm_env.games.naming.game import Naming
from netcomm_env.registry import register

__all__ = ["Naming"]

register("naming", Naming)
