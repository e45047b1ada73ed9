"""Games in which communication emerges, on any social network, as PettingZoo and Gymnasium environments."""

from netcomm_env import metrics, policies, wrappers
from netcomm_env.checking import check_game
from netcomm_env.config import Config
from netcomm_env.core.glosses import Gloss
from netcomm_env.core.meanings import Meaning
from netcomm_env.core.options import option
from netcomm_env.core.words import Question, made_up_words
from netcomm_env.evaluation.frozen import FrozenAgents
from netcomm_env.evaluation.policies import probe
from netcomm_env.factories import make, make_gym, make_parallel, make_sb3, make_vec
from netcomm_env.files.graph_files import read_graph
from netcomm_env.game import Game
from netcomm_env.games import colours, coordination, naming, referential  # noqa: F401  (They register their IDs.)
from netcomm_env.history import History
from netcomm_env.registry import register, register_topology
from netcomm_env.rounds import Memory, Rounds, Scene
from netcomm_env.society.rewiring import Outcomes
from netcomm_env.society.ties import DropFailedTies
from netcomm_env.society.topology import Generated as Topology
from netcomm_env.views.playing import Transition, play

# isort: split
from netcomm_env.games import dialogue, negotiation  # noqa: F401  (They are written on the names above.)

__all__ = [
    "Config",
    "DropFailedTies",
    "FrozenAgents",
    "Game",
    "Gloss",
    "History",
    "Meaning",
    "Memory",
    "Outcomes",
    "Question",
    "Rounds",
    "Scene",
    "Topology",
    "Transition",
    "check_game",
    "made_up_words",
    "make",
    "make_gym",
    "make_parallel",
    "make_sb3",
    "make_vec",
    "metrics",
    "option",
    "play",
    "policies",
    "probe",
    "read_graph",
    "register",
    "register_topology",
    "wrappers",
]
