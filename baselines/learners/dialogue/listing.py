"""The lists of the presets for `dialogue-v0` and for `negotiation-v0`."""

from functools import partial

from baselines.learners.presets import algorithm_learner
from netcomm_env.games.dialogue import Dialogue
from netcomm_env.games.negotiation import Negotiation

_HOME = "baselines.learners.dialogue.presets"
_dialogue = partial(algorithm_learner, rounds=5_000_000, pair_rounds=1_000_000, games=[Dialogue])
_negotiation = partial(algorithm_learner, rounds=1_500_000, pair_rounds=300_000, games=[Negotiation])

DIALOGUE = {
    "gumbel": _dialogue(
        "GRUs, with a gradient through the channel.", algorithm=f"{_HOME}:DialogueGumbel", is_default=True
    ),
    "ppo": _dialogue("GRUs, with PPO for the tokens.", algorithm=f"{_HOME}:DialoguePPO"),
    "reinforce": _dialogue("GRUs, with REINFORCE for the tokens.", algorithm=f"{_HOME}:DialogueReinforce"),
}
NEGOTIATION = {
    "ppo": _negotiation("GRUs, with PPO.", algorithm=f"{_HOME}:NegotiationPPO", is_default=True),
    "reinforce": _negotiation("GRUs, with REINFORCE.", algorithm=f"{_HOME}:NegotiationReinforce"),
    "gumbel": _negotiation("GRUs, with a gradient through the channel.", algorithm=f"{_HOME}:NegotiationGumbel"),
}
