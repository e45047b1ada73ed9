"""The list of the referential game's presets."""

from dataclasses import replace
from functools import partial

from baselines.learners.presets import algorithm_learner
from netcomm_env.games.colours import Colours
from netcomm_env.games.referential import Referential

_HOME = "baselines.learners.referential.presets"
_preset = partial(algorithm_learner, rounds=3_000_000, pair_rounds=600_000, games=[Referential])

LEARNERS = {
    "reinforce": _preset(
        "REINFORCE, with no gradient across the channel.",
        algorithm=f"{_HOME}:ReferentialReinforce",
        pair_rounds=1_500_000,
        is_default=True,
    ),
    "gumbel": _preset("The listener's gradient, through the channel.", algorithm=f"{_HOME}:ReferentialGumbel"),
    "ppo": _preset("PPO, with a listener that is told the answer.", algorithm=f"{_HOME}:ReferentialPPO"),
}
COLOURS = {
    name: replace(
        LEARNERS[name],
        algorithm=f"baselines.learners.referential.colours:Colour{kind}",
        games=[Colours],
        rounds=1_500_000,
        pair_rounds=400_000,
        is_default=name == "gumbel",
    )
    for name, kind in {"gumbel": "Gumbel", "reinforce": "Reinforce", "ppo": "PPO"}.items()
}
