"""Speakers and listeners on a social network learn to coordinate (Dubova, Moskvichev and Goldstone, 2020)."""

from netcomm_env import metrics, policies, wrappers
from netcomm_env.core.game import Transition
from netcomm_env.core.registry import register as _register
from netcomm_env.factories import make, make_gym, make_parallel, make_sb3, make_vec
from netcomm_env.files.graph_files import read_graph
from netcomm_env.frozen_play import probe
from netcomm_env.playing import play
from netcomm_env.topology import TOPOLOGIES as _TOPOLOGIES

__all__ = [
    "Transition",
    "make",
    "make_gym",
    "make_parallel",
    "make_sb3",
    "make_vec",
    "metrics",
    "play",
    "policies",
    "probe",
    "read_graph",
    "wrappers",
]

for _id in _TOPOLOGIES:
    _register(_id, __name__)
