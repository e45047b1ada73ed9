"""The lists of the presets for `dialogue-v0` and for `negotiation-v0`."""

from typing import Any

from baselines.learners.presets import algorithm_learner
from baselines.runs.learner import Learner
from netcomm_env import Game
from netcomm_env.games.dialogue import Dialogue
from netcomm_env.games.negotiation import Negotiation

_HOME = "baselines.learners.dialogue.presets"


def _preset(summary: str, game: type[Game], name: str, pair_rounds: int, **more: Any) -> Learner:
    """Ten nodes get five times the rounds of one pair."""
    more |= {"rounds": 5 * pair_rounds, "pair_rounds": pair_rounds}
    return algorithm_learner(f"GRUs, with {summary}.", algorithm=f"{_HOME}:{game.__name__}{name}", games=[game], **more)


DIALOGUE = {
    "gumbel": _preset("a gradient through the channel", Dialogue, "Gumbel", 600_000, is_default=True),
    "ppo": _preset("PPO for the tokens", Dialogue, "PPO", 300_000),
    "reinforce": _preset("REINFORCE for the tokens", Dialogue, "Reinforce", 500_000),
}
NEGOTIATION = {
    "ppo": _preset("PPO", Negotiation, "PPO", 200_000, is_default=True),
    "reinforce": _preset("REINFORCE", Negotiation, "Reinforce", 200_000),
    "gumbel": _preset("a gradient through the channel", Negotiation, "Gumbel", 400_000),
}
