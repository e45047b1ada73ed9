"""Speakers and listeners on a social network learn to coordinate (Dubova, Moskvichev and Goldstone, 2020)."""

from netcomm_env import metrics, policies, wrappers
from netcomm_env.core.game import Transition
from netcomm_env.factories import make
from netcomm_env.playing import play

__all__ = ["Transition", "make", "metrics", "play", "policies", "wrappers"]
