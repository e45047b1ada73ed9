"""Speakers and listeners on a social network learn to coordinate (Dubova, Moskvichev and Goldstone, 2020)."""

from netcomm_env.games.coordination.game import Coordination
from netcomm_env.registry import register

__all__ = ["Coordination"]

register("", Coordination)
