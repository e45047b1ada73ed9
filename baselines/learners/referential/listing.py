"""The list of the referential game's own learners."""

from functools import partial
from pkgutil import resolve_name

from baselines.learners.referential import options
from baselines.runs.learner import Ability, Learner
from netcomm_env import Config
from netcomm_env.games.referential import Referential

_HOME = "baselines.learners.referential"


def _check(config: Config[Referential], chosen: options.NetworkOptions) -> None:
    if callable(chosen.network):
        resolve_name(f"{_HOME}.players:check_networks")(config.game, chosen)


_learner = partial(
    Learner,
    agent=f"{_HOME}.players:Player",
    rounds=3_000_000,
    abilities=Ability.SINGLE_AGENTS | Ability.WARM_START | Ability.LONGER_RUNS,
    games=[Referential],
    check=_check,
    uses_torch=True,
    takes_one_seat=False,
)

LEARNERS = {
    "reinforce": _learner(
        "REINFORCE, with no gradient across the channel.",
        options.ReinforceOptions,
        trainer=f"{_HOME}.reinforce:ReinforceTrainer",
        is_default=True,
    ),
    "gumbel": _learner(
        "Straight-through Gumbel-Softmax, from the listener's cross-entropy.",
        options.GumbelOptions,
        trainer=f"{_HOME}.gumbel:GumbelTrainer",
    ),
}
